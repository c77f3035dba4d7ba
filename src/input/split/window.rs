//! A sliding view of a stream that knows its line and column.

use std::io::Read;

use crate::base::error::{Error, Result};
use crate::input::bytes::Bytes;
use crate::input::reading::Frame;
use crate::json::{
    Fault, MAX_DOCUMENT, SyntaxError, comment_length, position_after, skip_space, starts_comment,
};

const CHUNK: usize = 256 << 10;

pub struct Window<'a> {
    reader: Bytes<'a>,
    pub label: &'a str,
    buffer: Vec<u8>,
    start: usize,
    at_end: bool,
    pub line: u64,
    pub column: u64,
}

impl<'a> Window<'a> {
    pub fn new(reader: Bytes<'a>, label: &'a str) -> Self {
        Self {
            reader,
            label,
            buffer: Vec::new(),
            start: 0,
            at_end: false,
            line: 1,
            column: 1,
        }
    }

    /// The bytes read and not yet consumed.
    #[inline]
    pub fn text(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    /// The first `end` bytes in view, without the white space after them.
    #[inline]
    pub fn frame(&self, end: usize, fault: Option<Error>) -> Frame<'_> {
        Frame {
            text: self.text()[..end].trim_ascii_end(),
            line: self.line,
            column: Some(self.column),
            fault,
        }
    }

    /// Reads on. Returns false at the end of the stream.
    pub fn grow(&mut self) -> Result<bool> {
        if self.at_end {
            return Ok(false);
        }
        self.buffer.drain(..std::mem::take(&mut self.start));
        let held = self.buffer.len();
        if held > MAX_DOCUMENT + CHUNK {
            return Err(self.error(&SyntaxError::ahead(None, b"", Fault::TooLarge)));
        }
        // The first read is small, since most files of a large folder are.
        let wanted = if self.buffer.capacity() == 0 {
            CHUNK / 16
        } else {
            CHUNK
        };
        if self.buffer.capacity() < held + wanted {
            let room = (held / 2).min(MAX_DOCUMENT.saturating_sub(held)) + 2 * wanted;
            self.buffer.try_reserve_exact(room).map_err(|error| {
                let cause = "the document does not fit in memory (its limit is 1 GiB); if it wraps a list, \
                    --records PATH streams that";
                self.place(Error::input(cause)).caused_by(error)
            })?;
        }
        let read = self
            .reader
            .by_ref()
            .take(wanted as u64)
            .read_to_end(&mut self.buffer);
        let length = read.map_err(|error| Error::from(error).about(self.label))?;
        self.at_end = length < wanted;
        Ok(length > 0)
    }

    /// Reads until `length` bytes are in view, or the stream ends.
    pub fn fill(&mut self, length: usize) -> Result<()> {
        while self.text().len() < length && self.grow()? {}
        Ok(())
    }

    pub fn consume(&mut self, length: usize) {
        (self.line, self.column) = position_after(&self.text()[..length], self.line, self.column);
        self.start += length;
    }

    /// Consumes bytes known to be one whole line, its line feed included.
    pub fn consume_line(&mut self, length: usize) {
        (self.line, self.column) = (self.line + 1, 1);
        self.start += length;
    }

    /// Consumes white space and comments, and returns the next byte.
    #[inline]
    pub fn next_byte(&mut self) -> Result<Option<u8>> {
        loop {
            let blank = skip_space(self.text(), 0);
            if blank > 0 {
                self.consume(blank);
            }
            match self.text().first().copied() {
                Some(b'/') => match self.comment_end(0)? {
                    Some(end) => self.consume(end),
                    None => return Ok(Some(b'/')),
                },
                None if self.grow()? => {}
                byte => return Ok(byte),
            }
        }
    }

    /// Consumes white space and comments, and then `byte` if that is next. Returns whether it is.
    #[inline]
    pub fn take(&mut self, byte: u8) -> Result<bool> {
        let is_next = self.next_byte()? == Some(byte);
        if is_next {
            self.consume(1);
        }
        Ok(is_next)
    }

    /// Where the comment at `start` ends, if there is one and it does.
    #[cold]
    pub fn comment_end(&mut self, start: usize) -> Result<Option<usize>> {
        self.fill(start + 2)?;
        let mut searched = 0;
        while starts_comment(&self.text()[start..]) {
            if let Some(length) = comment_length(&self.text()[start..], searched) {
                return Ok(Some(start + length));
            }
            searched = self.text().len() - start;
            if !self.grow()? {
                return Ok((self.text()[start + 1] == b'/').then_some(start + searched));
            }
        }
        Ok(None)
    }

    /// The first position from `at` whose byte is not `skipped`, with that byte, consuming nothing.
    pub fn look_past(
        &mut self,
        mut at: usize,
        skipped: impl Fn(u8) -> bool,
    ) -> Result<(usize, Option<u8>)> {
        loop {
            match self.text().get(at).copied() {
                Some(byte) if skipped(byte) => at += 1,
                None if self.grow()? => {}
                byte => return Ok((at, byte)),
            }
        }
    }

    /// Where the line that holds `from` ends, unless that is more than `limit` bytes into the view.
    pub fn line_end(&mut self, mut from: usize, limit: usize) -> Result<Option<usize>> {
        loop {
            if let Some(offset) = memchr::memchr(b'\n', &self.text()[from..]) {
                return Ok(Some(from + offset).filter(|&end| end <= limit));
            }
            from = self.text().len();
            if from > limit {
                return Ok(None);
            }
            if !self.grow()? {
                return Ok(Some(from));
            }
        }
    }

    /// Places an error at the start of the view.
    pub fn place(&self, error: impl Into<Error>) -> Error {
        error.into().at(self.label, self.line, Some(self.column))
    }

    /// Places a syntax error whose offset counts from the start of the view.
    pub fn error(&self, error: &SyntaxError) -> Error {
        let (line, column) = position_after(&self.text()[..error.offset], self.line, self.column);
        Error::input(error.to_string())
            .at(self.label, line, Some(column))
            .caused_by(error.clone())
    }
}
