//! The plan itself.

use std::collections::BTreeMap;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use super::encoding::Encoding;
use super::projection::Projection;
use super::scalar::DateForm;
use super::schema::Schema;
use super::time::TimeTypes;
use crate::base::error::{Error, Result};
use crate::input::ColumnKinds;
use crate::json::Tree;
use crate::json::hash::HashKind;
use crate::rules::document::patch::is_bulk_update;
use crate::rules::{ColumnType, MapChoices, Matcher, Path, PathRule, Rules, SchemaMode, stored};

/// The rules, map choices and tables of one root table.
///
/// Threads share it, and it can be serialised and sent to other machines: equal plans give equal rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Plan(PlanParts);

/// A plan lends its parts for reading only, so none changes once it is made.
#[doc(hidden)]
impl Deref for Plan {
    type Target = PlanParts;

    #[inline]
    fn deref(&self) -> &PlanParts {
        &self.0
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlanParts {
    #[serde(with = "stored")]
    pub(crate) rules: Rules,
    pub(crate) maps: MapChoices,
    pub(crate) column_kinds: ColumnKinds,
    pub(crate) schema: Schema,
    pub(crate) dates: DateForm,
    /// Those of the destination.
    #[serde(default)]
    pub(crate) time_types: TimeTypes,
    /// As rows stored up to 0.2.0 are: a `carry` rule whose path passes through an array copies nothing.
    #[serde(default)]
    pub(crate) carries_only_from_documents: bool,
    /// The `schema` rule is in force, which it is once the table has documents.
    pub(crate) is_fixed: bool,
    /// Set where the documents come out of the tables, and so have been through these rules already.
    pub(crate) stored_under: Option<Rules>,
    /// Under `--patch`.
    #[serde(skip)]
    pub(crate) takes_patches: bool,
    /// Only matching uses these.
    #[serde(default)]
    pub(crate) key_encodings: KeyEncodings,
    /// Set where the rows are for one query. They then lack the values that it cannot read.
    #[serde(skip)]
    pub(crate) projection: Option<Projection>,
}

/// How the stored documents spell each field of the key; `None` where no column shows it.
pub type KeyEncodings = BTreeMap<Path, Option<Vec<Encoding>>>;

impl Plan {
    pub(crate) fn with_any_ids(table: &str, rules: &Rules) -> Result<Self> {
        let mut rules = Rules::default().merged(&rules.for_root(table));
        rules.check()?;
        rules.take_mask_key()?;
        Ok(Self::of(
            Schema::new(table),
            rules,
            MapChoices::default(),
            ColumnKinds::default(),
        ))
    }

    pub(crate) fn of(
        schema: Schema,
        rules: Rules,
        maps: MapChoices,
        column_kinds: ColumnKinds,
    ) -> Self {
        Self(PlanParts {
            rules,
            maps,
            column_kinds,
            schema,
            dates: DateForm::default(),
            time_types: TimeTypes::None,
            carries_only_from_documents: false,
            is_fixed: false,
            stored_under: None,
            takes_patches: false,
            key_encodings: BTreeMap::new(),
            projection: None,
        })
    }

    /// What the inferrer makes of this plan.
    pub(in crate::schema) fn extended(&self, schema: Schema, maps: MapChoices) -> Self {
        Self(PlanParts {
            schema,
            maps,
            ..self.0.clone()
        })
    }

    pub(crate) fn with_column_kinds(self, column_kinds: ColumnKinds) -> Self {
        Self(PlanParts {
            column_kinds,
            ..self.0
        })
    }

    pub(crate) fn with_time_types(self, time_types: TimeTypes) -> Self {
        Self(PlanParts {
            time_types,
            ..self.0
        })
    }

    pub(crate) fn with_projection(self, projection: Option<Projection>) -> Self {
        Self(PlanParts {
            projection,
            ..self.0
        })
    }

    /// The kinds of time that pass 1 looks for. With detection off, only rules and stored columns can need any.
    pub(crate) fn times_to_find(&self) -> TimeTypes {
        let mut columns = self.schema.tables.iter().flat_map(|table| &table.columns);
        let has_times = columns.any(|column| column.types.has_times());
        // A pinned column of times takes only those, also where the destination has them as text.
        if has_times && self.rules.pinned.is_some() {
            TimeTypes::All
        } else if has_times || self.rules.detects_times() || !self.rules.types.is_empty() {
            self.time_types
        } else {
            TimeTypes::None
        }
    }

    /// For documents that are to be matched with stored ones.
    pub(crate) fn for_input(self, is_fixed: bool, key_encodings: KeyEncodings) -> Self {
        Self(PlanParts {
            is_fixed,
            key_encodings,
            ..self.0
        })
    }

    pub(crate) fn with_patches(self, takes_patches: bool) -> Result<Self> {
        if takes_patches && !self.is_keyed() {
            let cause = "--patch needs --key, to tell which document is patched";
            return Err(Error::usage(cause).about(&self.schema.root));
        }
        Ok(Self(PlanParts {
            takes_patches,
            ..self.0
        }))
    }

    /// Whether an incoming document updates only the fields that it has.
    #[inline]
    pub(crate) fn is_patch(&self, document: &Tree) -> bool {
        self.stored_under.is_none() && (self.takes_patches || is_bulk_update(&self.rules, document))
    }

    /// For documents that come out of tables with these rules.
    pub(crate) fn for_stored(self, rules: &Rules) -> Self {
        Self(PlanParts {
            stored_under: Some(rules.clone()),
            ..self.0
        })
    }

    /// This plan as 0.2.0 and as format 1 carried it out. Rows that they stored are whole.
    pub(crate) fn earlier_forms(&self) -> [Self; 2] {
        let released = PlanParts {
            carries_only_from_documents: true,
            ..self.0.clone()
        };
        let format_1 = PlanParts {
            dates: DateForm::Format1,
            column_kinds: ColumnKinds::default(),
            ..released.clone()
        };
        [released, format_1].map(Self)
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

    /// The decimals that its inputs' schemas have declared, which count as `type` rules.
    pub(crate) fn declared_types(&self) -> Vec<(Path, ColumnType)> {
        self.column_kinds.declared.as_rules(&self.rules)
    }

    /// Its `type` rules and its declared types.
    pub(crate) fn types(&self) -> BTreeMap<Path, ColumnType> {
        let ruled = self.rules.types.clone();
        self.declared_types().into_iter().chain(ruled).collect()
    }

    /// Like that of its rules, with the declared types.
    pub(crate) fn matcher(&self, wanted: impl Fn(PathRule) -> bool) -> Matcher<PathRule> {
        let declared = self.declared_types().into_iter();
        let declared = declared.map(|(path, to)| (path, PathRule::Type(to)));
        let all = declared.chain(self.rules.by_path());
        Matcher::new(all.filter(|&(_, action)| wanted(action)))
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
