//! Prepares a table's text for the csv crate, which takes a stray quote in its stride and would merge
//! rows or drop quotes without a word.

use std::io::{self, Read};

use super::row::RowEnd;
use crate::base::error::{Error, InputQuestion};
use crate::input::bytes::Bytes;
use crate::input::options::Escapes;

/// How much of a file's start tells its separator and its quoting.
pub const SAMPLE_BYTES: usize = 64 << 10;

/// An empty cell is one byte of a file, and takes dozens in memory.
const MAX_CELLS: usize = 1_000_000;

/// How a table's cells are written.
#[derive(Clone, Copy)]
pub struct Syntax {
    pub delimiter: u8,
    pub is_quoted: bool,
    pub escapes: Option<Escapes>,
    /// The spaces after a separator belong to it.
    pub is_spaced: bool,
}

impl Syntax {
    pub fn csv_reader<R: Read>(self, text: R) -> csv::Reader<R> {
        csv::ReaderBuilder::new()
            .delimiter(self.delimiter)
            .quoting(self.is_quoted)
            .escape((self.escapes == Some(Escapes::Spark)).then_some(b'\\'))
            .has_headers(false)
            .flexible(true)
            .from_reader(text)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum QuoteState {
    RowStart,
    CellStart,
    Plain,
    Quoted,
    /// After a backslash that escapes the next byte.
    Escaped,
    /// A quote in a quoted cell: its end, or the first of a pair.
    Closing,
    Closed,
}

struct QuoteScanner {
    syntax: Syntax,
    state: QuoteState,
    previous: u8,
    line: u64,
    opened_at: u64,
    /// Where the current row starts, and how many separators it has had.
    row_line: u64,
    separators: usize,
    /// The last quoted cell holds `\"`.
    has_backslash_quote: bool,
}

impl QuoteScanner {
    fn new(syntax: Syntax, line: u64) -> Self {
        Self {
            syntax,
            state: QuoteState::RowStart,
            previous: 0,
            line,
            opened_at: line,
            row_line: line,
            separators: 0,
            has_backslash_quote: false,
        }
    }

    fn is_in_quotes(&self) -> bool {
        matches!(self.state, QuoteState::Quoted | QuoteState::Escaped)
    }

    /// Ends every row with a line feed, drops the spaces that belong to separators, and returns the new length.
    /// `None` if a quoted cell goes on after its closing quote, or a row has too many cells.
    fn scan(&mut self, text: &mut [u8]) -> Option<usize> {
        let mut length = 0;
        let mut position = 0;
        while position < text.len() {
            if self.state == QuoteState::Plain && !self.syntax.is_spaced {
                let run = self.pass_plain_cells(&text[position..])?;
                text.copy_within(position..position + run, length);
                position += run;
                length += run;
            }
            let Some(mut byte) = text.get(position).copied() else {
                break;
            };
            position += 1;
            let previous = std::mem::replace(&mut self.previous, byte);
            self.state = match (self.state, byte) {
                (QuoteState::Quoted, b'"') => {
                    self.has_backslash_quote |= previous == b'\\';
                    QuoteState::Closing
                }
                (QuoteState::Quoted, b'\\') if self.syntax.escapes == Some(Escapes::Spark) => {
                    QuoteState::Escaped
                }
                (QuoteState::Quoted | QuoteState::Escaped, _) | (QuoteState::Closing, b'"') => {
                    QuoteState::Quoted
                }
                (_, b'\n') if previous == b'\r' => continue,
                (_, b'\r' | b'\n') => {
                    byte = b'\n';
                    self.row_line = self.line + 1;
                    self.separators = 0;
                    QuoteState::RowStart
                }
                _ if byte == self.syntax.delimiter => {
                    self.separators += 1;
                    if self.separators == MAX_CELLS {
                        return None;
                    }
                    QuoteState::CellStart
                }
                (QuoteState::CellStart, b' ') if self.syntax.is_spaced => continue,
                (QuoteState::RowStart | QuoteState::CellStart, b'"') if self.syntax.is_quoted => {
                    self.opened_at = self.line;
                    self.has_backslash_quote = false;
                    QuoteState::Quoted
                }
                (QuoteState::Closing | QuoteState::Closed, b' ') => QuoteState::Closed,
                (QuoteState::Closing | QuoteState::Closed, _) => return None,
                _ => QuoteState::Plain,
            };
            self.line += u64::from(byte == b'\n');
            text[length] = byte;
            length += 1;
        }
        Some(length)
    }

    /// Goes on to the next quote or line end in one step, for speed, and returns how far that is.
    /// `None` if the row has too many cells.
    fn pass_plain_cells(&mut self, text: &[u8]) -> Option<usize> {
        let run = &text[..memchr::memchr3(b'"', b'\r', b'\n', text).unwrap_or(text.len())];
        if let Some(&last) = run.last() {
            self.previous = last;
            self.separators += memchr::memchr_iter(self.syntax.delimiter, run).count();
            if last == self.syntax.delimiter {
                self.state = QuoteState::CellStart;
            }
        }
        (self.separators < MAX_CELLS).then_some(run.len())
    }
}

/// Whether quotes enclose the cells of a tab-separated text, or are plain text as those of raw JSON
/// are. `None` if no cell starts with one.
pub fn enclose_cells(head: &[u8]) -> Option<bool> {
    let mut lines: Vec<&[u8]> = head
        .split(|&byte| byte == b'\n')
        .filter(|line| !line.trim_ascii().is_empty())
        .collect();
    lines
        .iter()
        .flat_map(|line| line.split(|&byte| byte == b'\t'))
        .find(|cell| cell.starts_with(b"\""))?;
    // The last line of a long file is cut off by the end of the sample.
    if head.len() == SAMPLE_BYTES && lines.len() > 1 {
        lines.pop();
    }
    let tabs = |line: &[u8]| memchr::memchr_iter(b'\t', line).count();
    let syntax = Syntax {
        delimiter: b'\t',
        is_quoted: true,
        escapes: None,
        is_spaced: false,
    };
    let is_left_open = |line: &&[u8]| {
        let mut scanner = QuoteScanner::new(syntax, 1);
        scanner.scan(&mut line.to_vec()).is_some() && scanner.is_in_quotes()
    };
    // A cell that really spans lines leaves them short of tabs.
    let has_stray = tabs(lines[0]) > 0
        && lines.iter().all(|line| tabs(line) == tabs(lines[0]))
        && lines.iter().any(is_left_open);
    Some(
        !has_stray
            && QuoteScanner::new(syntax, 1)
                .scan(&mut head.to_vec())
                .is_some(),
    )
}

/// A table's text, which fails at the first fault of quoting.
pub struct CheckedText<'a> {
    text: Bytes<'a>,
    scanner: QuoteScanner,
    pub label: &'a str,
    /// A quote that opens in the last line may be left open, if that line has no end.
    waits_for_last_line: bool,
    /// How the row that was read last ends.
    pub row_end: RowEnd,
}

impl<'a> CheckedText<'a> {
    pub fn new(
        text: Bytes<'a>,
        syntax: Syntax,
        label: &'a str,
        first_line: u64,
        waits_for_last_line: bool,
    ) -> Self {
        Self {
            text,
            scanner: QuoteScanner::new(syntax, first_line),
            label,
            waits_for_last_line,
            row_end: RowEnd::LineEnd,
        }
    }

    /// The first line of the row that is being read.
    pub fn row_line(&self) -> u64 {
        self.scanner.row_line
    }

    fn fault(&self, cause: &str) -> io::Error {
        let error = if self.scanner.has_backslash_quote && self.scanner.syntax.escapes.is_none() {
            Error::from(InputQuestion::SparkEscapes)
        } else {
            Error::input(cause).hint("if quotes in this file are plain text, use --no-quoting")
        };
        io::Error::other(error.at(self.label, self.scanner.opened_at, None))
    }

    fn end_of_text(&mut self) -> io::Result<usize> {
        if self.scanner.is_in_quotes() {
            if !self.waits_for_last_line || self.scanner.opened_at != self.scanner.line {
                return Err(
                    self.fault("a quote in this row is never closed; the file looks cut off")
                );
            }
            self.row_end = RowEnd::OpenQuote;
        } else if self.scanner.state != QuoteState::RowStart {
            self.row_end = RowEnd::EndOfText;
        }
        Ok(0)
    }
}

impl Read for CheckedText<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.text.read(buffer)?;
            if length == 0 {
                return self.end_of_text();
            }
            match self.scanner.scan(&mut buffer[..length]) {
                Some(0) => {}
                Some(length) => return Ok(length),
                None if self.scanner.separators >= MAX_CELLS => {
                    let error = Error::input("this row has more cells than the limit of 1,000,000");
                    return Err(io::Error::other(error.at(
                        self.label,
                        self.row_line(),
                        None,
                    )));
                }
                None => {
                    return Err(self.fault(
                        "a quoted cell in this row does not end at its closing quote; a quote is missing, \
                        or one inside it is not doubled",
                    ));
                }
            }
        }
    }
}
