//! The result of `inspect` as text, and as a rules file to edit.

use std::io::Write;

use console::style;
use denest::text::{counted, flag_with, shell_words};
use denest::{Error, ErrorKind, Inspection, LoadOptions, Path, PathStatistics, Result, Rules};

use super::args::Inspect;
use super::report::{print_notes, print_tree};
use super::terminal::{clean, padded, widest};

fn types(statistics: &PathStatistics) -> String {
    let mut types: Vec<_> = statistics
        .types
        .iter()
        .filter(|(name, _)| **name != "array")
        .collect();
    types.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let names = types
        .into_iter()
        .map(|(name, _)| *name)
        .collect::<Vec<_>>()
        .join(", ");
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
    writeln!(
        out,
        "{}",
        style(counted(inspection.documents, "document", "documents")).bold()
    )?;
    let roots: Vec<_> = inspection
        .paths
        .chunk_by(|a, b| a.table == b.table)
        .collect();
    for paths in &roots {
        let title = if roots.len() > 1 {
            format!("path in {}", clean(&paths[0].table))
        } else {
            "path".into()
        };
        let lines = paths.iter().map(|statistics| {
            let example = console::truncate_str(
                &clean(statistics.example.as_deref().unwrap_or_default()),
                40,
                "…",
            )
            .into_owned();
            [
                clean(&statistics.path.to_string()),
                types(statistics),
                percent(statistics.present),
                percent(statistics.filled),
                example,
            ]
        });
        let lines: Vec<[String; 5]> = std::iter::once([
            title,
            "types".into(),
            "present".into(),
            "filled".into(),
            "example".into(),
        ])
        .chain(lines)
        .collect();
        let [path_width, types_width] =
            [0, 1].map(|column| widest(lines.iter().map(|line| line[column].as_str())));
        writeln!(out)?;
        for [path, types, present, filled, example] in &lines {
            writeln!(
                out,
                "{}",
                format!(
                    "{}  {}  {present:>7}  {filled:>6}  {example}",
                    padded(path, path_width),
                    padded(types, types_width)
                )
                .trim_end()
            )?;
        }
    }
    writeln!(out)?;
    for (label, flag, paths) in [
        ("likely keys", "--key", &inspection.likely_keys),
        ("likely records", "--records", &inspection.record_paths),
    ] {
        if !paths.is_empty() {
            writeln!(
                out,
                "{label}: {}",
                paths
                    .iter()
                    .map(|path| shell_words(&flag_with(flag, path)))
                    .collect::<Vec<_>>()
                    .join(", ")
            )?;
        }
    }
    writeln!(out, "a load would make:")?;
    print_tree(&inspection.tables, usize::MAX, out)
}

impl Inspect {
    /// Does what `--rules-out` asks.
    pub fn write_rules(&self, inspection: &Inspection, options: &LoadOptions) -> Result<()> {
        let rules = inspection.rules.as_ref().unwrap_or(&options.rules);
        match &self.rules_out {
            Some(file) => write_rules(file, inspection, rules),
            None => Ok(()),
        }
    }
}

/// The rules that were given are in force in the file; the rest are suggestions, commented out.
fn write_rules(file: &std::path::Path, inspection: &Inspection, rules: &Rules) -> Result<()> {
    let of_type = |wanted: &str| {
        let paths = inspection
            .paths
            .iter()
            .filter(|statistics| statistics.types.contains_key(wanted) && statistics.is_field());
        paths
            .filter(|statistics| wanted == "array" || !statistics.types.contains_key("array"))
            .map(|statistics| statistics.path.clone())
            .take(1)
            .collect::<Vec<Path>>()
    };
    let holds_json = |statistics: &&PathStatistics| {
        statistics
            .example
            .as_deref()
            .is_some_and(|example| example.starts_with("\"{\\\"") || example.starts_with("\"[{"))
    };
    let embedded: Vec<Path> = inspection
        .paths
        .iter()
        .filter(holds_json)
        .map(|statistics| statistics.path.clone())
        .collect();
    let maps: Vec<Path> = inspection
        .paths
        .iter()
        .filter_map(PathStatistics::map)
        .take(20)
        .collect();
    let key = &inspection.likely_keys[..inspection.likely_keys.len().min(1)];
    let one = |path: Option<&Path>, otherwise: &str| {
        toml::Value::from(path.map_or(otherwise.into(), Path::to_string)).to_string()
    };
    let list = |paths: &[Path]| {
        toml::Value::from(paths.iter().map(Path::to_string).collect::<Vec<_>>()).to_string()
    };
    let suggestions = [
        (
            "records",
            "The documents are the values at this path.",
            one(inspection.record_paths.first(), "items"),
        ),
        ("parse", "Strings here hold JSON.", list(&embedded)),
        (
            "exclude",
            "Dropped before hashing, so that a volatile field makes no new version.",
            list(&[]),
        ),
        (
            "key",
            "The fields that identify a document, so that a changed one is updated in place.",
            list(key),
        ),
        (
            "newest",
            "With a key, a document replaces the stored one only if this field is not lower.",
            one(None, "updated_at"),
        ),
        (
            "flatten",
            "These objects become columns of their parent; \"**\" for all.",
            list(&of_type("object")),
        ),
        (
            "keep-json",
            "These stay one column of JSON text.",
            list(&of_type("array")),
        ),
        (
            "max-depth",
            "Everything below this many levels stays JSON text.",
            "2".into(),
        ),
        (
            "map",
            "Objects whose keys are data: a row an entry. Those listed were detected.",
            list(&maps),
        ),
        (
            "no-map",
            "Objects that are records, whatever detection says.",
            list(&[]),
        ),
        (
            "share",
            "Equal objects here are stored once, with a link table.",
            list(&of_type("object")),
        ),
        (
            "carry",
            "These fields of the document are copied onto its child rows.",
            list(key),
        ),
        (
            "type",
            "Converted for querying: \"text\", \"integer\" or \"real\".",
            format!(
                "{{ {} = \"text\" }}",
                one(of_type("integer").first(), "zip")
            ),
        ),
        (
            "names",
            "One table per \"name\" or per \"path\".",
            one(None, "path"),
        ),
        (
            "schema",
            "What a new field or type does: \"evolve\", \"freeze\" or \"ignore\".",
            one(None, "freeze"),
        ),
        (
            "hash",
            "\"md5\", or \"sha256\" for input from someone who might craft a collision.",
            one(None, "sha256"),
        ),
        (
            "seed-filename",
            "Equal documents from different files stay apart.",
            "true".into(),
        ),
        (
            "duplicates",
            "Equal documents in two sources are separate things (\"keep\") or one (\"merge\").",
            one(None, "keep"),
        ),
        (
            "file-order",
            "With a key, which of two files is the newer, where their names leave that open.",
            r#"["name"]"#.into(),
        ),
        (
            "history",
            "Replaced and removed versions are kept.",
            "true".into(),
        ),
    ];
    let [mut given, unset] =
        [rules, &Rules::default()].map(|rules| toml::Table::try_from(rules).unwrap_or_default());
    let mut text =
        "# Rules for `denest load --rules`. Remove the # from those you want.\n# A path is dotted \
        keys; * is any one key, and ** any depth.\n"
            .to_owned();
    for (name, comment, suggestion) in suggestions {
        text += &match given
            .remove(name)
            .filter(|value| Some(value) != unset.get(name))
        {
            Some(value) => format!("\n# {comment}\n{name} = {value}\n"),
            None => format!("\n# {comment}\n# {name} = {suggestion}\n"),
        };
    }
    if !given.is_empty() {
        text += &format!("\n# The other rules in force.\n{given}");
    }
    if file
        .metadata()
        .is_ok_and(|existing| existing.is_file() && existing.len() > 0)
    {
        return Err(Error::new(
            ErrorKind::Io,
            "this file exists, and may hold your edits; remove it, or name another",
        )
        .about(file.display()));
    }
    std::fs::write(file, text).map_err(|error| Error::from(error).about(file.display()))
}
