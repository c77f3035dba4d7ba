//! The backslash escapes of PostgreSQL's `COPY` text.

use super::row::TableRow;
use crate::input::columns::CellType;

/// Watches a tab-separated file, whose dialect nobody has named, for signs of escapes.
pub struct EscapeWatch {
    /// It has a backslash that `COPY` would not have written.
    is_ruled_out: bool,
}

impl EscapeWatch {
    pub fn new(sample: &[u8]) -> Self {
        let whole_lines = &sample[..memchr::memrchr2(b'\n', b'\r', sample).unwrap_or(sample.len())];
        Self {
            is_ruled_out: whole_lines
                .split(|byte| b"\t\r\n".contains(byte))
                .any(has_plain_backslash),
        }
    }

    /// A cell of this row that looks escaped.
    pub fn find_sign<'a>(&mut self, record: &'a csv::ByteRecord) -> Option<&'a [u8]> {
        memchr::memchr(b'\\', record.as_slice())?;
        self.is_ruled_out = self.is_ruled_out || record.iter().any(has_plain_backslash);
        record
            .iter()
            .find(|&cell| cell == b"\\N" || (!self.is_ruled_out && cell.contains(&b'\\')))
    }
}

fn has_plain_backslash(cell: &[u8]) -> bool {
    if cell == b"\\N" {
        return false;
    }
    // JSON has escapes of its own inside its strings, whose backslashes `COPY` would have doubled.
    let is_json = matches!(cell.first(), Some(b'{' | b'[' | b'"'));
    let mut is_in_string = false;
    let mut bytes = cell.iter();
    while let Some(&byte) = bytes.next() {
        is_in_string ^= is_json && byte == b'"';
        if byte != b'\\' {
            continue;
        }
        match bytes.next() {
            Some(b'\\') => {}
            Some(b'b' | b'f' | b'n' | b'r' | b't' | b'v') if !is_in_string => {}
            _ => return true,
        }
    }
    false
}

/// Adds the cells of a record with their escapes undone.
pub fn push_unescaped(record: &csv::ByteRecord, delimiter: u8, row: &mut TableRow) {
    let mut text = Vec::new();
    for cell in record {
        if cell == b"\\N" && text.is_empty() {
            row.push(b"null", CellType::Literal);
        } else if unescape(cell, &mut text) {
            // Null has a spelling of its own, so an empty cell is an empty string.
            row.push(
                &text,
                if text.is_empty() {
                    CellType::Text
                } else {
                    CellType::Untyped
                },
            );
            text.clear();
        } else {
            text.push(delimiter);
        }
    }
    if text.pop().is_some() {
        text.push(b'\\');
        row.push(&text, CellType::Untyped);
    }
}

/// Returns false if the cell ends in a backslash, which escapes the separator after it.
fn unescape(mut cell: &[u8], out: &mut Vec<u8>) -> bool {
    while let Some(backslash) = memchr::memchr(b'\\', cell) {
        out.extend_from_slice(&cell[..backslash]);
        cell = &cell[backslash + 1..];
        let (byte, length) = match cell {
            [] => return false,
            [b'b', ..] => (8, 1),
            [b'f', ..] => (12, 1),
            [b'n', ..] => (b'\n', 1),
            [b'r', ..] => (b'\r', 1),
            [b't', ..] => (b'\t', 1),
            [b'v', ..] => (11, 1),
            [b'0'..=b'7', ..] => leading_number(cell, 8, 3),
            [b'x', digit, ..] if digit.is_ascii_hexdigit() => {
                let (byte, digits) = leading_number(&cell[1..], 16, 2);
                (byte, 1 + digits)
            }
            [other, ..] => (*other, 1),
        };
        out.push(byte);
        cell = &cell[length..];
    }
    out.extend_from_slice(cell);
    true
}

/// The byte that the first digits spell, and how many they are.
fn leading_number(text: &[u8], radix: u32, most_digits: usize) -> (u8, usize) {
    let mut value = 0;
    let mut length = 0;
    for digit in text
        .iter()
        .take(most_digits)
        .map_while(|&byte| char::from(byte).to_digit(radix))
    {
        value = value * radix + digit;
        length += 1;
    }
    (value as u8, length)
}
