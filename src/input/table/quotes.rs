//! Checks the quoting of a table. The csv crate takes a stray quote in its stride, and would merge
//! rows or drop quotes without a word.

use std::io::{self, Read};

use crate::error::Error;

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
    pub fn accept(&mut self, text: &[u8]) -> bool {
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
            "a quoted cell in this row does not end at its closing quote; a quote is missing, or one inside it is not doubled"
        } else {
            return Ok(length);
        };
        Err(io::Error::other(Error::input(cause).at(self.label, quotes.opened_at, None)))
    }
}
