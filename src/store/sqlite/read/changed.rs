//! Finds what some loads have changed, without a pass over the ledger or the history.
//!
//! Neither needs an index for it: later loads add documents with higher numbers, and append to the history.

use rusqlite::params;

use crate::base::error::Result;
use crate::reconcile::DocumentId;
use crate::store::catalog::RootId;
use crate::store::sqlite::transaction::Transaction;

pub fn between(db: &Transaction, root: RootId, from: i64, to: i64) -> Result<Vec<DocumentId>> {
    let mut documents = with_ended_version(db, root, [from, to])?;
    let [start, end] = numbers_of_added(db, root, [from, to])?;
    for (table, began) in [("ledger", "changed_load"), ("history", "from_load")] {
        let sql = format!(
            "SELECT document FROM main._denest_{table}
             WHERE document >= ? AND document < ? AND {began} > ? AND {began} <= ?"
        );
        documents.extend(db.column::<DocumentId>(&sql, [start, end, from, to])?);
    }
    documents.sort_unstable();
    documents.dedup();
    Ok(documents)
}

fn with_ended_version(db: &Transaction, root: RootId, loads: [i64; 2]) -> Result<Vec<DocumentId>> {
    let sql = "SELECT coalesce(max(rowid), 0) FROM main._denest_history";
    let rowids = [0, db.one(sql, [])?];
    let sql = "SELECT ended_load FROM main._denest_history WHERE rowid BETWEEN ? AND ? ORDER BY rowid LIMIT 1";
    let [start, end] = stretch_of_loads(db, sql, rowids, loads)?;
    let [first, last] = root.documents();
    let sql = "SELECT document FROM main._denest_history WHERE rowid >= ? AND rowid < ? AND +document BETWEEN ? AND ?";
    db.column(sql, params![start, end, first, last])
}

/// The start and the end of a range that has every document which the loads have added.
fn numbers_of_added(db: &Transaction, root: RootId, loads: [i64; 2]) -> Result<[i64; 2]> {
    let [first, last] = root.documents().map(|document| document.0);
    // A restore brings documents back under their old numbers.
    let sql = "SELECT EXISTS (SELECT 1 FROM main._denest_loads WHERE id > ? AND id <= ? AND command LIKE 'restore%')";
    if db.one(sql, loads)? {
        return Ok([first, last]);
    }
    // So a number goes by the document's first version.
    let sql = "SELECT min(added_load, coalesce((SELECT from_load FROM main._denest_history
                 WHERE document = entry.document ORDER BY rowid LIMIT 1), added_load))
               FROM main._denest_ledger AS entry WHERE document BETWEEN ? AND ? ORDER BY document LIMIT 1";
    let [start, end] = stretch_of_loads(db, sql, [first, last], loads)?;
    // Some that have since been removed may lie before the next one that the ledger has.
    let sql = "SELECT coalesce(min(document), ?2) FROM main._denest_ledger WHERE document BETWEEN ?1 AND ?2";
    Ok([start, db.one(sql, [end, last])?])
}

/// For each of the loads, the key after the last row that is of it or an earlier one. `next_load` gives the load of
/// the first row between two keys.
fn stretch_of_loads(
    db: &Transaction,
    next_load: &str,
    [first, last]: [i64; 2],
    loads: [i64; 2],
) -> Result<[i64; 2]> {
    let key_after = |load: i64| -> Result<i64> {
        let mut keys = first..last + 1;
        while !keys.is_empty() {
            let middle = keys.start.midpoint(keys.end - 1);
            match db.column::<i64>(next_load, [middle, last])?.first() {
                Some(&found) if found <= load => keys.start = middle + 1,
                _ => keys.end = middle,
            }
        }
        Ok(keys.start)
    };
    Ok([key_after(loads[0])?, key_after(loads[1])?])
}
