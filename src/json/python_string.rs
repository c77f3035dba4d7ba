//! Python's string literals.

use super::diagnose::{Fault, SyntaxError, mistake};
use super::string::push_code_point;

/// Whether a text starts with a quote, or with the `u` or `b` that `repr` puts before one.
pub(super) fn starts_string(text: &[u8]) -> bool {
    matches!(text, [b'\'' | b'"', ..] | [b'u' | b'b', b'\'' | b'"', ..])
}

/// The content of the string at `at` as WTF-8, and moves `at` past it.
pub(super) fn read_string(text: &[u8], at: &mut usize) -> Result<Vec<u8>, SyntaxError> {
    let start = *at;
    let is_bytes = text[start] == b'b';
    *at += usize::from(text[start].is_ascii_alphabetic());
    let quote = text[*at];
    *at += 1;
    let mut content = Vec::new();
    loop {
        match text.get(*at) {
            None => return Err(SyntaxError::new(text, *at, Fault::OpenString)),
            Some(&byte) if byte == quote => break,
            Some(b'\\') => {
                let Some((code, length)) = read_escape(&text[*at + 1..]) else {
                    return Err(mistake(*at, "this is no escape that Python prints"));
                };
                match u8::try_from(code) {
                    Ok(byte) if is_bytes => content.push(byte),
                    _ => drop(push_code_point(code, &mut content)),
                }
                *at += 1 + length;
            }
            Some(&byte) => {
                content.push(byte);
                *at += 1;
            }
        }
    }
    *at += 1;
    if is_bytes && str::from_utf8(&content).is_err() {
        return Err(mistake(start, "these bytes are not UTF-8 text"));
    }
    Ok(content)
}

/// The code point and the length of what follows a backslash.
fn read_escape(text: &[u8]) -> Option<(u32, usize)> {
    let digits = |from: usize, length: usize, radix: u32| {
        let mut code = 0u32;
        for &digit in text.get(from..from + length)? {
            code = code * radix + char::from(digit).to_digit(radix)?;
        }
        (code <= u32::from(char::MAX)).then_some((code, from + length))
    };
    let byte = match *text.first()? {
        b'x' => return digits(1, 2, 16),
        b'u' => return digits(1, 4, 16),
        b'U' => return digits(1, 8, 16),
        b'0'..=b'7' => return (1..=3).rev().find_map(|length| digits(0, length, 8)),
        b'N' => return None,
        byte @ (b'\\' | b'\'' | b'"') => byte,
        b'a' => 7,
        b'b' => 8,
        b't' => b'\t',
        b'n' => b'\n',
        b'v' => 11,
        b'f' => 12,
        b'r' => b'\r',
        // Python keeps a backslash that starts no escape.
        _ => return Some((b'\\'.into(), 0)),
    };
    Some((byte.into(), 1))
}
