//! The result of `inspect` as text.

use std::io::Write;

use console::style;
use denest::text::{counted, flag_with, shell_words};
use denest::{Inspection, PathStatistics, Result};

use super::report::{print_notes, print_tree};
use super::terminal::{clean, padded, widest};

fn types(statistics: &PathStatistics) -> String {
    let mut names = Vec::from_iter(statistics.types.keys().copied());
    names.retain(|&name| name != "array");
    names.sort_by_key(|name| std::cmp::Reverse(statistics.types[name]));
    let names = names.join(", ");
    match statistics.types.contains_key("array") {
        true if names.is_empty() => "array".into(),
        true => format!("array of {names}"),
        false => names,
    }
}

/// Never rounds to "all" or "none" what is neither.
fn percent(share: f64) -> String {
    match (share * 100.0).round() {
        0.0 if share > 0.0 => "<1%".into(),
        100.0 if share < 1.0 => ">99%".into(),
        percent => format!("{percent}%"),
    }
}

pub fn print(inspection: &Inspection, given: &[String], out: &mut dyn Write) -> Result<()> {
    print_contents(inspection, out)?;
    print_notes(&inspection.notes, given, &["--tidy"], out)
}

/// All but the notes.
pub fn print_contents(inspection: &Inspection, out: &mut dyn Write) -> Result<()> {
    let documents = counted(inspection.documents, "document", "documents");
    writeln!(out, "{}", style(documents).bold())?;
    let roots = Vec::from_iter(inspection.paths.chunk_by(|a, b| a.table == b.table));
    for paths in &roots {
        let title = if roots.len() > 1 {
            format!("path in {}", clean(&paths[0].table))
        } else {
            "path".into()
        };
        writeln!(out)?;
        print_paths(&title, paths, out)?;
    }
    writeln!(out)?;
    for (label, flag, paths) in [
        ("likely keys", "--key", &inspection.likely_keys),
        ("likely records", "--records", &inspection.record_paths),
    ] {
        if !paths.is_empty() {
            let flags = paths.iter().map(|path| shell_words(&flag_with(flag, path)));
            writeln!(out, "{label}: {}", Vec::from_iter(flags).join(", "))?;
        }
    }
    writeln!(out, "a load would make:")?;
    print_tree(&inspection.tables, usize::MAX, out)
}

fn print_paths(title: &str, paths: &[PathStatistics], out: &mut dyn Write) -> Result<()> {
    let mut lines = vec![[title, "types", "present", "filled", "example"].map(str::to_owned)];
    for statistics in paths {
        let example = clean(statistics.example.as_deref().unwrap_or_default());
        lines.push([
            clean(&statistics.path.to_string()),
            types(statistics),
            percent(statistics.present),
            percent(statistics.filled),
            console::truncate_str(&example, 40, "…").into_owned(),
        ]);
    }
    let path_width = widest(lines.iter().map(|[path, ..]| path));
    let types_width = widest(lines.iter().map(|[_, types, ..]| types));
    for [path, types, present, filled, example] in &lines {
        let path = padded(path, path_width);
        let types = padded(types, types_width);
        let line = format!("{path}  {types}  {present:>7}  {filled:>6}  {example}");
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}
