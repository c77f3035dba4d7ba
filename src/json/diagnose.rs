//! Names the cause of a syntax error in the user's terms.

use super::{MAX_DEPTH, is_space};

/// What the parser was looking for, or the limit that it met.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    ExpectedValue,
    ExpectedKey,
    ExpectedColon,
    ExpectedCommaOr(char),
    Trailing,
    OpenString,
    BadEscape,
    NotUtf8,
    TooDeep,
    TooLarge,
}

/// A fault, with its offset in the parsed text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub offset: usize,
    pub cause: String,
}

const NOT_UTF8: &str = "these bytes are not valid text (UTF-8 unless told otherwise); \
    name the file's encoding with --encoding, such as --encoding windows-1252";

impl SyntaxError {
    #[cold]
    pub fn new(text: &[u8], offset: usize, fault: Fault) -> Self {
        let (before, rest) = text.split_at(offset);
        let previous = before.iter().rev().copied().find(|&byte| !is_space(byte));
        Self { offset, cause: cause(previous, rest, fault) }
    }

    /// The cause, for a text that is only part of a file.
    pub fn within(&self, part: &str) -> String {
        self.cause.replace("the file looks", &format!("{part} looks"))
    }

    /// An error in front of `rest`, for a reader that no longer has the text before it.
    pub fn ahead(previous: Option<u8>, rest: &[u8], fault: Fault) -> Self {
        Self { offset: 0, cause: cause(previous, rest, fault) }
    }
}

fn cause(previous: Option<u8>, rest: &[u8], fault: Fault) -> String {
    let expected = match fault {
        Fault::NotUtf8 => return NOT_UTF8.into(),
        Fault::TooDeep => return format!("the nesting is deeper than the limit of {MAX_DEPTH} levels"),
        Fault::TooLarge => {
            return "the document is larger than the limit of 1 GiB; if it wraps a list, --records PATH streams that"
                .into();
        }
        Fault::OpenString | Fault::BadEscape => return string_cause(rest, fault).into(),
        Fault::ExpectedValue => "a value".into(),
        Fault::ExpectedKey => "a key in double quotes".into(),
        Fault::ExpectedColon => "`:`".into(),
        Fault::ExpectedCommaOr(closer) => format!("`,` or `{closer}`"),
        Fault::Trailing => "the end of the document".into(),
    };
    if rest.is_empty() {
        return format!("the text ends where {expected} should follow; the file looks cut off");
    }
    if let Some(known) = known_mistake(previous, rest) {
        return known.into();
    }
    let word_length =
        rest.iter().take(24).take_while(|&&byte| byte.is_ascii_alphanumeric() || b".+-_".contains(&byte)).count();
    let head = rest[..rest.len().min(24)].utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let Some(first) = head.chars().next() else { return NOT_UTF8.into() };
    let found = &head[..word_length.max(first.len_utf8())];
    match found {
        "None" | "True" | "False" | "nan" | "inf" => {
            format!("`{found}` is Python, not JSON; write the file with json.dump, not with print or str")
        }
        _ if fault == Fault::ExpectedValue && word_length == rest.len() && previous.is_some() => {
            format!("expected {expected}, found `{found}` and no more text; the file looks cut off")
        }
        _ if first.is_ascii_graphic() || first.is_alphanumeric() => format!("expected {expected}, found `{found}`"),
        _ => format!("expected {expected}, found the character U+{:04X}", u32::from(first)),
    }
}

fn string_cause(rest: &[u8], fault: Fault) -> &'static str {
    match (fault, rest) {
        (_, [] | [b'\\'] | [b'\n'] | [b'\r'] | [b'\r', b'\n']) => {
            "the text ends inside a string; the file looks cut off"
        }
        (Fault::BadEscape, [b'\\', b'u', digits @ ..])
            if digits.len() < 4 && digits.iter().all(u8::is_ascii_hexdigit) =>
        {
            "the text ends inside a string; the file looks cut off"
        }
        (Fault::BadEscape, _) => "this is no JSON escape; a backslash in a string is written \\\\",
        (_, [b'\n' | b'\r', ..]) => {
            "the line ends inside a string; a quote is missing, or a line break is not written \\n"
        }
        _ => "a tab or other control character in a string must be written as an escape",
    }
}

fn known_mistake(previous: Option<u8>, rest: &[u8]) -> Option<&'static str> {
    Some(match (previous, rest) {
        (Some(b','), [b'}' | b']', ..]) => "a trailing comma: JSON allows none before a closing bracket",
        (None | Some(b'}' | b']'), [b',', ..]) => {
            "a comma after the document; remove the trailing comma, or put the documents in [ ]"
        }
        (_, [b'/', b'/' | b'*', ..] | [b'#', ..]) => "a comment: JSON allows none",
        (_, [b'`', b'`', b'`', ..]) => "a Markdown code fence; remove the ``` lines around the JSON",
        (_, [b'\'', ..]) => "single quotes, as Python prints them; JSON needs double quotes (use json.dump)",
        (_, [0xE2, 0x80, 0x98 | 0x99 | 0x9C | 0x9D, ..]) => "typographic quotes; JSON needs straight double quotes",
        (_, [0xEF, 0xBB, 0xBF, ..]) => {
            "a byte-order mark in the middle of the text, as if files had been joined; load them one by one"
        }
        (None, [b'<', ..]) => "this is HTML or XML, not JSON; a download may have saved an error page",
        (_, [0, next, 0, ..]) if *next != 0 => {
            "NUL bytes, as in UTF-16 with no byte-order mark; try --encoding utf-16le"
        }
        _ => return None,
    })
}

/// Says what a file is, if its first bytes show that it is not text.
pub fn foreign_format(head: &[u8]) -> Option<&'static str> {
    Some(match head {
        [b'P', b'K', 3, 4, ..] => "this is a zip archive or an Excel workbook; unzip it, or save the sheet as CSV",
        [0xD0, 0xCF, 0x11, 0xE0, ..] => "this is an Excel workbook; save the sheet as CSV",
        _ if head.starts_with(b"SQLite format 3\0") => {
            "this is a SQLite database; read its rows with --from-table or --query"
        }
        _ if head.get(257..262) == Some(b"ustar") && head.contains(&0) => {
            "this is a tar archive; unpack it, and load the folder"
        }
        _ => return None,
    })
}
