//! The reports of `load`, `rebuild`, `log` and `verify` as text.

use std::cmp::Reverse;
use std::io::{IsTerminal, Write};
use std::path::Path;

use console::style;
use denest::text::{counted, grouped, shell_words, some_of};
use denest::{Counts, ErrorKind, Format, LoadRecord, Note, Report, Result, TableCount, Verdict};

use super::args::{ReportArgs, ReportFormat};
use super::next_command::same_command_with;
use super::preview::preview_lines;
use super::terminal::{branches, clean, padded, plain_text, print_json, warn, widest};

const DRY_RUN: &str = "dry run: nothing was written";
const MOST_TABLES: usize = 30;
const MOST_CHANGES: usize = 12;
const MOST_FINDINGS: usize = 40;

/// The work is committed, so a report that cannot be printed must not make it look failed.
pub fn print_committed(
    report: &Report,
    args: &ReportArgs,
    is_quiet: bool,
    database: &Path,
    given: &[String],
) {
    let mut text = Vec::new();
    let composed = match args.format {
        ReportFormat::Json => print_json(report, &mut text),
        ReportFormat::Text if is_quiet => Ok(()),
        ReportFormat::Text => print(report, database, given, &mut text),
    };
    let printed = composed.and_then(|()| Ok(std::io::stdout().write_all(&text)?));
    if let Err(error) = printed
        && error.kind() != ErrorKind::ClosedPipe
    {
        warn(format!(
            "the work is done, but its report could not be written: {error}"
        ));
    }
}

fn summary(counts: &Counts) -> String {
    let usual = [
        (counts.added, "added"),
        (counts.updated, "updated"),
        (counts.unchanged, "unchanged"),
        (counts.removed, "removed"),
    ];
    let rare = [
        (counts.superseded, "superseded by the same key"),
        (counts.outdated, "older than the stored version"),
        (counts.skipped, "skipped"),
    ];
    let rare = rare.into_iter().filter(|(count, _)| *count > 0);
    let mut parts = Vec::new();
    for (count, what) in usual.into_iter().chain(rare) {
        parts.push(format!("{} {what}", grouped(count)));
    }
    parts.join(", ")
}

fn has_changed(report: &Report) -> bool {
    let counts = &report.counts;
    counts.added + counts.updated + counts.removed > 0 || !report.schema_changes.is_empty()
}

/// A load's tables, counts and notes as the command prints them, without the commands to paste.
pub fn report_text(report: &Report) -> Result<String> {
    plain_text(|out| {
        print_changes(report, out)?;
        print_list("note:", &report.notes, usize::MAX, out)?;
        if report.dry_run {
            writeln!(out, "{DRY_RUN}")?;
        }
        Ok(())
    })
}

/// What `denest verify` prints.
pub fn verdict_text(verdict: &Verdict) -> Result<String> {
    plain_text(|out| print_verdict(verdict, out))
}

fn print_changes(report: &Report, out: &mut dyn Write) -> Result<()> {
    if has_changed(report) || report.dry_run {
        print_tree(&report.tables, MOST_TABLES, out)?;
    }
    writeln!(out, "{}", style(summary(&report.counts)).bold())?;
    if report.dry_run {
        print_list("schema:", &report.schema_changes, usize::MAX, out)?;
        for (label, line) in preview_lines(report) {
            print_list(label, &[line], 1, out)?;
        }
    } else if !report.is_first {
        print_list("schema:", &report.schema_changes, MOST_CHANGES, out)?;
    }
    Ok(())
}

fn print(report: &Report, database: &Path, given: &[String], out: &mut dyn Write) -> Result<()> {
    print_changes(report, out)?;
    // The tables that this load has made must give way to the tidy ones.
    let tidy_flags: &[&str] = if report.dry_run {
        &["--tidy"]
    } else {
        &["--tidy", "--replace"]
    };
    print_notes(&report.notes, given, tidy_flags, out)?;
    if report.dry_run {
        return Ok(writeln!(out, "{DRY_RUN}")?);
    }
    // Only someone who sees the tables for the first time has use for it.
    if let Some(query) = report.example_query.clone()
        && report.is_first
        && std::io::stdout().is_terminal()
        && report.tables.iter().any(|table| table.rows > 0)
    {
        let mut file = database.display().to_string();
        if file.starts_with(['-', ':']) || file.starts_with("file:") {
            file.insert_str(0, "./");
        }
        match report.to {
            Format::Sqlite => writeln!(out, "\nsqlite3 -box {}", shell_words(&[file, query]))?,
            Format::Postgres => {
                let url = denest::text::without_password(&file);
                writeln!(out, "\npsql {}", shell_words(&[url, "-c".into(), query]))?;
            }
            _ => writeln!(out, "\nduckdb -c {}", shell_words(&[query]))?,
        }
    }
    Ok(())
}

/// A note that `--tidy` would help ends in the command, which is this one with `tidy_flags`.
pub fn print_notes(
    notes: &[Note],
    given: &[String],
    tidy_flags: &[&str],
    out: &mut dyn Write,
) -> Result<()> {
    let line = |note: &Note| match note {
        Note::TidyWouldHelp(_) => format!("{note}: {}", same_command_with(given, tidy_flags)),
        _ => note.to_string(),
    };
    let lines = Vec::from_iter(notes.iter().map(line));
    print_list("note:", &lines, usize::MAX, out)
}

pub fn print_list(
    label: &str,
    lines: &[impl ToString],
    most: usize,
    out: &mut dyn Write,
) -> Result<()> {
    let label = style(label).yellow();
    for line in lines.iter().take(most) {
        writeln!(out, "{label} {}", clean(&line.to_string()))?;
    }
    if lines.len() > most {
        let more = grouped((lines.len() - most) as u64);
        writeln!(out, "{label} and {more} more")?;
    }
    Ok(())
}

/// Of more than `most` tables, those nearest to a root are chosen, the largest first. They keep their order.
fn most_notable(tables: &[TableCount], most: usize) -> Vec<&TableCount> {
    let mut depths: foldhash::HashMap<&str, usize> = Default::default();
    let mut ranked = Vec::new();
    for (position, table) in tables.iter().enumerate() {
        let parent = table.parent.as_deref();
        let depth = parent.map_or(0, |parent| depths[parent] + 1);
        depths.insert(&table.name, depth);
        ranked.push((depth, Reverse(table.rows), position));
    }
    ranked.sort_unstable();
    ranked.truncate(most);
    ranked.sort_unstable_by_key(|&(.., position)| position);
    Vec::from_iter(ranked.into_iter().map(|(.., position)| &tables[position]))
}

pub fn print_tree(tables: &[TableCount], most: usize, out: &mut dyn Write) -> Result<()> {
    let shown = most_notable(tables, most);
    let mut labels = branches(shown.iter().map(|table| (&table.name, &table.parent)));
    for (label, table) in labels.iter_mut().zip(&shown) {
        *label += &clean(&table.name);
    }
    let label_width = widest(&labels).max(18);
    let count_width = widest(shown.iter().map(|table| grouped(table.rows)));
    for (position, (label, table)) in labels.iter().zip(&shown).enumerate() {
        let label = padded(label, label_width);
        let count = grouped(table.rows);
        let unit = match (position, table.rows) {
            (0, 1) => " row",
            (0, _) => " rows",
            _ => "",
        };
        let places = if table.parents.is_empty() {
            String::new()
        } else {
            format!("  under {}", clean(&some_of(&table.parents)))
        };
        let places = style(places).dim();
        writeln!(out, "{label}  {count:>count_width$}{unit}{places}")?;
    }
    let hidden = (tables.len() - shown.len()) as u64;
    if hidden > 0 {
        let more = counted(hidden, "more table", "more tables");
        writeln!(out, "… and {more}; `denest schema` lists all")?;
    }
    Ok(())
}

pub fn print_log(loads: &[LoadRecord], out: &mut dyn Write) -> Result<()> {
    for record in loads {
        let what = format!("{} {}", record.command, some_of(&record.sources));
        let mut what = what.trim_end().to_owned();
        if record.as_of != record.at {
            what += &format!(", as of {}", record.as_of);
        }
        writeln!(
            out,
            "{}  {}  {}",
            style(record.load).bold(),
            record.at,
            clean(&what)
        )?;
        writeln!(out, "   {}", summary(&record.counts))?;
        print_list("   schema:", &record.schema_changes, MOST_CHANGES, out)?;
    }
    Ok(())
}

pub fn print_verdict(verdict: &Verdict, out: &mut dyn Write) -> Result<()> {
    for finding in verdict.findings.iter().take(MOST_FINDINGS) {
        writeln!(
            out,
            "{}: {}",
            clean(&finding.place),
            clean(&finding.problem)
        )?;
    }
    let mut checked = format!(
        "{} in {}",
        counted(verdict.documents, "document", "documents"),
        counted(verdict.rows, "row", "rows")
    );
    if verdict.input_documents > 0 {
        checked += &format!(", and {} in the inputs", grouped(verdict.input_documents));
    }
    if verdict.finding_count == 0 {
        return Ok(writeln!(out, "{} {checked}", style("ok:").green())?);
    }
    let shown = if verdict.finding_count > MOST_FINDINGS as u64 {
        format!(" (the first {MOST_FINDINGS} shown)")
    } else {
        String::new()
    };
    writeln!(
        out,
        "{}{shown} among {checked}",
        style(counted(verdict.finding_count, "finding", "findings")).red()
    )?;
    if verdict.finding_count == verdict.with_own_remedy {
        return Ok(());
    }
    let remedy = if verdict.is_of_snapshot {
        "`denest load --replace` with all the files writes the tables afresh"
    } else {
        "`denest load --repair` with the documents' files mends them"
    };
    Ok(writeln!(out, "{remedy}")?)
}
