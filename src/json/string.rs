//! Strings in WTF-8: escapes, order, and conversion to real UTF-8.

use std::borrow::Cow;
use std::cmp::Ordering;

#[cfg(target_arch = "x86_64")]
use super::escape_lanes;
use super::specials::first_special;

/// The first position from `at` that holds a quote, a backslash or a control character.
#[inline(always)]
pub fn plain_run_end(text: &[u8], mut at: usize) -> usize {
    while let Some(block) = text.get(at..).and_then(<[u8]>::first_chunk) {
        if let Some(position) = first_special(block, 0) {
            return at + position;
        }
        at += block.len();
    }
    if let Some(block) = text.last_chunk().filter(|_| at < text.len()) {
        let found = first_special(block, at + block.len() - text.len());
        return found.map_or(text.len(), |position| at + position);
    }
    while text
        .get(at)
        .is_some_and(|&byte| byte >= 0x20 && byte != b'"' && byte != b'\\')
    {
        at += 1;
    }
    at
}

/// Reads the escape that `text` starts with: its code point and its length.
pub(super) fn read_escape(text: &[u8]) -> Option<(u32, usize)> {
    let byte = match *text.get(1)? {
        b'u' => {
            let first = hex_unit(text)?;
            return Some(match text.get(6..).and_then(hex_unit) {
                Some(low @ 0xDC00..=0xDFFF) if (0xD800..0xDC00).contains(&first) => {
                    (0x10000 + ((first - 0xD800) << 10) + (low - 0xDC00), 12)
                }
                _ => (first, 6),
            });
        }
        byte @ (b'"' | b'\\' | b'/') => byte,
        b'b' => 8,
        b'f' => 12,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        _ => return None,
    };
    Some((byte.into(), 2))
}

fn hex_unit(text: &[u8]) -> Option<u32> {
    let digits = text.strip_prefix(b"\\u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, &digit| {
        Some(unit << 4 | char::from(digit).to_digit(16)?)
    })
}

/// Appends a code point, and returns false if it is a lone surrogate.
pub(super) fn push_code_point(code: u32, out: &mut Vec<u8>) -> bool {
    let Some(character) = char::from_u32(code) else {
        out.extend_from_slice(&[
            0xED,
            0x80 | (code >> 6 & 0x3F) as u8,
            0x80 | (code & 0x3F) as u8,
        ]);
        return false;
    };
    out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
    true
}

/// Splits text into stretches of UTF-8, each with the lone surrogate that follows it.
fn stretches(text: &[u8]) -> impl Iterator<Item = (&[u8], Option<u16>)> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let surrogate =
            memchr::memchr_iter(0xED, text).find(|&at| at + 2 < text.len() && text[at + 1] >= 0xA0);
        let Some(at) = surrogate else {
            return Some((text, None));
        };
        rest = Some(&text[at + 3..]);
        Some((
            &text[..at],
            Some(0xD000 | u16::from(text[at + 1] & 0x3F) << 6 | u16::from(text[at + 2] & 0x3F)),
        ))
    })
}

/// Writes WTF-8 as a JSON string in the spelling of RFC 8785.
pub fn write_quoted(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    if text.is_ascii() {
        write_escaped(text, out);
        return out.push(b'"');
    }
    for (stretch, surrogate) in stretches(text) {
        write_escaped(stretch, out);
        if let Some(unit) = surrogate {
            write_unit(unit, out);
        }
    }
    out.push(b'"');
}

/// For each control character, the letter of its escape, or zero if it has none.
const LETTERS: [u8; 32] = {
    let mut letters = [0; 32];
    (letters[8], letters[9], letters[10]) = (b'b', b't', b'n');
    (letters[12], letters[13]) = (b'f', b'r');
    letters
};

/// Writes UTF-8 as the inside of a JSON string. Bytes that are not UTF-8 pass through.
pub fn write_escaped(text: &[u8], out: &mut Vec<u8>) {
    #[cfg(target_arch = "x86_64")]
    if escape_lanes::is_available() {
        // SAFETY: the processor has the features.
        let rest = unsafe { escape_lanes::write_start(text, &LETTERS, out) };
        return write_run_by_run(rest, out);
    }
    write_run_by_run(text, out);
}

fn write_run_by_run(text: &[u8], out: &mut Vec<u8>) {
    let mut run = 0;
    while run < text.len() {
        let stop = plain_run_end(text, run);
        out.extend_from_slice(&text[run..stop]);
        let Some(&special) = text.get(stop) else {
            return;
        };
        match LETTERS.get(usize::from(special)).unwrap_or(&special) {
            0 => write_unit(special.into(), out),
            &letter => out.extend_from_slice(&[b'\\', letter]),
        }
        run = stop + 1;
    }
}

fn write_unit(unit: u16, out: &mut Vec<u8>) {
    out.extend_from_slice(format!("\\u{unit:04x}").as_bytes());
}

/// WTF-8 as a JSON string.
pub fn quoted(text: &[u8]) -> String {
    let mut out = Vec::new();
    write_quoted(text, &mut out);
    String::from_utf8_lossy(&out).into_owned()
}

/// WTF-8 as UTF-8, with one U+FFFD for each lone surrogate.
pub fn readable(text: &[u8]) -> Cow<'_, str> {
    if let Ok(valid) = str::from_utf8(text) {
        return valid.into();
    }
    let mut out = String::with_capacity(text.len());
    for (stretch, surrogate) in stretches(text) {
        out.push_str(&String::from_utf8_lossy(stretch));
        out.extend(surrogate.map(|_| char::REPLACEMENT_CHARACTER));
    }
    out.into()
}

/// Orders by UTF-16 code units, as RFC 8785 sorts keys.
pub fn compare_utf16(a: &[u8], b: &[u8]) -> Ordering {
    match a.iter().zip(b).find(|(x, y)| x != y) {
        None => a.len().cmp(&b.len()),
        Some((x, y)) if x.is_ascii() || y.is_ascii() => x.cmp(y),
        Some(_) => utf16(a).cmp(utf16(b)),
    }
}

fn utf16(text: &[u8]) -> impl Iterator<Item = u16> {
    stretches(text).flat_map(|(stretch, unit)| {
        str::from_utf8(stretch)
            .unwrap_or_default()
            .encode_utf16()
            .chain(unit)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_run_ends_at_exactly_the_special_bytes() {
        for byte in 0..=255u8 {
            for position in 0..20 {
                let mut text = "é!#]".repeat(4).into_bytes();
                text[position] = byte;
                let special = byte < 0x20 || byte == b'"' || byte == b'\\';
                assert_eq!(
                    plain_run_end(&text, 0),
                    if special { position } else { text.len() }
                );
            }
        }
    }

    #[test]
    fn a_text_is_escaped_as_serde_json_escapes_it() {
        let random = &mut fastrand::Rng::with_seed(1);
        for length in (0..200).cycle().take(2000) {
            let character = |_| match random.u8(..100) {
                0 => random.char('\0'..='\u{7f}'),
                _ => random
                    .choice("aé \"\\\n\t".chars().collect::<Vec<_>>())
                    .unwrap(),
            };
            let text = String::from_iter((0..length).map(character));
            let expected = serde_json::to_vec(&text).unwrap();
            for write in [write_escaped, write_run_by_run] {
                let mut out = Vec::new();
                write(text.as_bytes(), &mut out);
                assert_eq!(out, expected[1..expected.len() - 1]);
            }
        }
    }

    #[test]
    fn a_lone_surrogate_is_escaped_or_replaced() {
        let text = b"a\xED\xA0\xBC\xED\x9F\xBF";
        assert_eq!(quoted(text), "\"a\\ud83c\u{d7ff}\"");
        assert_eq!(readable(text), "a\u{fffd}\u{d7ff}");
    }
}
