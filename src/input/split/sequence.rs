//! RFC 7464 sequences, in which a record separator stands before each value.

use super::cursor::Cursor;
use crate::base::error::{Error, Result};

pub const RECORD_SEPARATOR: u8 = 0x1E;

/// Steps over separators, and returns the first byte of the next value.
pub fn next_value(cursor: &mut Cursor) -> Result<Option<u8>> {
    while cursor.window.take(RECORD_SEPARATOR)? {}
    cursor.window.next_byte()
}

/// Passes on the text up to the next separator if it is bad or `is_document`, and returns whether it has.
pub fn emit_element(cursor: &mut Cursor, is_document: bool, waits: bool) -> Result<bool> {
    if !is_document && !cursor.skip_bad && !waits {
        return Ok(false);
    }
    let (end, next) = cursor
        .window
        .look_past(0, |byte| byte != RECORD_SEPARATOR)?;
    let text = &cursor.window.text()[..end];
    let is_last = next.is_none() && !text.ends_with(b"\n");
    let mut fault = None;
    if matches!(text[0], b'-' | b'0'..=b'9') && text[end - 1].is_ascii_digit() {
        let cause = "this number has no line end after it, so it looks cut off";
        fault = Some(cursor.window.place(Error::input(cause)));
    } else if !is_document || (waits && is_last) {
        let checked = cursor.tree.check_sequence(text.trim_ascii_end());
        fault = checked.err().map(|error| cursor.window.error(&error));
    }
    if fault.is_some() && waits && is_last {
        cursor.leave_last_line();
        cursor.window.consume(end);
    } else if fault.is_some() || is_document {
        cursor.emit(end, fault)?;
    } else {
        return Ok(false);
    }
    Ok(true)
}
