//! What a load did.

use jiff::Timestamp;
use serde::Serialize;

use super::format::Format;
use super::options::LoadOptions;
use crate::reconcile::Counts;
use crate::rows::destructurer::LineageStamp;
use crate::schema::inferrer::SchemaChange;
use crate::schema::notes::{Note, TableCount, serialize_notes};
use crate::store::catalog::{Catalog, LoadRecord, LoadTime};

/// The outcome of a load. Its texts quote user data, so escape them before showing them on a terminal.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The load's number in the database's log.
    pub load: i64,
    /// Whether everything was rolled back.
    pub dry_run: bool,
    /// Summed over all root tables.
    #[serde(flatten)]
    pub counts: Counts,
    /// Each root table that was loaded into, followed by its descendants.
    pub tables: Vec<TableCount>,
    /// Tables and columns added, and types widened.
    pub schema_changes: Vec<SchemaChange>,
    /// In a dry run, the first of the fields that would change.
    pub changed_fields: Vec<String>,
    /// In a dry run, how many fields would change in the `compared_documents`.
    pub changed_field_count: u64,
    /// In a dry run, how many of the updated documents were compared. One that is damaged, or that only a new rule
    /// changes, is not.
    pub compared_documents: u64,
    /// In a dry run, the first of the documents that would be added to a table that has some.
    pub added_documents: Vec<String>,
    /// In a dry run, the first of the documents that would be removed.
    pub removed_documents: Vec<String>,
    /// What was decided for the user, and what they may want to do.
    #[serde(flatten, serialize_with = "serialize_notes")]
    pub notes: Vec<Note>,
    /// A query to start from.
    pub example_query: Option<String>,
    /// What the tables are in. `example_query` is for DuckDB unless that is SQLite.
    #[serde(skip)]
    pub to: Format,
    /// Whether every root table was made by this load, so that all of its schema is new.
    #[serde(skip)]
    pub is_first: bool,
    #[serde(skip)]
    pub(crate) as_of: Option<LoadTime>,
    /// The names of the roots that were loaded into.
    #[serde(skip)]
    pub(crate) roots: Vec<String>,
    /// Set if what is excluded has been purged, to the names that the log is to forget.
    #[serde(skip)]
    pub(crate) purged_names: Option<Vec<String>>,
    #[serde(skip)]
    pub(crate) began: Timestamp,
    /// Rows name the time at which it began, so the log must have that one.
    #[serde(skip)]
    pub(crate) has_lineage: bool,
}

impl Report {
    pub(crate) fn begin(db: &Catalog, options: &LoadOptions) -> Self {
        Self {
            load: db.state.last_load + 1,
            dry_run: options.dry_run,
            as_of: options.as_of.clone(),
            is_first: true,
            began: db.began,
            ..Self::default()
        }
    }

    pub(crate) fn record(&self, command: &str, sources: Vec<String>) -> LoadRecord {
        let schema_changes = self.schema_changes.iter().map(ToString::to_string);
        LoadRecord {
            load: self.load,
            at: if self.has_lineage {
                LineageStamp::spell(self.began)
            } else {
                String::new()
            },
            as_of: self
                .as_of
                .as_ref()
                .map(LoadTime::to_string)
                .unwrap_or_default(),
            tables: self.roots.clone(),
            snapshot: None,
            command: command.to_owned(),
            sources,
            counts: self.counts,
            schema_changes: schema_changes.collect(),
            purged_names: self.purged_names.clone(),
        }
    }
}
