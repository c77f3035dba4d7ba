//! Checks the quoting of a table. The csv crate takes a stray quote in its stride, and would merge
//! rows or drop quotes without a word.

use std::io::{self, Read};

use crate::error::Error;

/// How much of a file's start tells its separator and its quoting.
pub const SAMPLE_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    CellStart,
    Plain,
    Quoted,
    /// A quote in a quoted cell: its end, or the first of a pair.
    Closing,
    Closed,
}

pub struct Quotes {
    delimiter: u8,
    state: State,
    line: u64,
    opened_at: u64,
}

impl Quotes {
    pub fn new(delimiter: u8, first_line: u64) -> Self {
        Self { delimiter, state: State::CellStart, line: first_line, opened_at: first_line }
    }

    /// Returns false if a quoted cell goes on after its closing quote.
    fn accept(&mut self, text: &[u8]) -> bool {
        text.iter().all(|&byte| {
            self.line += u64::from(byte == b'\n');
            self.state = match (self.state, byte) {
                (State::Quoted, b'"') => State::Closing,
                (State::Quoted, _) | (State::Closing, b'"') => State::Quoted,
                (_, b'\r' | b'\n') => State::CellStart,
                _ if byte == self.delimiter => State::CellStart,
                (State::CellStart, b'"') => {
                    self.opened_at = self.line;
                    State::Quoted
                }
                (State::Closing | State::Closed, b' ') => State::Closed,
                (State::Closing | State::Closed, _) => return false,
                _ => State::Plain,
            };
            true
        })
    }
}

/// Whether quotes enclose the cells of a tab-separated text, or are plain text as those of raw JSON
/// are. `None` if no cell starts with one.
pub fn enclose_cells(head: &[u8]) -> Option<bool> {
    let mut lines: Vec<&[u8]> =
        head.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty()).collect();
    lines.iter().flat_map(|line| line.split(|&byte| byte == b'\t')).find(|cell| cell.starts_with(b"\""))?;
    // The last line of a long file is cut off by the end of the sample.
    if head.len() == SAMPLE_BYTES && lines.len() > 1 {
        lines.pop();
    }
    let tabs = |line: &[u8]| memchr::memchr_iter(b'\t', line).count();
    let is_left_open = |line: &&[u8]| {
        let mut quotes = Quotes::new(b'\t', 1);
        quotes.accept(line) && quotes.state == State::Quoted
    };
    // A cell that really spans lines leaves them short of tabs.
    let has_stray =
        tabs(lines[0]) > 0 && lines.iter().all(|line| tabs(line) == tabs(lines[0])) && lines.iter().any(is_left_open);
    Some(!has_stray && Quotes::new(b'\t', 1).accept(head))
}

/// Fails at the first fault of quoting. With no `quotes`, they are plain text and anything goes.
pub struct Checked<'a, R> {
    pub text: R,
    pub quotes: Option<Quotes>,
    pub label: &'a str,
}

impl<R: Read> Read for Checked<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.text.read(buffer)?;
        let Some(quotes) = &mut self.quotes else { return Ok(length) };
        let cause = if length == 0 && quotes.state == State::Quoted {
            "a quote in this row is never closed; the file looks cut off"
        } else if !quotes.accept(&buffer[..length]) {
            "a quoted cell in this row does not end at its closing quote; a quote is missing, \
                or one inside it is not doubled"
        } else {
            return Ok(length);
        };
        Err(io::Error::other(
            Error::input(cause)
                .at(self.label, quotes.opened_at, None)
                .hint("if quotes in this file are plain text, use --no-quoting"),
        ))
    }
}
