//! The rows of a CSV or TSV text.

use std::io::{self, Read};

use super::escapes::{self, EscapeWatch};
use super::quotes::{CheckedText, Syntax};
use super::row::{RowEnd, TableRow};
use crate::base::error::{Error, InputQuestion, Result};
use crate::base::words::excerpt;
use crate::input::columns::CellType;
use crate::input::options::Escapes;
use crate::json::MAX_DOCUMENT;

const MAX_HEADER: usize = 64 << 20;
/// The csv crate doubles its buffer when that is full, and may have read some kilobytes ahead.
const MAX_ROW: usize = MAX_DOCUMENT - (16 << 10);

/// The rows that are not empty.
pub struct TextRows<'a> {
    reader: csv::Reader<io::Take<CheckedText<'a>>>,
    record: csv::ByteRecord,
    syntax: Syntax,
    label: &'a str,
    lines_skipped: u64,
    /// The next row is the first, of a table that has a header.
    pub awaits_header: bool,
    pub escape_watch: Option<EscapeWatch>,
}

impl<'a> TextRows<'a> {
    pub fn new(text: CheckedText<'a>, syntax: Syntax) -> Self {
        Self {
            label: text.label,
            lines_skipped: text.row_line() - 1,
            reader: syntax.csv_reader(text.take(0)),
            record: csv::ByteRecord::new(),
            syntax,
            awaits_header: false,
            escape_watch: None,
        }
    }

    pub fn read(&mut self) -> Result<Option<TableRow>> {
        let is_postgres = self.syntax.escapes == Some(Escapes::Postgres);
        while self.read_record()? {
            let text = self.record.as_slice();
            // `\.` closes the data in a dump.
            if text.trim_ascii().is_empty() || (is_postgres && text == b"\\.") {
                continue;
            }
            let mut row = TableRow::new(self.first_line(), text.len(), self.record.len());
            row.end = self.row_end();
            if let Some(cell) = self
                .escape_watch
                .as_mut()
                .and_then(|watch| watch.find_sign(&self.record))
            {
                // The rest of the cell may be excluded.
                let escape = &cell[memchr::memchr(b'\\', cell).unwrap_or_default()..];
                let question = InputQuestion::PostgresEscapes {
                    cell: excerpt(&escape[..escape.len().min(2)]),
                };
                return Err(Error::from(question).at(self.label, row.line, None));
            }
            if is_postgres {
                escapes::push_unescaped(&self.record, self.syntax.delimiter, &mut row);
            } else {
                for cell in &self.record {
                    row.push(cell, CellType::Untyped);
                }
            }
            self.awaits_header = false;
            return Ok(Some(row));
        }
        Ok(None)
    }

    fn read_record(&mut self) -> Result<bool> {
        let (limit, excess) = if self.awaits_header {
            (MAX_HEADER, "the header is larger than the limit of 64 MiB")
        } else {
            (MAX_ROW, "this row is larger than the limit of 1 GiB")
        };
        self.reader.get_mut().set_limit(limit as u64);
        let has_record =
            self.reader
                .read_byte_record(&mut self.record)
                .map_err(|error| match error.into_kind() {
                    csv::ErrorKind::Io(error) => Error::from(error).about(self.label),
                    other => Error::input(format!("{other:?}")).about(self.label),
                })?;
        if self.reader.get_ref().limit() == 0 {
            let line = self.reader.get_ref().get_ref().row_line();
            return Err(Error::input(excess).at(self.label, line, None));
        }
        Ok(has_record)
    }

    /// The csv crate reads on only when it must, so it meets the end of the text in the last row.
    fn row_end(&self) -> RowEnd {
        self.reader.get_ref().get_ref().row_end
    }

    /// Counted back from the row's end, because the csv crate's own start includes empty lines before it.
    fn first_line(&self) -> u64 {
        let inner_breaks = memchr::memchr_iter(b'\n', self.record.as_slice()).count() as u64;
        let last_break = u64::from(self.row_end() == RowEnd::LineEnd);
        (self.lines_skipped + self.reader.position().line())
            .saturating_sub(inner_breaks + last_break)
            .max(1)
    }
}
