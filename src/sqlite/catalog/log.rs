//! The list of past loads.

use rusqlite::params;
use serde::Serialize;

use crate::error::Result;
use crate::reconcile::Counts;
use crate::sqlite::sql::{count_in, json_in, to_json};
use crate::sqlite::transaction::Transaction;

/// A past load or rebuild.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct LoadRecord {
    /// Its number, from 1.
    pub load: i64,
    /// When it was, in ISO 8601 and UTC.
    pub at: String,
    /// Such as `load --sync`.
    pub command: String,
    /// The names of its sources.
    pub sources: Vec<String>,
    /// The log does not keep `outdated`, `held_elsewhere` and `gone`, which are 0.
    #[serde(flatten, serialize_with = "serialize_logged")]
    pub counts: Counts,
    /// As sentences.
    pub schema_changes: Vec<String>,
}

fn logged(counts: &Counts) -> [(&'static str, u64); 6] {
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

/// 0 before the first.
pub fn last_load(db: &Transaction) -> Result<i64> {
    if db.format == 0 {
        Ok(0)
    } else {
        db.one("SELECT coalesce(max(id), 0) FROM main._denest_loads", [])
    }
}

/// Adds a load, with the present time.
pub fn add(db: &Transaction, record: &LoadRecord) -> Result<()> {
    let sql = "INSERT INTO main._denest_loads VALUES (?, strftime('%Y-%m-%dT%H:%M:%SZ', 'now'), ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let [added, updated, unchanged, removed, superseded, skipped] =
        logged(&record.counts).map(|(_, count)| count as i64);
    let sources = to_json(&record.sources)?;
    let changes = to_json(&record.schema_changes)?;
    db.run(
        sql,
        params![
            record.load,
            record.command,
            sources,
            added,
            updated,
            unchanged,
            removed,
            superseded,
            skipped,
            changes
        ],
    )
    .map(drop)
}

pub fn all(db: &Transaction) -> Result<Vec<LoadRecord>> {
    if db.format == 0 {
        return Ok(Vec::new());
    }
    let sql = "SELECT id, at, command, sources, schema_changes, added, updated, unchanged, removed, superseded, skipped
               FROM main._denest_loads ORDER BY id";
    db.all(sql, [], |row| {
        let counts = Counts {
            added: count_in(row, 5)?,
            updated: count_in(row, 6)?,
            unchanged: count_in(row, 7)?,
            removed: count_in(row, 8)?,
            superseded: count_in(row, 9)?,
            skipped: count_in(row, 10)?,
            ..Counts::default()
        };
        Ok(LoadRecord {
            load: row.get(0)?,
            at: row.get(1)?,
            command: row.get(2)?,
            sources: json_in(row, 3)?,
            counts,
            schema_changes: json_in(row, 4)?,
        })
    })
}
