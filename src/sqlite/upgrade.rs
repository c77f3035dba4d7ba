//! Begins a transaction, and for writing brings the database to the current format.

use std::borrow::Cow;

use rusqlite::{Connection, params};

use super::catalog::lookup::{self, LookupChanges};
use super::catalog::roots::Root;
use super::catalog::{format, ledger, roots, schemas};
use super::definition::objects::Objects;
use super::read::documents::DocumentReader;
use super::sql::value_of;
use super::transaction::Transaction;
use crate::error::Result;
use crate::json::strict;
use crate::monitor::Monitor;
use crate::reconcile::{DocumentId, SourceId};
use crate::rules::HashKind;
use crate::value::Value;

/// A consistent snapshot, in whatever format the database has.
pub fn begin_reading<'c>(connection: &'c Connection, monitor: &Monitor) -> Result<Transaction<'c>> {
    let mut db = Transaction::begin(connection, monitor, "BEGIN")?;
    db.format = format::version(&db)?;
    Ok(db)
}

/// Takes the write lock.
pub fn begin_writing<'c>(
    connection: &'c Connection,
    monitor: &Monitor,
    threads: usize,
) -> Result<Transaction<'c>> {
    let mut db = Transaction::begin(connection, monitor, "BEGIN IMMEDIATE")?;
    db.configure_for_writing(threads)?;
    db.format = format::version(&db)?;
    let was_format_1 = db.format == 1;
    format::migrate(&mut db)?;
    if was_format_1 {
        for root in roots::all(&db)? {
            list_by_content(&db, &root)?;
        }
        mark_rotated_lines(&db)?;
        mend_json(&db, "_denest_history", "json")?;
        mend_json(&db, "_denest_repeated_keys", "value")?;
    }
    Ok(db)
}

/// Format 1 looked a document up by all of its own id.
fn list_by_content(db: &Transaction, root: &Root) -> Result<()> {
    let schema = schemas::read(db, root)?;
    let is_readable = Objects::read(db)?.lost_tables(&schema).is_empty();
    let hash = root.rules.hash.unwrap_or_default();
    let mut reader = DocumentReader::new(db, root.id, &schema);
    let mut changes = LookupChanges::default();
    ledger::each(db, root.id, |mut entry| {
        if entry.repeat == 0 && hash == HashKind::Md5 {
            return Ok(());
        }
        changes.remove(
            lookup::hash_digits(root.id, entry.id.as_bytes()),
            entry.document,
        );
        if entry.repeat > 0 && is_readable {
            entry.digest = reader.first_copy_id(&entry, hash)?;
            db.run(
                "UPDATE main._denest_ledger SET digest = ? WHERE document = ?",
                params![entry.digest, entry.document],
            )?;
        }
        changes.add(
            lookup::id_hash(root.id, &entry.identity().id),
            entry.document,
        );
        Ok(())
    })?;
    changes.write(db)
}

/// Format 1 did not record that lines had left a log. Where the line numbers start again, it was rotated.
fn mark_rotated_lines(db: &Transaction) -> Result<()> {
    let sql = "SELECT source, document, added_load FROM (
                 SELECT source, document, line, lag(line) OVER (PARTITION BY source ORDER BY document) AS line_before
                 FROM main._denest_holdings WHERE source IN (SELECT source FROM main._denest_holdings WHERE is_kept)
               ) AS holding JOIN (SELECT document, added_load FROM main._denest_ledger) USING (document)
               WHERE line < line_before ORDER BY source, document";
    let rotations: Vec<(SourceId, DocumentId, i64)> =
        db.all(sql, [], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
    let mut previous = (SourceId::default(), DocumentId::default());
    for (source, first_new, load) in rotations {
        let from = if previous.0 == source {
            previous.1
        } else {
            DocumentId::default()
        };
        let sql = "UPDATE main._denest_holdings SET left_load = ? WHERE source = ? AND document >= ? AND document < ? AND is_kept";
        db.run(sql, params![load, source, from, first_new])?;
        previous = (source, first_new);
    }
    Ok(())
}

/// Format 1 wrote `NaN` and the infinities into stored JSON as they came, which SQLite's functions refuse.
fn mend_json(db: &Transaction, table: &str, column: &str) -> Result<()> {
    let sql = format!(
        "SELECT rowid, {column} FROM main.{table} WHERE instr({column}, 'NaN') OR instr({column}, 'Infinity')"
    );
    let mut mended: Vec<(i64, Vec<u8>)> = Vec::new();
    db.each(&sql, [], |row| {
        if let Cow::Owned(text) = strict::encode(value_of(row, 1)?.text()) {
            mended.push((row.get(0)?, text));
        }
        Ok(())
    })?;
    for (rowid, text) in mended {
        db.run(
            &format!("UPDATE main.{table} SET {column} = ? WHERE rowid = ?"),
            params![Value::Text(&text), rowid],
        )?;
    }
    Ok(())
}
