//! The list of past loads.

use rusqlite::params;

use super::backdating::backdate;
use crate::base::error::Result;
use crate::reconcile::Counts;
use crate::store::catalog::{LoadRecord, logged};
use crate::store::sqlite::sql::{count_in, json_in, to_json};
use crate::store::sqlite::transaction::Transaction;

/// Adds a load, with the present time unless it has one.
pub fn add(db: &Transaction, record: &LoadRecord) -> Result<()> {
    if let Some(names) = &record.purged_names {
        forget_names(db, names)?;
    }
    let sql = "INSERT INTO main._denest_loads VALUES (?, coalesce(nullif(?, ''), strftime('%Y-%m-%dT%H:%M:%SZ', 'now')),
               ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let [added, updated, unchanged, removed, superseded, skipped] =
        logged(&record.counts).map(|(_, count)| count as i64);
    let sources = to_json(&record.sources)?;
    let changes = to_json(&record.schema_changes)?;
    let values = params![
        record.load,
        record.at,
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
    ];
    db.run(sql, values)?;
    if record.is_dated() {
        backdate(db, record)?;
    }
    Ok(())
}

fn forget_names(db: &Transaction, names: &[String]) -> Result<()> {
    for mut past in all(db)? {
        if past.forget_names(names) {
            let sql = "UPDATE main._denest_loads SET schema_changes = ? WHERE id = ?";
            db.run(sql, params![to_json(&past.schema_changes)?, past.load])?;
        }
    }
    Ok(())
}

pub fn last_load(db: &Transaction) -> Result<i64> {
    db.one("SELECT coalesce(max(id), 0) FROM main._denest_loads", [])
}

pub fn all(db: &Transaction) -> Result<Vec<LoadRecord>> {
    if db.format == 0 {
        return Ok(Vec::new());
    }
    let newer_columns = match db.format {
        ..4 => "at, '[]', 'null'",
        _ => "coalesce(as_of, at), tables, coalesce(snapshot, 'null')",
    };
    let sql = format!(
        "SELECT id, at, command, sources, schema_changes, added, updated, unchanged, removed, superseded, skipped,
         {newer_columns} FROM main._denest_loads ORDER BY id"
    );
    db.all(&sql, [], |row| {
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
            as_of: row.get(11)?,
            tables: json_in(row, 12)?,
            snapshot: json_in(row, 13)?,
            purged_names: None,
        })
    })
}
