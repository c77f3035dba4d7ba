//! What a load did.

use serde::Serialize;

use crate::store::LoadRecord;

/// Numbers of documents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// New to the table.
    pub added: u64,
    /// Replaced a stored version.
    pub updated: u64,
    /// Stored already.
    pub unchanged: u64,
    /// Taken out of the table.
    pub removed: u64,
    /// Bad, and passed over.
    pub skipped: u64,
    /// Gave way to another document with the same key.
    pub superseded: u64,
    /// Not stored, because the stored version is newer by the `newest` rule.
    pub outdated: u64,
    /// Among the unchanged, those that only another source held.
    pub held_elsewhere: u64,
    /// No longer in their source, and still in the table.
    pub gone: u64,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.added += other.added;
        self.updated += other.updated;
        self.unchanged += other.unchanged;
        self.removed += other.removed;
        self.skipped += other.skipped;
        self.superseded += other.superseded;
        self.outdated += other.outdated;
        self.held_elsewhere += other.held_elsewhere;
        self.gone += other.gone;
    }
}

/// A table, as it is after the load.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TableCount {
    /// Its name in the database.
    pub name: String,
    /// The table that it hangs under in the tree; `None` for a root table.
    pub parent: Option<String>,
    /// All its rows, not only this load's.
    pub rows: u64,
}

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
    pub schema_changes: Vec<String>,
    /// In a dry run, a sample of the fields that would change.
    pub changed_fields: Vec<String>,
    /// What was decided for the user, and what they may want to do.
    pub notes: Vec<String>,
    /// A query to start from.
    pub example_query: Option<String>,
    /// Whether every root table was made by this load, so that all of its schema is new.
    #[serde(skip)]
    pub(crate) is_first: bool,
}

impl Report {
    pub(super) fn record(&self, command: &str, sources: Vec<String>) -> LoadRecord {
        let Counts { added, updated, unchanged, removed, superseded, skipped, .. } = self.counts;
        let [added, updated, unchanged, removed, superseded, skipped] =
            [added, updated, unchanged, removed, superseded, skipped].map(|count| count as i64);
        let (command, schema_changes) = (command.to_owned(), self.schema_changes.clone());
        LoadRecord {
            load: self.load,
            at: String::new(),
            command,
            sources,
            added,
            updated,
            unchanged,
            removed,
            superseded,
            skipped,
            schema_changes,
        }
    }
}
