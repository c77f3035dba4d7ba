//! CSV and TSV.

use std::io::{self, BufRead, BufReader, Read};

use super::header;
use super::quotes::{self, Checked, Quotes};
use super::row::{RowIterator, Table, TableRow};
use crate::error::{Error, Result};
use crate::input::bytes::{self, Bytes};
use crate::input::columns::CellType;
use crate::input::note::InputNote;
use crate::input::options::{Dialect, InputFormat};
use crate::input::reading::ReadSummary;
use crate::json::{Fault, MAX_DOCUMENT, SyntaxError, number};

pub fn open_delimited<'a>(
    text: Bytes<'a>,
    label: &'a str,
    format: InputFormat,
    dialect: &Dialect,
) -> Result<Table<'a>> {
    let mut summary = ReadSummary::default();
    let about = |error: io::Error| Error::from(error).about(label);
    let mut text = BufReader::new(text);
    let mut lines_skipped = 0;
    while lines_skipped < dialect.skip_rows.unwrap_or(0) as u64 && text.skip_until(b'\n').map_err(about)? > 0 {
        lines_skipped += 1;
    }
    let (head, mut text) = bytes::peek(text, quotes::SAMPLE_BYTES as u64).map_err(about)?;
    let start = head.trim_ascii_start().iter().take(5).map(u8::to_ascii_lowercase).collect::<Vec<_>>();
    if start == b"<!doc" || start == b"<html" {
        return Err(
            Error::input("this is HTML or XML, not a table; a download may have saved an error page").about(label)
        );
    }
    if start.starts_with(b"```") {
        return Err(Error::input("a Markdown code fence; remove the ``` lines around the table").about(label));
    }
    let declared = match head.as_slice() {
        // Excel's way of naming the separator. The line break that remains is an empty row.
        [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..] => {
            text.read_exact(&mut [0; 5]).map(|()| Some(*delimiter))?
        }
        _ => None,
    };
    let is_tabbed = format == InputFormat::Tsv && head.contains(&b'\t');
    let delimiter = dialect.delimiter.or(declared).unwrap_or_else(|| match format {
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
    summary.quoted = (delimiter == b'\t').then(|| quotes::enclose_cells(&head)).flatten();
    let is_quoted = dialect.quoted.or(summary.quoted).unwrap_or(true);
    let quotes = is_quoted.then(|| Quotes::new(delimiter, lines_skipped + 1));
    let ends_in_feed = memchr::memchr2(b'\r', b'\n', &head).is_none_or(|at| head[at] == b'\n');
    // The last row must end as the others do, for its line to be counted alike.
    let text = Checked { text, quotes, label }.chain(if ends_in_feed { &b"\n"[..] } else { b"\r" }).take(0);
    let reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .quoting(is_quoted)
        .has_headers(false)
        .flexible(true)
        .from_reader(text);
    let mut rows =
        DelimitedRows { reader, record: csv::ByteRecord::new(), label, lines_skipped, ends_in_feed, is_done: false };
    let mut first_rows = rows.by_ref().take(20).collect::<Result<Vec<TableRow>>>()?;
    summary.is_blank = first_rows.is_empty();
    let header = match &dialect.columns {
        Some(columns) => columns.clone(),
        None if first_rows.is_empty() => Vec::new(),
        None => take_header(&mut first_rows, dialect, label, &mut summary)?,
    };
    let rows: RowIterator = Box::new(first_rows.into_iter().map(Ok).chain(rows));
    Ok(Table { label, header, rows: rows.peekable(), delimiter, summary })
}

fn take_header(
    rows: &mut Vec<TableRow>,
    dialect: &Dialect,
    label: &str,
    summary: &mut ReadSummary,
) -> Result<Vec<String>> {
    let position = if dialect.skip_rows.is_some() { 0 } else { header::find_header(rows, label)? };
    let row = rows.remove(position);
    let line = row.line;
    if position > 0 {
        rows.drain(..position);
        summary.notes.push(InputNote::TitleSkipped { source: label.to_owned(), header_line: line });
    }
    let not_text = |_| Error::input(SyntaxError::ahead(None, b"", Fault::NotUtf8).cause).at(label, line, None);
    let names = row
        .cells()
        .map(|cell| str::from_utf8(cell.text).map(str::to_owned).map_err(not_text))
        .collect::<Result<Vec<_>>>()?;
    if dialect.skip_rows.is_none() && names.iter().any(|name| number::kind_of(name.as_bytes()).is_some()) {
        summary.notes.push(InputNote::NumberInHeader { source: label.to_owned() });
    }
    if names.iter().any(|name| name.contains('\0')) {
        return Err(Error::input(
            "the header holds NUL bytes, as UTF-16 with no byte-order mark does; try --encoding utf-16le",
        )
        .at(label, line, None));
    }
    Ok(names)
}

/// The rows that are not empty.
struct DelimitedRows<'a, R> {
    reader: csv::Reader<io::Take<R>>,
    record: csv::ByteRecord,
    label: &'a str,
    lines_skipped: u64,
    /// With CRLF a row ends at its carriage return, before its line has been counted.
    ends_in_feed: bool,
    is_done: bool,
}

impl<R: Read> DelimitedRows<'_, R> {
    fn read(&mut self) -> Result<Option<TableRow>> {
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
                let mut row = TableRow::new(line, self.record.as_slice().len(), self.record.len());
                for cell in &self.record {
                    row.push(cell, CellType::Untyped);
                }
                return Ok(Some(row));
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

impl<R: Read> Iterator for DelimitedRows<'_, R> {
    type Item = Result<TableRow>;

    fn next(&mut self) -> Option<Result<TableRow>> {
        self.read().transpose()
    }
}
