//! Names the cause of a syntax error in the user's terms.

use std::borrow::Cow;
use std::fmt;

use super::comments::comment_length;
use super::limits::MAX_DEPTH;
use super::space::is_space;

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
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct SyntaxError {
    pub offset: usize,
    pub cause: Cause,
}

/// What is wrong with a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Where the text ends, which more text could mend.
    CutOff(Cow<'static, str>),
    EndsInComment,
    Unexpected {
        fault: Fault,
        found: String,
    },
    /// Any other, with its remedy if it has one.
    Mistake(Cow<'static, str>),
}

const NOT_UTF8: &str = "these bytes are not valid text (UTF-8 unless told otherwise); \
    name the file's encoding with --encoding, such as --encoding windows-1252";
const TOO_LARGE: &str = "the document is larger than the limit of 1 GiB; if it wraps a list, --records PATH streams that";

pub(super) fn mistake(offset: usize, words: &'static str) -> SyntaxError {
    let cause = Cause::Mistake(words.into());
    SyntaxError { offset, cause }
}

impl SyntaxError {
    #[cold]
    pub fn new(text: &[u8], offset: usize, fault: Fault) -> Self {
        let (before, rest) = text.split_at(offset);
        let previous = before.iter().rev().copied().find(|&byte| !is_space(byte));
        Self {
            offset,
            cause: cause(previous, rest, fault),
        }
    }

    /// An error in a text that is not meant to be JSON, so that no remedy for JSON fits.
    pub(super) fn plain(text: &[u8], offset: usize, fault: Fault) -> Self {
        Self {
            offset,
            cause: found_instead(&text[offset..], fault),
        }
    }

    /// Whether more text could mend it.
    pub fn is_cut_off(&self) -> bool {
        matches!(self.cause, Cause::CutOff(_) | Cause::EndsInComment)
    }

    /// Whether a whole value stands before it.
    pub fn is_past_value(&self) -> bool {
        matches!(
            self.cause,
            Cause::Unexpected {
                fault: Fault::Trailing,
                ..
            }
        )
    }

    /// The cause, for a text that is only part of a file.
    pub fn within(&self, part: &str) -> String {
        self.cause.words(part)
    }

    /// An error in front of `rest`, for a reader that no longer has the text before it.
    pub fn ahead(previous: Option<u8>, rest: &[u8], fault: Fault) -> Self {
        Self {
            offset: 0,
            cause: cause(previous, rest, fault),
        }
    }
}

impl Cause {
    /// `whole` names the text that was parsed.
    fn words(&self, whole: &str) -> String {
        match self {
            Self::CutOff(words) => format!("{words}; {whole} looks cut off"),
            Self::EndsInComment => "this comment is never closed with */".into(),
            Self::Unexpected { fault, found } => {
                format!("expected {}, found `{found}`", expected(*fault))
            }
            Self::Mistake(words) => words.to_string(),
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words("the file"))
    }
}

impl From<Cause> for String {
    fn from(cause: Cause) -> Self {
        cause.to_string()
    }
}

fn expected(fault: Fault) -> String {
    match fault {
        Fault::ExpectedKey => "a key in double quotes".into(),
        Fault::ExpectedColon => "`:`".into(),
        Fault::ExpectedCommaOr(closer) => format!("`,` or `{closer}`"),
        Fault::Trailing => "the end of the document".into(),
        _ => "a value".into(),
    }
}

fn cause(previous: Option<u8>, rest: &[u8], fault: Fault) -> Cause {
    match fault {
        Fault::NotUtf8 => return Cause::Mistake(NOT_UTF8.into()),
        Fault::TooDeep => {
            let words = format!("the nesting is deeper than the limit of {MAX_DEPTH} levels");
            return Cause::Mistake(words.into());
        }
        Fault::TooLarge => return Cause::Mistake(TOO_LARGE.into()),
        Fault::OpenString | Fault::BadEscape => return string_cause(rest, fault),
        _ => {}
    }
    if rest.starts_with(b"/*") && comment_length(rest, 0).is_none() {
        return Cause::EndsInComment;
    }
    if let Some(name) = mongo_call(rest, fault) {
        let words = format!(
            "`{name}(...)` is mongo shell output, not JSON; export the collection with mongoexport, \
            or print it with EJSON.stringify"
        );
        return Cause::Mistake(words.into());
    }
    if let Some(known) = known_mistake(previous, rest) {
        return Cause::Mistake(known.into());
    }
    match found_instead(rest, fault) {
        Cause::Unexpected { found, .. }
            if ["None", "True", "False", "nan", "inf"].contains(&found.as_str()) =>
        {
            let remedy = "write the file with json.dump, not with print or str";
            Cause::Mistake(format!("`{found}` is Python, not JSON; {remedy}").into())
        }
        Cause::Unexpected { found, .. }
            if fault == Fault::ExpectedValue
                && word_length(rest) == rest.len()
                && previous.is_some() =>
        {
            Cause::CutOff(format!("expected a value, found `{found}` and no more text").into())
        }
        cause => cause,
    }
}

/// The type whose call `rest` starts with. mongosh quotes no keys, so it may stand after one.
fn mongo_call(mut rest: &[u8], fault: Fault) -> Option<&'static str> {
    const TYPES: &str = "ObjectId ISODate NumberLong NumberInt NumberDecimal Long Int32 Decimal128 Timestamp \
        BinData Binary.createFromBase64 UUID DBRef";
    if fault == Fault::ExpectedKey {
        let after_key = rest[word_length(rest)..].strip_prefix(b":")?;
        rest = after_key.trim_ascii_start();
    }
    let call = rest.strip_prefix(b"new ").unwrap_or(rest);
    TYPES.split(' ').find(|name| {
        call.strip_prefix(name.as_bytes())
            .is_some_and(|after| after.starts_with(b"("))
    })
}

fn word_length(text: &[u8]) -> usize {
    text.iter()
        .take(24)
        .take_while(|&&byte| byte.is_ascii_alphanumeric() || b".+-_".contains(&byte))
        .count()
}

/// Names the word or the character that `rest` starts with.
fn found_instead(rest: &[u8], fault: Fault) -> Cause {
    let Some(head) = rest[..rest.len().min(24)].utf8_chunks().next() else {
        let words = format!("the text ends where {} should follow", expected(fault));
        return Cause::CutOff(words.into());
    };
    let Some(first) = head.valid().chars().next() else {
        return Cause::Mistake(NOT_UTF8.into());
    };
    if first.is_ascii_graphic() || first.is_alphanumeric() {
        let found = head.valid()[..word_length(rest).max(first.len_utf8())].to_owned();
        return Cause::Unexpected { fault, found };
    }
    let code = u32::from(first);
    let words = format!(
        "expected {}, found the character U+{code:04X}",
        expected(fault)
    );
    Cause::Mistake(words.into())
}

fn string_cause(rest: &[u8], fault: Fault) -> Cause {
    let cut_off = Cause::CutOff("the text ends inside a string".into());
    let words = match (fault, rest) {
        (_, [] | [b'\\'] | [b'\n'] | [b'\r'] | [b'\r', b'\n']) => return cut_off,
        (Fault::BadEscape, [b'\\', b'u', digits @ ..])
            if digits.len() < 4 && digits.iter().all(u8::is_ascii_hexdigit) =>
        {
            return cut_off;
        }
        (Fault::BadEscape, _) => "this is no JSON escape; a backslash in a string is written \\\\",
        (_, [b'\n' | b'\r', ..]) => {
            "the line ends inside a string; a quote is missing, or a line break is not written \\n"
        }
        _ => "a tab or other control character in a string must be written as an escape",
    };
    Cause::Mistake(words.into())
}

fn known_mistake(previous: Option<u8>, rest: &[u8]) -> Option<&'static str> {
    Some(match (previous, rest) {
        (Some(b','), [b'}' | b']', ..]) => {
            "a trailing comma: JSON allows none before a closing bracket"
        }
        (None | Some(b'}' | b']'), [b',', ..]) => {
            "a comma after the document; remove the trailing comma, or put the documents in [ ]"
        }
        (_, [b'/', b'/' | b'*', ..]) => "a comment: JSON allows none",
        (_, [b'#', ..]) => "a comment is written after // or between /* and */, not after #",
        (_, [b'`', b'`', b'`', ..]) => {
            "a Markdown code fence; remove the ``` lines around the JSON"
        }
        (_, [b'\'', ..]) => {
            "single quotes, as Python prints them; JSON needs double quotes (use json.dump)"
        }
        (_, [0xE2, 0x80, 0x98 | 0x99 | 0x9C | 0x9D, ..]) => {
            "typographic quotes; JSON needs straight double quotes"
        }
        (_, [0xEF, 0xBB, 0xBF, ..]) => {
            "a byte-order mark in the middle of the text, as if files had been joined; load them one by one"
        }
        (None, [b'<', ..]) => {
            "this is HTML or XML, not JSON; a download may have saved an error page"
        }
        (_, [0, next, 0, ..]) if *next != 0 => {
            "NUL bytes, as in UTF-16 with no byte-order mark; try --encoding utf-16le"
        }
        _ => return None,
    })
}
