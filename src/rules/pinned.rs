//! A pinned schema, as a rules file has it: all that a load would otherwise choose from its documents.

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde::{Deserialize, Deserializer, Serialize};

use super::map_choice::MapChoice;
use super::marks::FamilyRole;
use super::nesting::Nesting;
use super::path::Path;
use super::pinned_type::{self, PinnedType};
use super::values::if_unset;

/// The tables and columns of one root table, with their order, names and types, and which objects are maps.
///
/// [`pinned_rules`](crate::pinned_rules) reads one from a database, and serde from a rules file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct PinnedSchema {
    /// The name that the root table was asked for by, if it has another.
    #[serde(default, skip_serializing_if = "if_unset")]
    pub(crate) root: Option<String>,
    #[serde(default, skip_serializing_if = "if_unset")]
    pub(crate) family: Option<PinnedFamily>,
    /// No further key gets a table.
    #[serde(default, skip_serializing_if = "if_unset")]
    pub(crate) full: bool,
    #[serde(default, skip_serializing_if = "if_unset")]
    pub(crate) objects: Vec<PinnedObjects>,
    /// The kind of each column of a CSV file or the like.
    #[serde(default, skip_serializing_if = "if_unset")]
    pub(crate) input_columns: BTreeMap<String, String>,
    /// The root table is the first.
    #[serde(rename = "table")]
    pub(crate) tables: Vec<PinnedTable>,
    #[serde(skip)]
    pub(crate) origin: Option<PinOrigin>,
}

/// The input that is divided among this root table and others, and which of its documents this one holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinnedFamily {
    pub name: String,
    pub(crate) holds: FamilyRole,
}

/// The rules file that a pinned schema was read from. No flag can say a schema, so advice names the file.
#[derive(Clone, Debug, PartialEq)]
pub struct PinOrigin {
    pub file: String,
    /// The file's other rules.
    pub flags: Vec<Vec<String>>,
}

/// What the objects at a site are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinnedObjects {
    /// Their key, after the key around it.
    #[serde(deserialize_with = "last_keys")]
    pub keys: Path,
    /// How many arrays and maps lie between that key and them.
    #[serde(default, skip_serializing_if = "if_unset")]
    pub depth: usize,
    pub kind: MapChoice,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinnedTable {
    #[serde(deserialize_with = "name")]
    pub name: String,
    /// Its rows point to shared ones.
    #[serde(default, skip_serializing_if = "if_unset")]
    pub links: bool,
    /// No further key gets a column.
    #[serde(default, skip_serializing_if = "if_unset")]
    pub full: bool,
    #[serde(default, skip_serializing_if = "if_unset")]
    #[serde(deserialize_with = "distinct_columns")]
    pub columns: Vec<PinnedColumn>,
    #[serde(default, skip_serializing_if = "if_unset")]
    pub bookkeeping: Vec<OptionalColumn>,
    #[serde(default, skip_serializing_if = "if_unset")]
    pub children: Vec<PinnedChild>,
}

/// The columns of denest's own that only some values need. The others follow from a table's place.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum OptionalColumn {
    #[serde(rename = "__exact__")]
    Exact,
    #[serde(rename = "__spill__")]
    Spill,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinnedColumn {
    /// The keys from the row, or for a copy those from the document.
    #[serde(deserialize_with = "field")]
    pub field: Path,
    #[serde(default, skip_serializing_if = "if_unset")]
    #[serde(deserialize_with = "some_name")]
    pub name: Option<String>,
    /// In a typed destination the first is the column's own, and the others have siblings.
    #[serde(rename = "type", with = "pinned_type")]
    #[serde(default, skip_serializing_if = "if_unset")]
    pub types: Vec<PinnedType>,
    #[serde(default, skip_serializing_if = "if_unset")]
    pub carried: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinnedChild {
    /// The keys from the row; `.` where the row itself is the container.
    #[serde(deserialize_with = "keys")]
    pub field: Path,
    pub holds: Nesting,
    pub table: String,
}

impl PinnedSchema {
    /// The name that a load asks for the root table by.
    pub(crate) fn root_name(&self) -> Option<&str> {
        let table = self.tables.first().map(|table| table.name.as_str());
        self.root.as_deref().or(table)
    }

    /// Whether the root table is known by this name.
    pub(crate) fn is_for(&self, root: &str) -> bool {
        let table = self.tables.first().map(|table| &table.name);
        let mut names = self.root.iter().chain(table);
        names.any(|name| name.eq_ignore_ascii_case(root))
    }
}

impl PinnedColumn {
    pub fn name(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.field.joined("_"))
    }
}

// The checks below are made while a file is read, so that an error has its line.

fn checked<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    input: D,
    fault_of: impl Fn(&T) -> Option<String>,
) -> Result<T, D::Error> {
    let value = T::deserialize(input)?;
    fault_of(&value).map_or(Ok(value), |fault| Err(serde::de::Error::custom(fault)))
}

fn name<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    checked(input, |name: &String| {
        name.is_empty().then(|| "a name cannot be empty".into())
    })
}

fn some_name<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    name(input).map(Some)
}

fn wildcard_in(path: &Path) -> Option<String> {
    let has_wildcard = path.keys().is_none();
    has_wildcard.then(|| format!("{path}: this names one field, so it takes no `*`"))
}

fn keys<'de, D: Deserializer<'de>>(input: D) -> Result<Path, D::Error> {
    checked(input, wildcard_in)
}

fn field<'de, D: Deserializer<'de>>(input: D) -> Result<Path, D::Error> {
    checked(input, |path: &Path| match path.steps.len() {
        0 => Some("a column needs a key; that of a row's own value is `value`".into()),
        _ => wildcard_in(path),
    })
}

fn last_keys<'de, D: Deserializer<'de>>(input: D) -> Result<Path, D::Error> {
    checked(input, |path: &Path| match path.steps.len() {
        3.. => Some(format!("{path}: give only the last two keys")),
        _ => wildcard_in(path),
    })
}

fn distinct_columns<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<PinnedColumn>, D::Error> {
    checked(input, |columns: &Vec<PinnedColumn>| {
        let mut names = HashSet::default();
        let mut fields = HashSet::default();
        for column in columns {
            if !fields.insert((&column.field, column.carried)) {
                return Some(format!("two columns have the field {}", column.field));
            }
            if !names.insert(column.name().to_ascii_lowercase()) {
                return Some(format!("two columns have the name {}", column.name()));
            }
        }
        None
    })
}
