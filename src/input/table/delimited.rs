//! Opens a CSV or TSV text: finds how it is written, and where its rows start.

use std::io::{self, BufRead, BufReader, Read};

use super::delimiter::{self, HEADER_ROWS};
use super::escapes::EscapeWatch;
use super::header;
use super::known_names::KnownNames;
use super::quotes::{self, CheckedText, SAMPLE_BYTES, Syntax};
use super::row::{InputTable, RowIterator, TableRow};
use super::text_rows::TextRows;
use crate::base::error::{Error, InputQuestion, Result};
use crate::input::bytes::{self, Bytes};
use crate::input::columns::Notation;
use crate::input::note::InputNote;
use crate::input::options::{Dialect, Escapes, InputFormat};
use crate::input::reading::{ReadSummary, Reading};
use crate::json::number;

pub fn open_delimited<'a>(
    text: Bytes<'a>,
    label: &'a str,
    format: InputFormat,
    dialect: &Dialect,
    reading: &Reading,
) -> Result<InputTable<'a>> {
    let opener = Opener {
        label,
        format,
        dialect,
        known: KnownNames::of(reading.column_kinds),
        is_old_table: reading.column_kinds.has_old_kind(),
        waits_for_last_line: reading.options.waits_for_last_line,
    };
    match dialect.skip_rows {
        Some(remembered @ 1..) if reading.options.dialect.skip_rows.is_none() => {
            let (sample, text) =
                bytes::peek(text, 16 * SAMPLE_BYTES as u64).map_err(|error| opener.about(error))?;
            opener.open(text, Some(opener.review_skip_rows(&sample, remembered)?))
        }
        given => opener.open(text, given),
    }
}

struct Opener<'a, 'd> {
    label: &'a str,
    format: InputFormat,
    dialect: &'d Dialect,
    known: KnownNames,
    /// Version 0.1 filled the table, and read neither spaced separators nor escapes.
    is_old_table: bool,
    waits_for_last_line: bool,
}

impl<'a> Opener<'a, '_> {
    fn open<'t>(&self, text: Bytes<'t>, skip_rows: Option<usize>) -> Result<InputTable<'t>>
    where
        'a: 't,
    {
        let mut text = BufReader::new(text);
        let lines_skipped =
            skip_lines(&mut text, skip_rows.unwrap_or(0)).map_err(|error| self.about(error))?;
        let (mut sample, mut text) =
            bytes::peek(text, SAMPLE_BYTES as u64).map_err(|error| self.about(error))?;
        refuse_markup(&sample).map_err(|error| error.about(self.label))?;
        let mut dialect = Dialect {
            skip_rows,
            ..self.dialect.clone()
        };
        // Excel's way of naming the separator. The line break that remains is an empty row.
        if let [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..] = sample[..] {
            text.read_exact(&mut [0; 5])?;
            sample[..5].fill(b'\n');
            dialect.delimiter = dialect.delimiter.or(Some(delimiter));
        }
        let mut summary = ReadSummary::default();
        let syntax = self.syntax(&sample, &dialect, &mut summary)?;
        let text = CheckedText::new(
            text,
            syntax,
            self.label,
            lines_skipped + 1,
            self.waits_for_last_line,
        );
        let mut rows = TextRows::new(text, syntax);
        rows.awaits_header = dialect.columns.is_none();
        if syntax.delimiter == b'\t' && syntax.escapes.is_none() && !self.is_old_table {
            rows.escape_watch = Some(EscapeWatch::new(&sample));
        }
        let mut rows = std::iter::from_fn(move || rows.read().transpose());
        let header_rows = dialect.header_rows.map_or(1, |rows| rows.get());
        let mut first_rows = rows
            .by_ref()
            .take(HEADER_ROWS.max(header_rows))
            .collect::<Result<Vec<TableRow>>>()?;
        summary.is_blank = first_rows.is_empty();
        let mut header = dialect.columns.clone().unwrap_or_default();
        let mut start = 0;
        let is_guessed = !summary.is_blank
            && dialect.columns.is_none()
            && skip_rows.is_none()
            && dialect.header_rows.is_none();
        if is_guessed {
            start = header::find_header(&first_rows, syntax.delimiter, &self.known, self.label)?;
            self.note_guess(&first_rows[start], start > 0, &mut summary);
        }
        let header_line = first_rows.get(start).map_or(0, |row| row.line);
        if dialect.columns.is_none() {
            let end = first_rows.len().min(start + header_rows);
            header = header::read_names(&first_rows[start..end], self.label)?;
            first_rows.drain(..end);
        }
        let rows: RowIterator = Box::new(first_rows.into_iter().map(Ok).chain(rows));
        Ok(InputTable {
            label: self.label,
            header,
            header_line,
            rows: rows.peekable(),
            notation: Notation::of_file(syntax.delimiter, dialect.decimal),
            totals: dialect.totals,
            summary,
        })
    }

    fn syntax(
        &self,
        sample: &[u8],
        dialect: &Dialect,
        summary: &mut ReadSummary,
    ) -> Result<Syntax> {
        let delimiter = match dialect.delimiter {
            Some(delimiter) => delimiter,
            None => delimiter::find_delimiter(sample, self.format, dialect, &self.known).map_err(
                |error| error.at(self.label, dialect.skip_rows.unwrap_or(0) as u64 + 1, None),
            )?,
        };
        let is_quoted = match dialect.escapes {
            Some(Escapes::Postgres) => false,
            Some(Escapes::Spark) => true,
            Some(Escapes::None) | None => {
                if delimiter == b'\t' {
                    summary.quoted = quotes::enclose_cells(sample);
                }
                dialect.quoted.or(summary.quoted).unwrap_or(true)
            }
        };
        let is_spaced = !self.is_old_table && delimiter::is_spaced(sample, delimiter);
        Ok(Syntax {
            delimiter,
            is_quoted,
            escapes: dialect.escapes,
            is_spaced,
        })
    }

    fn note_guess(&self, header: &TableRow, has_title: bool, summary: &mut ReadSummary) {
        if has_title {
            summary.notes.push(InputNote::TitleSkipped {
                source: self.label.to_owned(),
                header_line: header.line,
            });
        }
        if header
            .cells()
            .any(|cell| number::kind_of(cell.text).is_some())
        {
            summary.notes.push(InputNote::NumberInHeader {
                source: self.label.to_owned(),
            });
        }
    }

    /// How many lines to pass over today, since the title of an earlier load may be shorter or gone.
    fn review_skip_rows(&self, sample: &[u8], remembered: usize) -> Result<usize> {
        // A fault in the sample shows again when the file is read.
        let trial = |skip_rows| self.open(Box::new(sample), skip_rows).ok();
        let is_gone = match &self.dialect.columns {
            Some(columns) => trial(Some(remembered - 1))
                .is_some_and(|table| starts_with_data(table, remembered, columns.len())),
            None => {
                for skip_rows in std::iter::once(remembered).chain(0..remembered.min(HEADER_ROWS)) {
                    if trial(Some(skip_rows)).is_some_and(|table| {
                        self.known
                            .has_most(table.header.iter().map(String::as_bytes))
                    }) {
                        return Ok(skip_rows);
                    }
                }
                self.dialect.header_rows.is_none()
                    && trial(None).is_some_and(|table| table.header_line <= remembered as u64)
            }
        };
        if is_gone {
            return Err(Error::from(InputQuestion::TitleGone {
                skip_rows: remembered,
            })
            .at(self.label, 1, None));
        }
        Ok(remembered)
    }

    fn about(&self, error: io::Error) -> Error {
        Error::from(error).about(self.label)
    }
}

/// Whether the row at `line` has values in the same places as the next one.
fn starts_with_data(mut table: InputTable, line: usize, width: usize) -> bool {
    let Some(Ok(first)) = table.rows.next() else {
        return false;
    };
    let values = |row: &TableRow| row.cells().map(header::is_value).collect::<Vec<bool>>();
    first.line == line as u64
        && first.cells().len() >= width
        && values(&first).contains(&true)
        && table
            .rows
            .next()
            .is_none_or(|next| next.is_ok_and(|next| values(&next) == values(&first)))
}

/// Returns how many lines there were to skip. They end in LF, CRLF or CR.
fn skip_lines(text: &mut impl BufRead, count: usize) -> io::Result<u64> {
    let mut skipped = 0;
    while skipped < count {
        let bytes = text.fill_buf()?;
        let length = bytes.len();
        if length == 0 {
            break;
        }
        let Some(end) = memchr::memchr2(b'\r', b'\n', bytes) else {
            text.consume(length);
            continue;
        };
        let is_return = bytes[end] == b'\r';
        text.consume(end + 1);
        if is_return && text.fill_buf()?.starts_with(b"\n") {
            text.consume(1);
        }
        skipped += 1;
    }
    Ok(skipped as u64)
}

fn refuse_markup(sample: &[u8]) -> Result<()> {
    let start: Vec<u8> = sample
        .trim_ascii_start()
        .iter()
        .take(5)
        .map(u8::to_ascii_lowercase)
        .collect();
    match &start[..] {
        b"<!doc" | b"<html" => Err(Error::input(
            "this is HTML or XML, not a table; a download may have saved an error page",
        )),
        [b'`', b'`', b'`', ..] => Err(Error::input(
            "a Markdown code fence; remove the ``` lines around the table",
        )),
        _ => Ok(()),
    }
}
