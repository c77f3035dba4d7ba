//! CSV and TSV.

use std::io::{self, BufRead, BufReader, Read};

use super::quotes::{self, Checked, Quotes};
use super::{Cell, Row, TableReader, header};
use crate::error::{Error, Result};
use crate::input::bytes::{self, Bytes};
use crate::input::{Dialect, InputFormat, Outcome, Sink};
use crate::json::{Fault, MAX_DOCUMENT, SyntaxError, number};

impl TableReader<'_> {
    pub fn read_delimited(
        mut self,
        text: Bytes,
        format: InputFormat,
        dialect: &Dialect,
        sink: &mut Sink,
    ) -> Result<Outcome> {
        let label = self.label;
        let about = |error: io::Error| Error::from(error).about(label);
        let mut text = BufReader::new(text);
        let mut lines_skipped = 0;
        while lines_skipped < dialect.skip_rows.unwrap_or(0) as u64 && text.skip_until(b'\n').map_err(about)? > 0 {
            lines_skipped += 1;
        }
        let (head, mut text) = bytes::peek(text, quotes::SAMPLE_BYTES as u64).map_err(about)?;
        let start = head.trim_ascii_start().iter().take(5).map(u8::to_ascii_lowercase).collect::<Vec<_>>();
        if start == b"<!doc" || start == b"<html" || start.starts_with(b"```") {
            let cause = SyntaxError::ahead(None, &start, Fault::ExpectedValue).cause;
            return Err(Error::input(cause.replace("the JSON", "the table").replace("JSON", "a table")).about(label));
        }
        let declared = match head.as_slice() {
            // Excel's way of naming the separator. The line break that remains is an empty row.
            [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..] => {
                text.read_exact(&mut [0; 5]).map(|()| Some(*delimiter))?
            }
            _ => None,
        };
        let is_tabbed = format == InputFormat::Tsv && head.contains(&b'\t');
        self.delimiter = dialect.delimiter.or(declared).unwrap_or_else(|| match format {
            InputFormat::Tsv if is_tabbed || dialect.columns.is_some() => b'\t',
            _ if dialect.columns.as_ref().is_some_and(|columns| columns.len() == 1) => b',',
            InputFormat::Tsv
                if head
                    .split(|&byte| byte == b'\n')
                    .next()
                    .is_none_or(|first| !first.contains(&b',') && !first.contains(&b';')) =>
            {
                b'\t'
            }
            _ => header::guess_delimiter(&head),
        });
        self.outcome.quoted = (self.delimiter == b'\t').then(|| quotes::enclose_cells(&head)).flatten();
        let is_quoted = dialect.quoted.or(self.outcome.quoted).unwrap_or(true);
        let quotes = is_quoted.then(|| Quotes::new(self.delimiter, lines_skipped + 1));
        let ends_in_feed = memchr::memchr2(b'\r', b'\n', &head).is_none_or(|at| head[at] == b'\n');
        // The last row must end as the others do, for its line to be counted alike.
        let text = Checked { text, quotes, label }.chain(if ends_in_feed { &b"\n"[..] } else { b"\r" }).take(0);
        let reader = csv::ReaderBuilder::new()
            .delimiter(self.delimiter)
            .quoting(is_quoted)
            .has_headers(false)
            .flexible(true)
            .from_reader(text);
        let mut rows =
            Rows { reader, record: csv::ByteRecord::new(), label, lines_skipped, ends_in_feed, is_done: false };
        let mut first_rows = rows.by_ref().take(20).collect::<Result<Vec<Row>>>()?;
        self.outcome.is_blank = first_rows.is_empty();
        let names = match &dialect.columns {
            Some(columns) => columns.clone(),
            None if first_rows.is_empty() => return Ok(self.outcome),
            None => self.take_header(&mut first_rows, dialect)?,
        };
        self.emit_rows(&names, first_rows.into_iter().map(Ok).chain(rows), sink)
    }

    fn take_header(&mut self, rows: &mut Vec<Row>, dialect: &Dialect) -> Result<Vec<String>> {
        let position = if dialect.skip_rows.is_some() { 0 } else { header::find_header(rows, self.label)? };
        let Row { line, cells } = rows.remove(position);
        if position > 0 {
            rows.drain(..position);
            self.outcome
                .notes
                .push(format!("{}: the header is line {line}; the lines above it were taken for a title", self.label));
        }
        let not_text = |_| Error::input(SyntaxError::ahead(None, b"", Fault::NotUtf8).cause).at(self.label, line, None);
        let names = cells
            .iter()
            .map(|cell| str::from_utf8(cell.bytes()).map(str::to_owned).map_err(not_text))
            .collect::<Result<Vec<_>>>()?;
        if dialect.skip_rows.is_none() && names.iter().any(|name| number::kind_of(name.as_bytes()).is_some()) {
            self.outcome.notes.push(format!(
                "{}: the header holds a number; if the file has none, --columns names the columns",
                self.label
            ));
        }
        if names.iter().any(|name| name.contains('\0')) {
            return Err(Error::input(
                "the header holds NUL bytes, as UTF-16 with no byte-order mark does; try --encoding utf-16le",
            )
            .at(self.label, line, None));
        }
        Ok(names)
    }
}

/// The rows that are not empty.
struct Rows<'a, R> {
    reader: csv::Reader<io::Take<R>>,
    record: csv::ByteRecord,
    label: &'a str,
    lines_skipped: u64,
    /// With CRLF a row ends at its carriage return, before its line has been counted.
    ends_in_feed: bool,
    is_done: bool,
}

impl<R: Read> Rows<'_, R> {
    fn read(&mut self) -> Result<Option<Row>> {
        while !self.is_done {
            self.reader.get_mut().set_limit(MAX_DOCUMENT as u64);
            let read = self.reader.read_byte_record(&mut self.record).map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(error) => Error::from(error).about(self.label),
                other => Error::input(format!("{other:?}")).about(self.label),
            })?;
            let line = self.first_line();
            if self.reader.get_ref().limit() == 0 {
                return Err(Error::input("this row is larger than the limit of 1 GiB").at(self.label, line, None));
            }
            self.is_done = !read;
            if !self.is_done && !self.record.as_slice().trim_ascii().is_empty() {
                return Ok(Some(Row {
                    line,
                    cells: self.record.iter().map(|cell| Cell::Untyped(cell.to_vec())).collect(),
                }));
            }
        }
        Ok(None)
    }

    /// Counted back from the row's end, because the csv crate's own start includes empty lines before it.
    fn first_line(&self) -> u64 {
        let inner_breaks = memchr::memchr_iter(b'\n', self.record.as_slice()).count() as u64;
        let counted_ahead = u64::from(self.ends_in_feed);
        (self.lines_skipped + self.reader.position().line()).saturating_sub(inner_breaks + counted_ahead).max(1)
    }
}

impl<R: Read> Iterator for Rows<'_, R> {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        self.read().transpose()
    }
}
