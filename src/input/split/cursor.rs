//! Steps through JSON text, and passes values on.

use super::scan::{self, ValueExtent};
use super::window::Window;
use crate::base::error::{Error, Result};
use crate::input::reading::{ReadSummary, Sink};
use crate::json::{Fault, MAX_DEPTH, SyntaxError, Tree};

/// Each method is about the value at the start of the window.
pub struct Cursor<'a, 's> {
    pub window: Window<'a>,
    pub sink: &'a mut Sink<'s>,
    pub summary: &'a mut ReadSummary,
    pub skip_bad: bool,
    pub tree: Tree,
    depth: usize,
}

impl<'a, 's> Cursor<'a, 's> {
    pub fn new(
        window: Window<'a>,
        skip_bad: bool,
        summary: &'a mut ReadSummary,
        sink: &'a mut Sink<'s>,
    ) -> Self {
        Self {
            window,
            sink,
            summary,
            skip_bad,
            tree: Tree::default(),
            depth: 0,
        }
    }

    pub fn emit(&mut self, end: usize, fault: Option<Error>) -> Result<()> {
        (self.sink)(self.window.frame(end, fault))?;
        self.window.consume(end);
        Ok(())
    }

    pub fn leave_last_line(&mut self) {
        let Window { label, line, .. } = self.window;
        self.summary.leave_last_line(label, line);
    }

    pub fn value_end(&mut self) -> Result<usize> {
        // Only a load that would go on has a use for the end of a value that is too deep.
        let max_depth = if self.skip_bad { usize::MAX } else { MAX_DEPTH };
        match scan::extent(&mut self.window, 0, max_depth, usize::MAX)? {
            ValueExtent::Whole(end) => Ok(end),
            _ => Err(self.broken()),
        }
    }

    /// The parser's account of the broken value at the start of the window.
    pub fn broken(&mut self) -> Error {
        match self.tree.parse_document(self.window.text()) {
            Err(error) => self.window.error(&error),
            Ok(()) => self.unexpected(None, Fault::ExpectedValue),
        }
    }

    pub fn validate(&mut self, end: usize) -> Result<()> {
        self.tree
            .parse_document(&self.window.text()[..end])
            .map_err(|error| self.window.error(&error))
    }

    pub fn unexpected(&mut self, previous: Option<u8>, fault: Fault) -> Error {
        match self.window.fill(64) {
            Ok(()) => self
                .window
                .error(&SyntaxError::ahead(previous, self.window.text(), fault)),
            Err(error) => error,
        }
    }

    /// Calls `each` with the window at every element of an array, or every member of an object.
    pub fn each_item(
        &mut self,
        closer: u8,
        mut each: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.depth == MAX_DEPTH {
            return Err(self.unexpected(None, Fault::TooDeep));
        }
        let mut previous = self.window.text()[0];
        self.window.consume(1);
        self.depth += 1;
        while !self.window.take(closer)? {
            self.require_value(previous)?;
            each(self)?;
            if !self.window.take(b',')? && self.window.next_byte()? != Some(closer) {
                return Err(self.unexpected(Some(b'"'), Fault::ExpectedCommaOr(closer.into())));
            }
            previous = b',';
        }
        self.depth -= 1;
        Ok(())
    }

    pub fn require_value(&mut self, previous: u8) -> Result<()> {
        match self.window.next_byte()? {
            None | Some(b',' | b']' | b'}' | b'/' | b'#') => {
                Err(self.unexpected(Some(previous), Fault::ExpectedValue))
            }
            Some(_) => Ok(()),
        }
    }
}
