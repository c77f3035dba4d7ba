//! What the text in a column stands for. Decided once, so that no later cell changes another row's id.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Cell;
use crate::json::{Tree, number};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum ColumnKind {
    Text,
    Number,
    Json,
}

impl ColumnKind {
    /// `None` if the sample has no text to tell by.
    pub fn of<'a>(sample: impl Iterator<Item = &'a Cell>, tree: &mut Tree) -> Option<Self> {
        let cells: Vec<&Cell> =
            sample.filter(|cell| !matches!(cell, Cell::Literal(_)) && !cell.bytes().is_empty()).collect();
        if cells.is_empty() {
            return None;
        }
        let texts = || cells.iter().map(|cell| cell.bytes().trim_ascii()).filter(|text| *text != b"null");
        let bracketed = || texts().filter(|text| matches!(text.first(), Some(b'{' | b'[')));
        // A few broken cells must not turn a JSON column into text: they are bad documents.
        let parsed = bracketed().filter(|text| tree.parse(text).is_ok()).count();
        Some(if parsed > 0 && bracketed().count() * 2 >= texts().count() && parsed * 3 > bracketed().count() {
            Self::Json
        } else if cells.iter().all(|cell| matches!(cell, Cell::Untyped(text) if number::kind_of(text).is_some())) {
            Self::Number
        } else {
            Self::Text
        })
    }
}

/// The columns that a root table has been given so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ColumnKinds(BTreeMap<String, Option<ColumnKind>>);

impl ColumnKinds {
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(super) fn get(&self, name: &str) -> Option<ColumnKind> {
        *self.0.get(name)?
    }

    pub(super) fn remember(&mut self, name: &str, kind: Option<ColumnKind>) {
        self.0.insert(name.to_owned(), kind);
    }
}
