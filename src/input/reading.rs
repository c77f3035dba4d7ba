//! What goes into the reading of a source, and what comes out.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use super::columns::{ColumnKinds, FileNumbers, UnclearNumbers};
use super::note::InputNote;
use super::options::ReadOptions;
use crate::base::advice::shell_words;
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::json::{Tree, position_after};
use crate::rules::{Path, Rules};

/// The text of a document, not yet parsed.
pub struct Frame<'a> {
    pub text: &'a [u8],
    pub line: u64,
    /// `None` where the text was composed here, so that offsets in it mean nothing to the user.
    pub column: Option<u64>,
    /// Set if the reader already knows that the document is bad.
    pub fault: Option<Error>,
}

pub type Sink<'a> = dyn FnMut(Frame) -> Result<()> + 'a;

impl<'a> Frame<'a> {
    /// A frame whose text is not in the source as it stands.
    pub(super) fn composed(text: &'a [u8], line: u64, fault: Option<Error>) -> Self {
        Self {
            text,
            line,
            column: None,
            fault,
        }
    }

    /// Parses each of the frame's values into `tree`, and calls `each` with that and a frame of the value alone.
    ///
    /// Returns false for a bad frame. That goes to the sink as it is, so that its error has its true place.
    pub fn each_value(
        self,
        tree: &mut Tree,
        sink: &mut Sink,
        each: &mut impl FnMut(&Tree, Frame, &mut Sink) -> Result<()>,
    ) -> Result<bool> {
        if self.fault.is_some() {
            return sink(self).map(|()| false);
        }
        if tree.parse_document(self.text).is_ok() {
            return each(tree, self, sink).map(|()| true);
        }
        let Ok(values) = tree.split_sequence(self.text) else {
            return sink(self).map(|()| false);
        };
        let mut place = (self.line, self.column.unwrap_or(1));
        let mut previous = 0;
        for value in values {
            place = position_after(&self.text[previous..value.start], place.0, place.1);
            previous = value.start;
            let single = Frame {
                text: &self.text[value],
                line: place.0,
                column: self.column.map(|_| place.1),
                fault: None,
            };
            single.each_value(tree, sink, each)?;
        }
        Ok(true)
    }
}

/// Gives `each` the frames of `read` until it breaks, and returns what it broke with. The rest is not read.
pub fn read_until<T, B>(
    read: impl FnOnce(&mut Sink) -> Result<T>,
    mut each: impl FnMut(Frame) -> ControlFlow<B>,
) -> Result<Option<B>> {
    let mut found = None;
    let outcome = read(&mut |frame| {
        found = each(frame).break_value();
        // Readers stop only for a sink that fails. This failure goes no further than here.
        match found {
            Some(_) => Err(Error::internal("a frame came after the last one wanted")),
            None => Ok(()),
        }
    });
    match found {
        Some(_) => Ok(found),
        None => outcome.map(|_| None),
    }
}

/// How a text ends whose syntax would not show that it is cut off: rows, or one JSON value after another.
#[derive(Clone, Copy, Debug, Default)]
pub struct TextEnd {
    /// In bytes.
    pub length: u64,
    pub has_line_end: bool,
    pub is_of_table: bool,
}

/// What reading a source found, besides its documents.
#[derive(Clone, Debug, Default)]
pub struct ReadSummary {
    /// It holds nothing but white space, or a line that is not the header of the table.
    pub is_blank: bool,
    /// The splitter sets it where a text has such an end, and the source fills it in.
    pub end: Option<TextEnd>,
    pub records_matched: bool,
    /// The first line where the `records` rule matched something other than an array.
    pub single_record: Option<u64>,
    /// The first line with a value in which the `records` rule found no list, and the number of such values.
    pub without_records: Option<(u64, u64)>,
    /// Whether quotes enclose the cells of a tab-separated file, if any cell starts with one.
    pub quoted: Option<bool>,
    /// Paths met while the `records` rule had not matched.
    pub paths_seen: Vec<Path>,
    /// What the `records` rule has passed over, if `--tidy` chose the rules.
    pub left_out: Vec<Path>,
    /// The rules that make documents, each as its flag, with how many values did not fit it.
    pub unfit: Vec<(String, u64)>,
    /// The column of a table's last cell, if no line end follows that.
    pub open_column: Option<String>,
    pub unclear_numbers: Vec<UnclearNumbers>,
    pub numbers: FileNumbers,
    /// The key that a Singer tap has declared for each stream.
    pub stream_keys: BTreeMap<String, Vec<Path>>,
    pub notes: Vec<InputNote>,
}

impl ReadSummary {
    /// Notes that `count` values did not fit the rule with this flag.
    pub(super) fn with_unfit(mut self, flag: Vec<String>, count: u64) -> Self {
        if count > 0 {
            self.unfit.push((shell_words(&flag), count));
        }
        self
    }

    /// Notes that a half-written last line is left for a later load.
    pub(super) fn leave_last_line(&mut self, label: &str, line: u64) {
        let source = label.to_owned();
        self.notes.push(InputNote::LastLineWaits { source, line });
    }
}

/// What reading needs besides the source.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub options: &'a ReadOptions,
    pub rules: &'a Rules,
    pub column_kinds: &'a ColumnKinds,
    pub monitor: &'a Monitor,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_break_is_no_failure_and_leaves_the_rest_unread() {
        let until_line = |last: u64| {
            let read = |sink: &mut Sink| {
                for line in 1..=3 {
                    sink(Frame {
                        text: b"{}",
                        line,
                        column: None,
                        fault: None,
                    })?;
                }
                Err::<(), _>(Error::input("cut off"))
            };
            read_until(read, |frame| match frame.line {
                line if line >= last => ControlFlow::Break(line),
                _ => ControlFlow::Continue(()),
            })
        };
        assert_eq!(until_line(2).unwrap(), Some(2));
        assert_eq!(until_line(4).unwrap_err().message(), "cut off");
    }
}
