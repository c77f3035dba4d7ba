//! `_denest_deletions`. A SQLite database has the table only once it has had a deletion under `--newest`.

use foldhash::HashMap;

use super::interface::SqlStore;
use super::undo;
use super::values::{AsValue, values};
use crate::base::error::Result;
use crate::base::value::Value;
use crate::json::hash::ShortDigest;
use crate::rules::document::Recency;
use crate::store::catalog::RootId;

/// Bounds the memory of one query's parameters.
const IDS_AT_ONCE: usize = 100_000;

/// A key, with the `newest` field and its value.
type StoredDeletion = (ShortDigest, (String, String));

fn stored(
    db: &dyn SqlStore,
    root: RootId,
    ids: Option<&[ShortDigest]>,
) -> Result<Vec<StoredDeletion>> {
    let all = "SELECT id, field, newest FROM main._denest_deletions WHERE root = ?";
    let read = |sql: &str, sets: &[Vec<Value>]| {
        db.all_for(sql, sets, |row| {
            Ok((row.get(0)?, (row.get(1)?, row.get(2)?)))
        })
    };
    let Some(ids) = ids else {
        return read(all, &[values![root]]);
    };
    let mut found = Vec::new();
    for ids in ids.chunks(IDS_AT_ONCE) {
        let sets = ids.iter().map(|id| vec![root.as_value(), Value::Blob(id)]);
        found.extend(read(&format!("{all} AND id = ?"), &Vec::from_iter(sets))?);
    }
    Ok(found)
}

pub fn find(
    db: &dyn SqlStore,
    root: RootId,
    field: &str,
    ids: Option<&[ShortDigest]>,
) -> Result<HashMap<ShortDigest, Recency>> {
    let mut found = HashMap::default();
    if db.has_deletions()? {
        for (id, (own_field, newest)) in stored(db, root, ids)? {
            if own_field == field {
                found.insert(id, Recency::from_text(&newest));
            }
        }
    }
    Ok(found)
}

/// Forgets a root's deletions, of which there must be some.
pub fn forget(db: &dyn SqlStore, root: RootId) -> Result<()> {
    if undo::is_kept(db, root) {
        for (id, newest) in stored(db, root, None)? {
            undo::keep_deletion(db, root, id, Some(newest))?;
        }
    }
    let sql = "DELETE FROM main._denest_deletions WHERE root = ?";
    db.run(sql, values![root])
}

/// Each deletion takes the place of an earlier one with its id.
pub fn keep(
    db: &dyn SqlStore,
    root: RootId,
    field: &str,
    deletions: &[(ShortDigest, Recency)],
) -> Result<()> {
    if !db.has_deletions()? {
        let sql = "CREATE TABLE main._denest_deletions (
               root INTEGER NOT NULL, id BLOB NOT NULL, field TEXT NOT NULL, newest TEXT NOT NULL,
               PRIMARY KEY (root, id)) WITHOUT ROWID";
        db.run(sql, values![])?;
    }
    if undo::is_kept(db, root) {
        let ids = Vec::from_iter(deletions.iter().map(|(id, _)| *id));
        let mut earlier = HashMap::from_iter(stored(db, root, Some(&ids))?);
        for id in ids {
            undo::keep_deletion(db, root, id, earlier.remove(&id))?;
        }
    }
    for (id, newest) in deletions {
        let sql = "INSERT INTO main._denest_deletions VALUES (?, ?, ?, ?)
                   ON CONFLICT (root, id) DO UPDATE SET (field, newest) = (excluded.field, excluded.newest)";
        db.run(sql, values![root, id[..], field, newest.text()])?;
    }
    Ok(())
}
