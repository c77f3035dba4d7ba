//! Finds excluded and masked fields in values that no rule has opened, where neither rule can reach them.

use memchr::memmem;

use crate::base::error::Error;
use crate::rules::path::{Path, Step};

/// What a `Reshaper` does with such a value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IfUnopened {
    /// Its document is bad.
    Refuse,
    /// It becomes `null`.
    Drop,
    Keep,
}

/// How a text would name a field.
#[derive(Clone, Copy, PartialEq)]
pub enum Mention {
    /// As a key of JSON or Python, however often that has been made a string.
    Key,
    /// As any string, since it may be the name of a column.
    Column,
}

impl Mention {
    /// The first of the exclusions whose field the text names.
    pub fn find<'p>(
        self,
        exclusions: impl IntoIterator<Item = &'p Path>,
        text: &[u8],
    ) -> Option<&'p Path> {
        exclusions.into_iter().find(|path| match path.steps.last() {
            Some(Step::Key(key)) => self.is_in(text, key),
            _ => self == Self::Column || text.contains(&b':'),
        })
    }

    fn is_in(self, text: &[u8], key: &[u8]) -> bool {
        let is_quoting = |byte: &u8| b"\"'\\".contains(byte);
        let is_name = |start: usize| {
            let after = &text[start + key.len()..];
            let next = after
                .iter()
                .find(|byte| !is_quoting(byte) && !byte.is_ascii_whitespace());
            text[..start].last().is_some_and(is_quoting)
                && after.first().is_some_and(is_quoting)
                && (self == Self::Column || next == Some(&b':'))
        };
        let may_be_escaped = !key.is_ascii() && memmem::find(text, b"\\u").is_some();
        may_be_escaped || memmem::find_iter(text, key).any(is_name)
    }
}

/// `path` is that of a mask or an exclusion. `rule` is the one that the value does not fit; without one the value is
/// a string.
pub fn unopened_error(path: &Path, is_mask: bool, rule: Option<&str>) -> Error {
    let place = match rule {
        Some(rule) => format!("a value that does not fit {rule}"),
        None => "a string that no --parse has opened".to_owned(),
    };
    Error::input(if is_mask {
        format!("--mask {path} cannot reach its field in {place}")
    } else {
        format!("--exclude {path} cannot take its field out of {place}")
    })
}
