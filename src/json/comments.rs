//! Comments and trailing commas, which documents may have and strict JSON may not.
//!
//! A document is searched for them only after a strict parse has failed, so they cost plain JSON nothing.

use memchr::{memchr2, memmem};

use super::space::is_space;
use super::string::plain_run_end;

pub fn starts_comment(text: &[u8]) -> bool {
    matches!(text, [b'/', b'/' | b'*', ..])
}

/// The length of the comment that `text` starts with, if its end is there. A line's end is no part of it.
///
/// The first `searched` bytes are known not to hold the end.
pub fn comment_length(text: &[u8], searched: usize) -> Option<usize> {
    let from = searched.saturating_sub(1).max(2);
    if text[1] == b'/' {
        Some(from + memchr2(b'\n', b'\r', &text[from..])?)
    } else {
        Some(from + memmem::find(&text[from..], b"*/")? + 2)
    }
}

/// The text with spaces for its comments and trailing commas, if it has any. Every other byte keeps its offset.
#[cold]
pub(super) fn blanked(text: &[u8]) -> Option<Vec<u8>> {
    let mut clean = None;
    let mut blank = |start: usize, length: usize| {
        clean.get_or_insert_with(|| text.to_vec())[start..start + length].fill(b' ');
    };
    // The last byte that counts, and its place if it is a comma after a value.
    let mut previous = b',';
    let mut comma = None;
    let mut at = 0;
    while let Some(&byte) = text.get(at) {
        let rest = &text[at..];
        if starts_comment(rest) {
            let length = match comment_length(rest, 0) {
                Some(length) => length,
                None if rest[1] == b'/' => rest.len(),
                None => break,
            };
            blank(at, length);
            at += length;
            continue;
        }
        if let (b']' | b'}', Some(comma)) = (byte, comma) {
            blank(comma, 1);
        }
        if !is_space(byte) {
            comma = (byte == b',' && !b"[{,:".contains(&previous)).then_some(at);
            previous = byte;
        }
        at = if byte == b'"' {
            string_end(text, at + 1)
        } else {
            at + 1
        };
    }
    clean
}

/// A string that is broken ends where the parser will stop.
fn string_end(text: &[u8], mut at: usize) -> usize {
    loop {
        at = plain_run_end(text, at);
        if text.get(at) != Some(&b'\\') {
            return at + 1;
        }
        at += 2;
    }
}
