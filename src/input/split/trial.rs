//! A stream is copied before it is read, so what has come of it is tried now and then, in case it is bad and endless.

use std::cell::Cell;
use std::io::{self, Read};

use super::prefixed::opens_as_json;
use crate::base::error::{Error, ErrorKind, Result};
use crate::input::bytes::{Bytes, Spooled};
use crate::input::reading::{Frame, ReadSummary, Reading, Sink};
use crate::json::{MAX_DOCUMENT, Tree};

/// The size of the copy at the first trial. A later one then falls just past the limit of a document or a row.
pub const FIRST_TRIAL: u64 = 17 << 16;

/// A longer value may be a wrapper, which a `records` rule reads without holding it.
const LONGEST_VALUE: usize = 16 << 20;

/// One document in so many is parsed. It is a prime, so that no short cycle of lines hides a bad one.
const SAMPLE_STEP: u64 = 61;

/// A trial knows no column names, and so may misjudge the first rows of a table.
const BAD_ROWS: u64 = 1000;

/// The trials are so far apart that together they cost little. That of a table costs as much as a pass.
pub fn next_trial(size: u64, is_table: bool) -> u64 {
    let is_sparse = is_table && size < MAX_DOCUMENT as u64;
    size * if is_sparse { 32 } else { 4 }
}

/// What makes the start of a stream fail, whatever may follow it.
pub fn find_fault(
    start: &Spooled,
    is_table: bool,
    reading: &Reading,
    read: impl FnOnce(Bytes, &mut Sink) -> Result<ReadSummary>,
) -> Option<Error> {
    let since_frame = Cell::new(0);
    let text = Unfinished {
        inner: start.reader(),
        reading,
        is_table,
        since_frame: &since_frame,
        has_brackets: false,
    };
    let mut tree = Tree::default();
    let mut frames = 0;
    let mut bad_rows = 0;
    let outcome = read(Box::new(text), &mut |Frame { text, fault, .. }| {
        since_frame.set(0);
        frames += 1;
        bad_rows = if fault.is_some() { bad_rows + 1 } else { 0 };
        match fault {
            _ if reading.options.skip_bad => Ok(()),
            Some(fault) if !is_table || bad_rows == BAD_ROWS => Err(fault),
            None if !is_table && frames % SAMPLE_STEP == 1 => tree
                .check_sequence(text)
                .map_err(|error| Error::input(error.to_string())),
            _ => Ok(()),
        }
    });
    let error = outcome.err()?;
    match error.kind() {
        ErrorKind::Input => Some(error),
        _ if is_table => None,
        ErrorKind::Decision => Some(error),
        _ if frames == 0 => fault_in_wrapper(start, reading),
        _ => None,
    }
}

/// Splitting looks only at the brackets of an object, and so finds nothing wrong with one that never closes.
fn fault_in_wrapper(start: &Spooled, reading: &Reading) -> Option<Error> {
    let options = reading.options;
    if options.skip_bad || options.encoding.is_some() || start.size() > 2 * LONGEST_VALUE as u64 {
        return None;
    }
    let mut text = Vec::new();
    start.reader().read_to_end(&mut text).ok()?;
    let error = Tree::default().parse_document(&text).err()?;
    // The end of the copy may cut a character, an escape or a number.
    let is_before_end = !error.is_cut_off() && error.offset < text.len() / 2;
    let is_object = text.starts_with(b"{") && opens_as_json(&text);
    (is_object && is_before_end && !error.is_past_value()).then(|| Error::input(error.to_string()))
}

/// Fails where the copy ends, so that the end is not taken for a fault.
struct Unfinished<'a, R> {
    inner: R,
    reading: &'a Reading<'a>,
    is_table: bool,
    since_frame: &'a Cell<usize>,
    has_brackets: bool,
}

impl<R: Read> Read for Unfinished<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reading.monitor.check().map_err(io::Error::other)?;
        let length = self.inner.read(buffer)?;
        self.since_frame.set(self.since_frame.get() + length);
        self.has_brackets =
            self.has_brackets || memchr::memchr2(b'{', b'[', &buffer[..length]).is_some();
        let may_be_wrapper =
            !self.is_table && self.has_brackets && self.since_frame.get() > LONGEST_VALUE;
        if (length == 0 && !buffer.is_empty()) || may_be_wrapper {
            let unfinished = Error::new(ErrorKind::Io, "the rest of the stream is yet to come");
            return Err(io::Error::other(unfinished));
        }
        Ok(length)
    }
}
