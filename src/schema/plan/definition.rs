//! The plan itself.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::encoding::Encoding;
use super::map_choice::MapChoices;
use super::scalar::DateForm;
use super::schema::Schema;
use crate::base::error::Result;
use crate::input::ColumnKinds;
use crate::json::hash::HashKind;
use crate::rules::{Path, Rules, SchemaMode, stored};

/// The rules, map choices and tables of one root table.
///
/// Threads share it, and it can be serialised and sent to other machines: equal plans give equal rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    #[serde(with = "stored")]
    pub(crate) rules: Rules,
    pub(crate) maps: MapChoices,
    pub(crate) column_kinds: ColumnKinds,
    pub(crate) schema: Schema,
    pub(crate) dates: DateForm,
    /// As rows stored up to 0.2.0 are: a `carry` rule whose path passes through an array copies nothing.
    #[serde(default)]
    pub(crate) carries_only_from_documents: bool,
    /// The `schema` rule is in force, which it is once the table has documents.
    pub(crate) is_fixed: bool,
    /// Set where the documents come out of the tables, and so have been through these rules already.
    pub(crate) stored_under: Option<Rules>,
    /// How the stored documents spell each field of the key; `None` where no column shows it. Only matching uses this.
    #[serde(default)]
    pub(crate) key_encodings: BTreeMap<Path, Option<Vec<Encoding>>>,
}

impl Plan {
    /// The plan of a root table that has no tables yet. [`Plan::extend`] makes them.
    pub fn new(table: &str, rules: &Rules) -> Result<Self> {
        let rules = Rules::default().merged(rules);
        rules.check()?;
        Ok(Self::with_schema(Schema::new(table), rules))
    }

    pub(crate) fn with_schema(schema: Schema, rules: Rules) -> Self {
        Self {
            rules,
            maps: MapChoices::default(),
            column_kinds: ColumnKinds::default(),
            schema,
            dates: DateForm::default(),
            carries_only_from_documents: false,
            is_fixed: false,
            stored_under: None,
            key_encodings: BTreeMap::new(),
        }
    }

    /// Each table's name, with the names and declared types of its columns. A mixed column has no type.
    pub fn tables(&self) -> Vec<(&str, Vec<(&str, &'static str)>)> {
        let mut tables = Vec::new();
        for table in &self.schema.tables {
            let columns = table
                .columns
                .iter()
                .map(|column| (column.name.as_str(), column.sqlite_type()));
            tables.push((table.name.as_str(), columns.collect()));
        }
        tables
    }

    pub(crate) fn hash(&self) -> HashKind {
        self.rules.hash.unwrap_or_default()
    }

    pub(crate) fn is_keyed(&self) -> bool {
        !self.rules.key.is_empty()
    }

    /// What a new field or type does in this load.
    pub(crate) fn schema_mode(&self) -> SchemaMode {
        if self.is_fixed {
            self.rules.schema.unwrap_or_default()
        } else {
            SchemaMode::Evolve
        }
    }
}
