//! Splits JSON text into documents without holding more than one of them.

use super::bytes::Bytes;
use super::scan::{self, Extent};
use super::window::Window;
use super::{Frame, Outcome, Reading, Sink, lines};
use crate::error::{Error, InputQuestion, Result};
use crate::json::{Fault, MAX_DEPTH, SyntaxError, Tree, is_space};
use crate::rules::{Arrays, Matcher, Path};

pub struct Splitter<'a, 's> {
    pub(super) window: Window<'a>,
    pub(super) sink: &'a mut Sink<'s>,
    pub(super) records: Option<(&'a Path, Matcher<()>)>,
    pub(super) skip_bad: bool,
    /// The keys from the top-level value to the place being read.
    pub(super) keys: Vec<Vec<u8>>,
    pub(super) depth: usize,
    /// Whether the top-level value has had its list of records.
    pub(super) has_list: bool,
    /// How many arrays lie on the way to the place being read.
    pub(super) arrays_passed: usize,
    /// The last line that was found good as a whole.
    pub(super) checked_line: u64,
    pub(super) tree: Tree,
    pub(super) outcome: Outcome,
}

/// Passes on a document that was composed in memory, or its records.
pub fn composed(
    text: &[u8],
    line: u64,
    label: &str,
    reading: &Reading,
    outcome: &mut Outcome,
    sink: &mut Sink,
) -> Result<()> {
    if reading.rules.records.is_none() {
        return sink(Frame { text, line, column: None, fault: None });
    }
    let mut placed = |frame: Frame| sink(Frame { line, column: None, ..frame });
    let mut splitter = Splitter::new(Box::new(text), label, reading, &mut placed);
    splitter.outcome = std::mem::take(outcome);
    splitter.window.line = line;
    splitter.window.next_byte()?;
    splitter.document()?;
    *outcome = splitter.outcome;
    Ok(())
}

impl<'a, 's> Splitter<'a, 's> {
    pub fn new(text: Bytes<'a>, label: &'a str, reading: &Reading<'a>, sink: &'a mut Sink<'s>) -> Self {
        Self {
            window: Window::new(text, label),
            sink,
            records: reading.rules.records.as_ref().map(|path| (path, Matcher::new([(path.clone(), ())]))),
            skip_bad: reading.options.skip_bad,
            keys: Vec::new(),
            depth: 0,
            has_list: false,
            arrays_passed: 0,
            checked_line: 0,
            tree: Tree::default(),
            outcome: Outcome::default(),
        }
    }

    pub fn run(mut self, arrays: Option<Arrays>, named_as_lines: bool) -> Result<Outcome> {
        let Some(first) = self.window.next_byte()? else {
            return Ok(Outcome { is_blank: true, ..self.outcome });
        };
        let is_lines = lines::is_json_lines(&mut self.window, named_as_lines)?;
        match first {
            b'<' => return Err(self.unexpected(None, Fault::ExpectedValue)),
            _ if !is_lines && self.looks_like_table() => {
                let error = self
                    .tree
                    .check_sequence(self.window.text())
                    .map_or_else(|error| self.window.error(&error), |()| Error::input("this is not JSON"));
                return Err(error.hint("this looks like a table; --input-format csv or --input-format tsv reads one"));
            }
            b'[' if arrays.is_none() && !(is_lines && self.skip_bad && self.opens_with_bad_line()?) => {
                self.sole_array()?
            }
            _ => {}
        }
        while let Some(first) = self.window.next_byte()? {
            let is_page = first == b'[' && arrays == Some(Arrays::Pages);
            if is_lines && !is_page && self.records.is_none() {
                self.line()?;
            } else if is_lines && self.skip_bad && self.reject_if_bad_line()? {
                continue;
            } else if is_page {
                self.elements(Self::document)?;
            } else {
                self.require_next_start()?;
                self.document()?;
            }
        }
        Ok(self.outcome)
    }

    fn looks_like_table(&mut self) -> bool {
        let first_line = self.window.text().split(|&byte| byte == b'\n').next().unwrap_or_default();
        (first_line[0].is_ascii_alphanumeric() || first_line[0] == b'"')
            && first_line.iter().any(|byte| b",;\t".contains(byte))
            && !first_line.contains(&b'{')
            && first_line.len() < self.window.text().len()
            && self.tree.check_sequence(first_line).is_err()
    }

    fn sole_array(&mut self) -> Result<()> {
        self.elements(Self::document)?;
        let Some(next) = self.window.next_byte()? else { return Ok(()) };
        if !matches!(next, b'[' | b'{') && self.value_end().and_then(|end| self.validate(end)).is_err() {
            return Err(self.unexpected(Some(b']'), Fault::Trailing));
        }
        Err(Error::from(InputQuestion::ArraysUnclear).at(self.window.label, self.window.line, Some(self.window.column)))
    }

    /// Outside JSON Lines, a bad value may be skipped only if it is plain where the next one starts.
    fn require_next_start(&mut self) -> Result<()> {
        if !self.skip_bad || self.records.is_some() {
            return Ok(());
        }
        let end = self.value_end()?;
        let next = self.window.look_past(end, is_space)?.1;
        if self.window.text()[0] == b'{' && matches!(next, Some(b'{') | None) { Ok(()) } else { self.validate(end) }
    }

    /// Reads the value at the start of the window as a document, or as the holder of records.
    pub(super) fn document(&mut self) -> Result<()> {
        match &self.records {
            Some((_, matcher)) => self.records_of_value(&matcher.start()),
            None => self.emit_value(),
        }
    }

    pub(super) fn emit_value(&mut self) -> Result<()> {
        let end = self.value_end()?;
        self.emit(end, None)
    }

    pub(super) fn emit(&mut self, end: usize, fault: Option<Error>) -> Result<()> {
        let Window { line, column, .. } = self.window;
        (self.sink)(Frame { text: self.window.text()[..end].trim_ascii_end(), line, column: Some(column), fault })?;
        self.window.consume(end);
        Ok(())
    }

    pub(super) fn value_end(&mut self) -> Result<usize> {
        // Only a load that would go on has a use for the end of a value that is too deep.
        let max_depth = if self.skip_bad { usize::MAX } else { MAX_DEPTH };
        match scan::extent(&mut self.window, 0, max_depth, usize::MAX)? {
            Extent::Whole(end) => Ok(end),
            _ => Err(self.broken()),
        }
    }

    /// The parser's account of the broken value at the start of the window.
    pub(super) fn broken(&mut self) -> Error {
        match self.tree.parse(self.window.text()) {
            Err(error) => self.window.error(&error),
            Ok(()) => self.unexpected(None, Fault::ExpectedValue),
        }
    }

    pub(super) fn validate(&mut self, end: usize) -> Result<()> {
        self.tree.parse(&self.window.text()[..end]).map_err(|error| self.window.error(&error))
    }

    pub(super) fn unexpected(&mut self, previous: Option<u8>, fault: Fault) -> Error {
        match self.window.fill(32) {
            Ok(()) => self.window.error(&SyntaxError::ahead(previous, self.window.text(), fault)),
            Err(error) => error,
        }
    }

    /// Calls `each` with the window at every element of the array that it starts with.
    pub(super) fn elements(&mut self, each: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.items(b']', each)
    }

    /// Steps through an array or an object, checking the punctuation between its items.
    pub(super) fn items(&mut self, closer: u8, mut each: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.depth == MAX_DEPTH {
            return Err(self.unexpected(None, Fault::TooDeep));
        }
        self.depth += 1;
        let mut previous = self.window.text()[0];
        self.window.consume(1);
        if self.window.next_byte()? != Some(closer) {
            loop {
                self.require_value(previous)?;
                each(self)?;
                match self.window.next_byte()? {
                    Some(b',') => self.window.consume(1),
                    Some(byte) if byte == closer => break,
                    _ => return Err(self.unexpected(Some(b'"'), Fault::ExpectedCommaOr(closer.into()))),
                }
                previous = b',';
            }
        }
        self.window.consume(1);
        self.depth -= 1;
        Ok(())
    }

    pub(super) fn require_value(&mut self, previous: u8) -> Result<()> {
        match self.window.next_byte()? {
            None | Some(b',' | b']' | b'}' | b'/' | b'#') => Err(self.unexpected(Some(previous), Fault::ExpectedValue)),
            Some(_) => Ok(()),
        }
    }
}
