//! Text as a cell of a CSV file, which a spreadsheet must not run.

use crate::json::number;

pub fn csv_header(columns: &[String]) -> Vec<u8> {
    let mut line = Vec::new();
    for name in columns {
        write_csv_cell(name.as_bytes(), &mut line);
        line.push(b',');
    }
    line.pop();
    line.push(b'\n');
    line
}

/// A text that a spreadsheet would run gets an apostrophe in front.
#[inline]
pub fn write_csv_cell(text: &[u8], out: &mut Vec<u8>) {
    write_csv_text(text, is_formula(text), out);
}

pub fn write_csv_text(text: &[u8], has_apostrophe: bool, out: &mut Vec<u8>) {
    let is_quoted = text
        .iter()
        .any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r'));
    if is_quoted {
        out.push(b'"');
    }
    if has_apostrophe {
        out.push(b'\'');
    }
    if !is_quoted {
        return out.extend_from_slice(text);
    }
    for &byte in text {
        out.push(byte);
        if byte == b'"' {
            out.push(byte);
        }
    }
    out.push(b'"');
}

/// Whether a spreadsheet would run it.
pub fn is_formula(text: &[u8]) -> bool {
    let starts_like_one = matches!(text.first(), Some(b'\t' | b'\r'))
        || matches!(
            text.trim_ascii_start().first(),
            Some(b'=' | b'+' | b'-' | b'@')
        );
    starts_like_one && number::kind_of(text).is_none()
}
