//! JSON Lines: a line is good or bad as a whole, and a bad one leaves its neighbours alone.

use super::cursor::Cursor;
use super::scan::{self, ValueExtent};
use super::window::Window;
use crate::base::error::{Error, Result};
use crate::json::{MAX_DEPTH, is_space, skip_space};

/// A line longer than this is not held whole just to see how it ends.
const LONG_LINE: usize = 4 << 20;

/// How much of a text shows what it is.
pub const SAMPLE: usize = 128 << 10;

/// Whether the file is JSON Lines, by its name or by its first lines.
pub fn is_json_lines(window: &mut Window, named_as_lines: bool) -> Result<bool> {
    window.fill(SAMPLE)?;
    let head = &window.text()[..window.text().len().min(SAMPLE)];
    let lines: Vec<&[u8]> = head
        .split(|&byte| byte == b'\n')
        .map(<[u8]>::trim_ascii_end)
        .filter(|line| !line.is_empty() && !line.starts_with(b"//"))
        .take(50)
        .collect();
    if matches!(lines.first(), Some(&(b"{" | b"["))) {
        return Ok(false);
    }
    let objects = lines
        .iter()
        .filter(|line| line.starts_with(b"{") && line.ends_with(b"}"))
        .count();
    Ok(named_as_lines || objects * 2 >= lines.len())
}

/// Emits the line at the start of the window, or the lines of one value that spans several.
pub fn emit_line(cursor: &mut Cursor) -> Result<()> {
    if let Some(end) = cursor.window.line_end(0, LONG_LINE)? {
        let next = cursor.window.look_past(end, is_space)?.1;
        let frame = cursor.window.frame(end, None);
        // No value holds `}`, a line break and `{`, so this needs no look at the rest of the line.
        if frame.text.ends_with(b"}") && next == Some(b'{') {
            (cursor.sink)(frame)?;
            cursor.window.consume_line(end + 1);
            return Ok(());
        }
    }
    let end = match values_end(cursor, usize::MAX)? {
        ValueExtent::Whole(end) => end,
        _ => bad_line_end(cursor)?,
    };
    cursor.emit(end, None)
}

/// Where the values that start on this line end.
fn values_end(cursor: &mut Cursor, max_length: usize) -> Result<ValueExtent> {
    let mut start = 0;
    loop {
        let extent = scan::extent(&mut cursor.window, start, MAX_DEPTH, max_length)?;
        let ValueExtent::Whole(end) = extent else {
            return Ok(extent);
        };
        let (next_start, next) = cursor
            .window
            .look_past(end, |byte| byte != b'\n' && is_space(byte))?;
        if matches!(next, None | Some(b'\n'))
            || (end > LONG_LINE && matches!(next, Some(b'{' | b'[' | 0)))
        {
            return Ok(extent);
        }
        // After prose, such as `GET /* 200`, a slash starts no comment that could take the next lines with it.
        if next == Some(b'/')
            && cursor
                .tree
                .check_sequence(&cursor.window.text()[..end])
                .is_ok()
            && cursor.window.comment_end(next_start)?.is_some()
        {
            return Ok(extent);
        }
        start = next_start;
    }
}

/// The end of a broken line, with the indented lines that it opens.
fn bad_line_end(cursor: &mut Cursor) -> Result<usize> {
    let limit = if cursor.skip_bad {
        usize::MAX
    } else {
        LONG_LINE
    };
    let Some(mut end) = cursor.window.line_end(0, limit)? else {
        return Err(cursor.broken());
    };
    if matches!(
        cursor.window.text()[..end].trim_ascii_end().last(),
        Some(b'{' | b'[')
    ) {
        while matches!(
            cursor.window.look_past(end + 1, |_| false)?.1,
            Some(b' ' | b'\t' | b'}' | b']')
        ) {
            end = cursor
                .window
                .line_end(end + 1, usize::MAX)?
                .unwrap_or(end + 1);
        }
    }
    Ok(end)
}

/// The end and the fault of the line at the start of the window, if it is bad.
pub fn bad_line(cursor: &mut Cursor) -> Result<Option<(usize, Error)>> {
    let end = match values_end(cursor, 16 * LONG_LINE)? {
        ValueExtent::Whole(end) => end,
        ValueExtent::Broken => bad_line_end(cursor)?,
        ValueExtent::Long => return Ok(None),
    };
    let text = cursor.window.text()[..end].trim_ascii_end();
    Ok(cursor
        .tree
        .check_sequence(text)
        .err()
        .map(|error| (end, cursor.window.error(&error))))
}

/// Whether a file that starts with `[` has a stray line, such as `[INFO] start`, before its objects.
pub fn opens_with_bad_line(cursor: &mut Cursor) -> Result<bool> {
    let Some((end, _)) = bad_line(cursor)? else {
        return Ok(false);
    };
    let (text, next_line) = (cursor.window.text(), skip_space(cursor.window.text(), end));
    let is_one_line = memchr::memchr(b'\n', &text[..end]).is_none();
    // In an array that is spread over lines, a comma follows the first line's element and the next line's.
    let next_is_whole = text[next_line..]
        .split(|&byte| byte == b'\n')
        .next()
        .is_some_and(|line| line.trim_ascii_end().ends_with(b"}"));
    let could_be_array = text[..end].trim_ascii_end().ends_with(b",") && !next_is_whole;
    Ok(is_one_line && !could_be_array && text.get(next_line) == Some(&b'{'))
}

/// Whether the line at the start of the window is the last, has no line end, and is no good document.
pub fn is_half_written(cursor: &mut Cursor) -> Result<bool> {
    let end = cursor.window.line_end(0, 16 * LONG_LINE)?;
    let text = cursor.window.text();
    Ok(end == Some(text.len()) && cursor.tree.check_sequence(text.trim_ascii_end()).is_err())
}
