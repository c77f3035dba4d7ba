//! The list of past loads.

use jiff::Timestamp;

use super::interface::SqlStore;
use super::values::{to_json, values};
use crate::base::error::Result;
use crate::reconcile::Counts;
use crate::store::catalog::{LoadRecord, logged};

/// Adds a load, with the present time unless it has one.
pub fn add(db: &dyn SqlStore, record: &LoadRecord) -> Result<()> {
    if let Some(names) = &record.purged_names {
        forget_names(db, names)?;
    }
    let mut at = record.at.clone();
    if at.is_empty() {
        at = Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    }
    let sql = "INSERT INTO main._denest_loads VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let [added, updated, unchanged, removed, superseded, skipped] =
        logged(&record.counts).map(|(_, count)| count as i64);
    let sources = to_json(&record.sources)?;
    let changes = to_json(&record.schema_changes)?;
    db.run(
        sql,
        values![
            record.load,
            at,
            record.command,
            sources,
            added,
            updated,
            unchanged,
            removed,
            superseded,
            skipped,
            changes,
            record.is_dated().then_some(&record.as_of),
            to_json(&record.tables)?,
            record.snapshot.as_ref().map(to_json).transpose()?
        ],
    )
}

fn forget_names(db: &dyn SqlStore, names: &[String]) -> Result<()> {
    for mut past in all(db)? {
        if past.forget_names(names) {
            let sql = "UPDATE main._denest_loads SET schema_changes = ? WHERE id = ?";
            db.run(sql, values![to_json(&past.schema_changes)?, past.load])?;
        }
    }
    Ok(())
}

pub fn last_load(db: &dyn SqlStore) -> Result<i64> {
    db.one(
        "SELECT coalesce(max(id), 0) FROM main._denest_loads",
        values![],
    )
}

pub fn all(db: &dyn SqlStore) -> Result<Vec<LoadRecord>> {
    if db.predates(1) {
        return Ok(Vec::new());
    }
    let newer_columns = if db.predates(4) {
        "at, '[]', 'null'"
    } else {
        "coalesce(as_of, at), tables, coalesce(snapshot, 'null')"
    };
    let sql = format!(
        "SELECT id, at, command, sources, schema_changes, added, updated, unchanged, removed, superseded, skipped,
         {newer_columns} FROM main._denest_loads ORDER BY id"
    );
    db.all(&sql, values![], |row| {
        let counts = Counts {
            added: row.get(5)?,
            updated: row.get(6)?,
            unchanged: row.get(7)?,
            removed: row.get(8)?,
            superseded: row.get(9)?,
            skipped: row.get(10)?,
            ..Counts::default()
        };
        Ok(LoadRecord {
            load: row.get(0)?,
            at: row.get(1)?,
            command: row.get(2)?,
            sources: row.json(3)?,
            counts,
            schema_changes: row.json(4)?,
            as_of: row.get(11)?,
            tables: row.json(12)?,
            snapshot: row.json(13)?,
            purged_names: None,
        })
    })
}
