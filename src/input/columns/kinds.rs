//! The kinds of a root table's columns. Each is decided once, so that no later cell changes another row's id.

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::cell::{CellType, InputCell, Notation};
use super::convert::write_cell;
use super::declared::{DeclaredType, DeclaredTypes};
use super::kind::ColumnKind;
use crate::base::error::{Error, Result};
use crate::input::note::InputNote;
use crate::json::{Kind, ROOT, Tree, string};
use crate::rules::document::writing::close;
use crate::rules::{ColumnType, Path, Rules, Step};

/// What a rules file has for a column whose kind is yet to be chosen.
const OPEN: &str = "open";

/// The columns that a root table has been given so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ColumnKinds {
    #[serde(flatten)]
    kinds: BTreeMap<String, Option<ColumnKind>>,
    /// It is stored among the kinds, under the one name that no column has.
    #[serde(rename = "", default, skip_serializing_if = "DeclaredTypes::is_empty")]
    pub declared: DeclaredTypes,
    /// What this load's choices have to say, by the source whose reading passes it on.
    #[serde(skip)]
    pub(in crate::input) notes: BTreeMap<String, Vec<InputNote>>,
}

impl PartialEq for ColumnKinds {
    fn eq(&self, other: &Self) -> bool {
        self.kinds == other.kinds && self.declared == other.declared
    }
}

impl ColumnKinds {
    /// The columns in which a string that `is_missing_mark` stands for NULL.
    pub fn columns_with_missing_marks(&self) -> HashSet<Vec<u8>> {
        let kinds = self.kinds.iter();
        kinds
            .filter(|(_, kind)| kind.is_some_and(ColumnKind::is_numeric))
            .map(|(name, _)| name.clone().into_bytes())
            .collect()
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.kinds.contains_key(name)
    }

    /// Whether a field is a column of a text file, which cannot tell the string `"NaN"` from the missing value.
    pub fn has_text_cells(&self, path: &Path, rules: &Rules) -> bool {
        let [Step::Key(name)] = &path.steps[..] else {
            return false;
        };
        let kind = str::from_utf8(name)
            .ok()
            .and_then(|name| self.kinds.get(name));
        kind.is_some_and(|&kind| kind != Some(ColumnKind::TypedString))
            && rules.records.is_none()
            && rules.types.get(path) != Some(&ColumnType::Text)
    }

    pub fn has_kind(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// Gives a column of numbers that has not shown its decimal mark the comma.
    pub fn settle_comma(&mut self, name: &str) {
        if self.get(name) == Some(ColumnKind::Numeric) {
            self.remember(name, Some(ColumnKind::NumericComma));
        }
    }

    /// The same columns, with every kind yet to be chosen.
    pub fn unsettled(&self) -> Self {
        Self {
            kinds: self.kinds.keys().map(|name| (name.clone(), None)).collect(),
            declared: self.declared.clone(),
            ..Self::default()
        }
    }

    /// Whether rows that were stored under the `old` kinds have left a column with a type, or a missing value, that
    /// these would not give it.
    pub fn outdates(&self, old: &ColumnKinds) -> bool {
        let class = |kind: ColumnKind| match kind {
            ColumnKind::String | ColumnKind::TypedString | ColumnKind::OldText => Kind::String,
            ColumnKind::Nested | ColumnKind::OldJson => Kind::Object,
            _ => Kind::Decimal,
        };
        old.names()
            .any(|name| match (old.get(name), self.get(name)) {
                (Some(old), Some(new)) => class(old) != class(new),
                _ => false,
            })
    }

    /// As a rules file has them.
    pub fn pinned(&self) -> BTreeMap<String, String> {
        let word = |kind: &Option<ColumnKind>| json!(kind).as_str().unwrap_or(OPEN).to_owned();
        let kinds = self.kinds.iter();
        let decimals = self.declared.decimals();
        kinds
            .map(|(name, kind)| (name.clone(), word(kind)))
            .chain(decimals.map(|(path, declared)| (path.to_string(), declared.to_string())))
            .collect()
    }

    /// With the kinds that the rules pin, where these leave room for them.
    pub fn with_pinned(mut self, rules: &Rules) -> Result<Self> {
        let Some(pinned) = &rules.pinned else {
            return Ok(self);
        };
        for (name, word) in &pinned.input_columns {
            if let Ok(declared) = DeclaredType::try_from(word.clone()) {
                let path = name.parse().map_err(|error| pinned.locate(error))?;
                self.declared.add(path, declared);
                continue;
            }
            let kind = (word != OPEN).then(|| ColumnKind::deserialize(json!(word)));
            let kind = kind
                .transpose()
                .map_err(|error| Error::usage(format!("the pinned input column {name}: {error}")));
            let kind = kind.map_err(|error| pinned.locate(error))?;
            let own = self.kinds.entry(name.clone()).or_default();
            if own.is_none()
                || (*own == Some(ColumnKind::Numeric) && kind.is_some_and(ColumnKind::is_numeric))
            {
                *own = kind;
            }
        }
        Ok(self)
    }

    /// A column that the `other` kinds read otherwise.
    pub fn first_unlike(&self, other: &ColumnKinds) -> Option<String> {
        let is_unlike = |name: &&str| match (self.get(name), other.get(name)) {
            (Some(ColumnKind::Numeric), Some(kind)) | (Some(kind), Some(ColumnKind::Numeric)) => {
                !kind.is_numeric()
            }
            (Some(ours), Some(theirs)) => ours != theirs,
            _ => false,
        };
        self.names().find(is_unlike).map(str::to_owned)
    }

    /// Takes the kinds of `old` for the columns that have none.
    pub fn fill_from(&mut self, old: &ColumnKinds) {
        for (name, kind) in &mut self.kinds {
            *kind = kind.or(old.get(name));
        }
    }

    /// A document of the `old` kinds as these kinds would give it, unless that is the same.
    ///
    /// These kinds must come from a `ColumnRetyper` that observed the document.
    pub fn retype(&self, old: &ColumnKinds, document: &Tree) -> Option<Vec<u8>> {
        if document.kind(ROOT) != Kind::Object {
            return None;
        }
        let mut scratch = Tree::default();
        let mut text = vec![b'{'];
        let mut is_changed = false;
        for member in document.children(ROOT) {
            document.write_key(member, &mut text);
            text.push(b':');
            let start = text.len();
            let name = str::from_utf8(document.key(member)).unwrap_or_default();
            let kind = self.get(name).filter(|&kind| Some(kind) != old.get(name));
            match (document.kind(member), kind) {
                (Kind::String, Some(_)) if !document.string(member).is_empty() => {
                    let cell = InputCell {
                        text: document.string(member),
                        cell_type: CellType::Untyped,
                    };
                    let notation = Notation::default();
                    if write_cell(name, kind, cell, notation, &mut scratch, &mut text).is_err() {
                        text.extend_from_slice(document.raw(member));
                    }
                    is_changed |= text[start] != b'"';
                }
                (Kind::Integer | Kind::Decimal, Some(ColumnKind::String)) => {
                    string::write_quoted(document.raw(member), &mut text);
                    is_changed = true;
                }
                _ => text.extend_from_slice(document.raw(member)),
            }
            text.push(b',');
        }
        close(b'}', &mut text);
        is_changed.then_some(text)
    }

    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.kinds.keys().map(String::as_str)
    }

    pub(in crate::input) fn get(&self, name: &str) -> Option<ColumnKind> {
        *self.kinds.get(name)?
    }

    pub(in crate::input) fn remember(&mut self, name: &str, kind: Option<ColumnKind>) {
        self.kinds.insert(name.to_owned(), kind);
    }

    /// Whether version 0.1 filled the table, so that its files must be read as they were then.
    pub(in crate::input) fn has_old_kind(&self) -> bool {
        self.kinds.values().flatten().any(|kind| kind.is_old())
    }
}
