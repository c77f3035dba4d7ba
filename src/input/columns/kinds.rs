//! What the text in a column stands for. Decided once, so that no later cell changes another row's id.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ColumnKind {
    Text,
    Number,
    Json,
}

/// The columns that a root table has been given so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ColumnKinds(BTreeMap<String, Option<ColumnKind>>);

impl ColumnKinds {
    pub(in crate::input) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(in crate::input) fn get(&self, name: &str) -> Option<ColumnKind> {
        *self.0.get(name)?
    }

    pub(in crate::input) fn remember(&mut self, name: &str, kind: Option<ColumnKind>) {
        self.0.insert(name.to_owned(), kind);
    }
}
