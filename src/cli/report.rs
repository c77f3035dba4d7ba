//! The reports of `load`, `rebuild`, `log` and `verify` as text.

use std::io::Write;
use std::path::Path;

use console::style;
use denest::text::{counted, grouped, shell_words, some_of};
use denest::{Counts, ErrorKind, Format, LoadRecord, Note, Report, Result, TableCount, Verdict};

use super::args::{ChangeArgs, ReportFormat};
use super::failure::same_command_with;
use super::terminal::{branches, clean, padded, plain_text, print_json, warn, widest};

const DRY_RUN: &str = "dry run: nothing was written";
const MOST_TABLES: usize = 30;
const MOST_CHANGES: usize = 12;
const MOST_FINDINGS: usize = 40;

/// The work is committed, so a report that cannot be printed must not make it look failed.
pub fn print_committed(report: &Report, args: &ChangeArgs, database: &Path, given: &[String]) {
    let mut text = Vec::new();
    let composed = match args.report.format {
        ReportFormat::Json => print_json(report, &mut text),
        ReportFormat::Text if args.quiet => Ok(()),
        ReportFormat::Text => print(report, database, given, &mut text),
    };
    let printed = composed.and_then(|()| Ok(std::io::stdout().write_all(&text)?));
    if let Some(error) = printed
        .err()
        .filter(|error| error.kind() != ErrorKind::ClosedPipe)
    {
        warn(&format!(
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
    let shown = usual
        .into_iter()
        .chain(rare.into_iter().filter(|(count, _)| *count > 0));
    shown
        .map(|(count, what)| format!("{} {what}", grouped(count)))
        .collect::<Vec<_>>()
        .join(", ")
}

fn has_changed(report: &Report) -> bool {
    let Counts {
        added,
        updated,
        removed,
        ..
    } = report.counts;
    added + updated + removed > 0 || !report.schema_changes.is_empty()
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
        print_list("changed:", &report.changed_fields, usize::MAX, out)?;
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
    if let Some(query) = report
        .example_query
        .as_ref()
        .filter(|_| has_changed(report) && report.tables.iter().any(|table| table.rows > 0))
    {
        if report.to != Format::Sqlite {
            return Ok(writeln!(
                out,
                "\nduckdb -c {}",
                shell_words(std::slice::from_ref(query))
            )?);
        }
        let file = database.display().to_string();
        let file = if file.starts_with(['-', ':']) || file.starts_with("file:") {
            format!("./{file}")
        } else {
            file
        };
        writeln!(
            out,
            "\nsqlite3 -box {}",
            shell_words(&[file, query.clone()])
        )?;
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
    print_list(
        "note:",
        &Vec::from_iter(notes.iter().map(line)),
        usize::MAX,
        out,
    )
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
        writeln!(
            out,
            "{label} and {} more",
            grouped((lines.len() - most) as u64)
        )?;
    }
    Ok(())
}

/// Of more than `most` tables, those nearest to a root are shown, the largest first.
pub fn print_tree(tables: &[TableCount], most: usize, out: &mut dyn Write) -> Result<()> {
    let mut depths: foldhash::HashMap<&str, usize> = Default::default();
    for table in tables {
        depths.insert(
            &table.name,
            table
                .parent
                .as_deref()
                .map_or(0, |parent| depths[parent] + 1),
        );
    }
    let mut shown = Vec::from_iter(0..tables.len());
    shown.sort_by_key(|&table| {
        (
            depths[tables[table].name.as_str()],
            std::cmp::Reverse(tables[table].rows),
        )
    });
    shown.truncate(most);
    shown.sort_unstable();
    let shown: Vec<&TableCount> = shown.into_iter().map(|table| &tables[table]).collect();
    let tree: Vec<_> = shown
        .iter()
        .map(|table| (table.name.as_str(), table.parent.as_deref()))
        .collect();
    let labels: Vec<String> = branches(&tree)
        .into_iter()
        .zip(&shown)
        .map(|(branch, table)| branch + &clean(&table.name))
        .collect();
    let counts: Vec<String> = shown.iter().map(|table| grouped(table.rows)).collect();
    let (label_width, count_width) = (
        widest(labels.iter().map(String::as_str)).max(18),
        widest(counts.iter().map(String::as_str)),
    );
    for (position, (label, count)) in labels.iter().zip(&counts).enumerate() {
        let unit = if position > 0 {
            ""
        } else if count == "1" {
            " row"
        } else {
            " rows"
        };
        let parents = &shown[position].parents;
        let places = if parents.is_empty() {
            String::new()
        } else {
            format!("  under {}", clean(&some_of(parents)))
        };
        writeln!(
            out,
            "{}  {count:>count_width$}{unit}{}",
            padded(label, label_width),
            style(places).dim()
        )?;
    }
    if tables.len() > shown.len() {
        writeln!(
            out,
            "… and {}; `denest schema` lists all",
            counted(
                (tables.len() - shown.len()) as u64,
                "more table",
                "more tables"
            )
        )?;
    }
    Ok(())
}

pub fn print_log(loads: &[LoadRecord], out: &mut dyn Write) -> Result<()> {
    for record in loads {
        let what = format!("{} {}", record.command, some_of(&record.sources));
        writeln!(
            out,
            "{}  {}  {}",
            style(record.load).bold(),
            record.at,
            clean(what.trim_end())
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
