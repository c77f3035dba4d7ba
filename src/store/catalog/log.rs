//! The list of past loads.

use serde::{Deserialize, Serialize};

use crate::reconcile::Counts;

/// A past load or rebuild.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LoadRecord {
    /// Its number, from 1.
    pub load: i64,
    /// When it was, in ISO 8601 and UTC. Under `--lineage` it is when it began, as its rows have it.
    pub at: String,
    /// The date or time that its data is of: the one that it was given, or else `at`.
    #[serde(default)]
    pub as_of: String,
    /// The root tables that it went into. Where none is named, it may have been any.
    #[serde(default)]
    pub tables: Vec<String>,
    /// Such as `load --sync`.
    pub command: String,
    /// The names of its sources.
    pub sources: Vec<String>,
    /// The log does not keep `outdated`, `held_elsewhere` and `gone`, which are 0.
    #[serde(flatten, serialize_with = "serialize_logged")]
    pub counts: Counts,
    /// As sentences.
    pub schema_changes: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) snapshot: Option<SnapshotRecord>,
    /// Set if the command has purged what is excluded, to the names that the whole log is to forget.
    #[serde(skip)]
    pub(crate) purged_names: Option<Vec<String>>,
}

/// What the log keeps of a load under `--snapshots`, so that the same command takes only new files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SnapshotRecord {
    /// The source that the file is a dump of.
    pub source: String,
    pub size: u64,
    /// In nanoseconds since 1970.
    pub modified: Option<u64>,
    /// Of its bytes after decompression.
    pub hash: String,
    /// The broken files between the snapshot before and this one, each with its size.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passed_over: Vec<(String, u64)>,
}

impl LoadRecord {
    /// Gives a record that has no as-of time that of the clock.
    pub(crate) fn completed(mut self) -> Self {
        if self.as_of.is_empty() {
            self.as_of.clone_from(&self.at);
        }
        self
    }

    /// Whether it has been given an as-of time.
    pub(crate) fn is_dated(&self) -> bool {
        !self.as_of.is_empty() && self.as_of != self.at
    }

    pub(crate) fn went_into(&self, table: &str) -> bool {
        self.tables.is_empty() || self.tables.iter().any(|own| own == table)
    }

    /// Drops the schema changes that speak of these names, and returns whether there were any.
    pub(crate) fn forget_names(&mut self, names: &[String]) -> bool {
        let count = self.schema_changes.len();
        self.schema_changes
            .retain(|change| !mentions_any(change, names));
        self.schema_changes.len() < count
    }
}

pub fn mentions_any(text: &str, names: &[String]) -> bool {
    names.iter().any(|name| has_word(text, name))
}

fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(start, _)| {
        !text[..start].ends_with(char::is_alphanumeric)
            && !text[start + word.len()..].starts_with(char::is_alphanumeric)
    })
}

pub fn logged(counts: &Counts) -> [(&'static str, u64); 6] {
    [
        ("added", counts.added),
        ("updated", counts.updated),
        ("unchanged", counts.unchanged),
        ("removed", counts.removed),
        ("superseded", counts.superseded),
        ("skipped", counts.skipped),
    ]
}

fn serialize_logged<S: serde::Serializer>(
    counts: &Counts,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(logged(counts))
}
