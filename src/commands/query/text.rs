//! A result as lines of text.

use crate::base::advice::acts_on_terminal;
use crate::commands::convert::{ConvertJob, OutputCell, SourceTable, write_csv_line};
use crate::json::string;

/// The forms in which a result is written a row at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum QueryFormat {
    /// With a header, as `convert` writes it: a text that a spreadsheet would run has an apostrophe in front.
    Csv,
    /// The same without those apostrophes.
    VerbatimCsv,
    /// An object for each row.
    Jsonl,
    /// A table, in which no value is taken for markup.
    Markdown,
}

impl QueryFormat {
    pub(super) fn write_header(self, job: &mut ConvertJob, table: &SourceTable, out: &mut Vec<u8>) {
        if self == Self::Jsonl {
            return;
        }
        let names = table.columns.iter().map(|own| OutputCell::Text(&own.name));
        self.write_row(job, table, &Vec::from_iter(names), out);
        if self == Self::Markdown {
            out.extend(format!("|{}\n", " --- |".repeat(table.columns.len())).bytes());
        }
    }

    pub(super) fn write_row(
        self,
        job: &mut ConvertJob,
        table: &SourceTable,
        cells: &[OutputCell],
        out: &mut Vec<u8>,
    ) {
        match self {
            Self::Csv => write_csv_line(job, table, cells, false, out),
            Self::VerbatimCsv => write_csv_line(job, table, cells, true, out),
            Self::Jsonl => {
                for (position, (&cell, column)) in cells.iter().zip(&table.columns).enumerate() {
                    out.push(if position == 0 { b'{' } else { b',' });
                    string::write_quoted(column.name.as_bytes(), out);
                    out.push(b':');
                    write_json(cell, out);
                }
                out.extend_from_slice(b"}\n");
            }
            Self::Markdown => {
                for cell in cells {
                    out.extend(format!("| {} ", markdown_text(&cell.text())).bytes());
                }
                out.extend_from_slice(b"|\n");
            }
        }
    }
}

fn write_json(cell: OutputCell, out: &mut Vec<u8>) {
    match cell {
        OutputCell::Null => out.extend_from_slice(b"null"),
        // Strict JSON has no word for these, and SQLite's own functions write the same.
        OutputCell::Real(f64::INFINITY) => out.extend_from_slice(b"9e999"),
        OutputCell::Real(f64::NEG_INFINITY) => out.extend_from_slice(b"-9e999"),
        OutputCell::Text(_) | OutputCell::Time(_) | OutputCell::Blob(_) => {
            string::write_quoted(cell.text().as_bytes(), out);
        }
        _ => cell.write(out),
    }
}

fn markdown_text(text: &str) -> String {
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        // An underscore inside a word marks nothing up.
        let is_in_word = || {
            text[..at].ends_with(char::is_alphanumeric)
                && text[at + 1..].starts_with(char::is_alphanumeric)
        };
        match c {
            '\n' => escaped.push_str("<br>"),
            '_' if is_in_word() => escaped.push(c),
            '\\' | '|' | '*' | '_' | '`' | '[' | ']' | '<' | '>' | '&' | '~' | '$' => {
                escaped.extend(['\\', c]);
            }
            _ if acts_on_terminal(c) => escaped.extend(c.escape_default()),
            _ => escaped.push(c),
        }
    }
    escaped
}
