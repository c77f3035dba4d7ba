//! Writes the script: tables and their rows, and then keys and indexes, which are quicker to build at the end.

use std::io::Write;

use super::layout::{ID, PostgresLayout, PostgresTable, lay_out};
use crate::base::error::Result;
use crate::commands::convert::cell::OutputCell;
use crate::commands::convert::job::ConvertJob;
use crate::commands::convert::rows::each_row;
use crate::commands::convert::summary::summarize;
use crate::schema::plan::ColumnRole;
use crate::store::sqlite::quote;

pub const FIRST_LINE: &str = "-- Made by denest convert. Run it with: psql DATABASE -f FILE\n";

/// Unless it stops at an error, psql takes the rows of a `COPY` that failed for statements. In another encoding, a
/// byte of a name could swallow its closing quote.
const OPENING: &str =
    "\\set ON_ERROR_STOP on\n\\set QUIET on\nSET client_encoding = 'UTF8';\nBEGIN;\n";

/// Makes psql fail, whether a `COPY` is open or not. At the plain end of its input it would report success.
const UNFINISHED: &str = "\\.\nDO $$BEGIN RAISE 'denest could not finish this script'; END$$;\n";

const NUL: &str = "PostgreSQL's text cannot hold NUL, which is written as U+FFFD";
const NANOSECONDS: &str =
    "timestamps are cut to PostgreSQL's microseconds; --dates text keeps every digit";
const BROKEN_LINKS: &str = "foreign keys are NOT VALID where rows have lost what they point to";

pub fn write(job: &mut ConvertJob, out: &mut dyn Write) -> Result<()> {
    let summaries = summarize(job)?;
    let progress = job.db.monitor().progress();
    let layouts = lay_out(job, summaries)?;
    job.db.monitor().resume(progress);
    write!(out, "{FIRST_LINE}{OPENING}")?;
    write_statements(job, &layouts, out).inspect_err(|_| {
        // The first failure is the one to report.
        let _ = out.write_all(UNFINISHED.as_bytes());
    })
}

fn write_statements(
    job: &mut ConvertJob,
    layouts: &[PostgresLayout],
    out: &mut dyn Write,
) -> Result<()> {
    for layout in layouts {
        for part in &layout.parts {
            write_table(job, layout, part, out)?;
        }
    }
    // PostgreSQL names keys and indexes itself. With every table made, it finds names that clash with none.
    writeln!(out)?;
    for layout in layouts {
        write_indexes(layout, out)?;
    }
    for layout in layouts {
        write_foreign_keys(job, layout, layouts, out)?;
    }
    for part in layouts.iter().flat_map(|layout| &layout.parts) {
        writeln!(out, "ANALYZE {};", quote(&part.name))?;
    }
    Ok(writeln!(out, "COMMIT;")?)
}

fn write_table(
    job: &mut ConvertJob,
    layout: &PostgresLayout,
    part: &PostgresTable,
    out: &mut dyn Write,
) -> Result<()> {
    let name = quote(&part.name);
    let mut definitions = Vec::new();
    for &column in &part.columns {
        let own_type = layout.types[column].in_postgres();
        definitions.push(format!("  {} {own_type}", quote(&layout.names[column])));
    }
    writeln!(
        out,
        "\nCREATE TABLE {name} (\n{}\n);",
        definitions.join(",\n")
    )?;
    writeln!(out, "COPY {name} FROM STDIN;")?;
    let mut line = Vec::new();
    let rows = each_row(job.db, layout.source, |cells| {
        line.clear();
        for &column in &part.columns {
            match layout.summaries[column].typed(cells[column]) {
                OutputCell::Null => line.extend_from_slice(b"\\N"),
                OutputCell::Text(text) => {
                    if text.contains('\0') {
                        job.count_value(NUL, layout.source, column);
                    }
                    write_escaped(text, &mut line);
                }
                OutputCell::Time(moment) => {
                    if moment.extra_nanoseconds() > 0 {
                        job.count_value(NANOSECONDS, layout.source, column);
                    }
                    moment.truncated(6).write_sortable(&mut line);
                }
                other => other.write(&mut line),
            }
            line.push(b'\t');
        }
        line.pop();
        line.push(b'\n');
        Ok(out.write_all(&line)?)
    })?;
    job.wrote(layout.source, &part.name, rows);
    Ok(writeln!(out, "\\.")?)
}

/// `COPY`'s text format. With no bare backslash or line end in it, a text cannot end the rows.
fn write_escaped(text: &str, out: &mut Vec<u8>) {
    for byte in text.bytes() {
        match byte {
            0 => out.extend_from_slice("\u{fffd}".as_bytes()),
            b'\\' => out.extend_from_slice(b"\\\\"),
            b'\n' => out.extend_from_slice(b"\\n"),
            b'\r' => out.extend_from_slice(b"\\r"),
            b'\t' => out.extend_from_slice(b"\\t"),
            _ if byte.is_ascii_control() => out.extend(format!("\\x{byte:02x}").bytes()),
            _ => out.push(byte),
        }
    }
}

fn write_indexes(layout: &PostgresLayout, out: &mut dyn Write) -> Result<()> {
    for part in &layout.parts {
        let table = quote(&part.name);
        for &column in &part.columns {
            let source = &layout.source.columns[column];
            let name = quote(&layout.names[column]);
            if source.has_role(&ColumnRole::Id) {
                // A row that the user has added may have no id.
                let key = if layout.summaries[column].has_nulls {
                    "UNIQUE"
                } else {
                    "PRIMARY KEY"
                };
                writeln!(out, "ALTER TABLE {table} ADD {key} ({name});")?;
            } else if source.has_role(&ColumnRole::ParentId)
                || source.has_role(&ColumnRole::ChildId)
            {
                writeln!(out, "CREATE INDEX ON {table} ({name});")?;
            }
        }
    }
    Ok(())
}

fn write_foreign_keys(
    job: &mut ConvertJob,
    layout: &PostgresLayout,
    layouts: &[PostgresLayout],
    out: &mut dyn Write,
) -> Result<()> {
    let source = layout.source;
    for part in &layout.parts {
        for &column in &part.columns {
            let Some(target) = &source.columns[column].references else {
                continue;
            };
            let Some(converted) = layouts.iter().find(|other| other.source.name == *target) else {
                continue;
            };
            let mut validity = "";
            let link = &source.columns[column].name;
            if job.db.has_broken_links(&source.name, link, target)? {
                job.note(BROKEN_LINKS, source.place(column));
                validity = " NOT VALID";
            }
            writeln!(
                out,
                "ALTER TABLE {} ADD FOREIGN KEY ({}) REFERENCES {} ({}){validity};",
                quote(&part.name),
                quote(&layout.names[column]),
                quote(&converted.parts[0].name),
                quote(ID)
            )?;
        }
    }
    Ok(())
}
