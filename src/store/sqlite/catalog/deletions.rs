//! `_denest_deletions`. Only a database that has had a deletion under `--newest` has the table.

use foldhash::HashMap;
use rusqlite::{Row, params};

use super::undo;
use crate::base::error::Result;
use crate::json::hash::ShortDigest;
use crate::rules::document::Recency;
use crate::store::catalog::RootId;
use crate::store::sqlite::transaction::Transaction;

pub fn find(
    db: &Transaction,
    root: RootId,
    field: &str,
    ids: Option<&[ShortDigest]>,
) -> Result<HashMap<ShortDigest, Recency>> {
    let mut found = HashMap::default();
    if !db.has_table("_denest_deletions")? {
        return Ok(found);
    }
    let mut add = |row: &Row| {
        found.insert(row.get(0)?, Recency::from_text(&row.get::<_, String>(1)?));
        Ok(())
    };
    let all = "SELECT id, newest FROM main._denest_deletions WHERE root = ? AND field = ?";
    let Some(ids) = ids else {
        db.each(all, params![root, field], add)?;
        return Ok(found);
    };
    let one = format!("{all} AND id = ?");
    for id in ids {
        db.each(&one, params![root, field, id], &mut add)?;
    }
    Ok(found)
}

/// Forgets a root's deletions, of which there must be some.
pub fn forget(db: &Transaction, root: RootId) -> Result<()> {
    undo::keep_deletions(db, root)?;
    let sql = "DELETE FROM main._denest_deletions WHERE root = ?";
    db.run(sql, [root])
}

/// Each deletion takes the place of an earlier one with its id.
pub fn keep(
    db: &Transaction,
    root: RootId,
    field: &str,
    deletions: &[(ShortDigest, Recency)],
) -> Result<()> {
    let sql = "CREATE TABLE IF NOT EXISTS main._denest_deletions (
               root INTEGER NOT NULL, id BLOB NOT NULL, field TEXT NOT NULL, newest TEXT NOT NULL,
               PRIMARY KEY (root, id)) WITHOUT ROWID";
    db.run_once(sql)?;
    for (id, newest) in deletions {
        undo::keep_deletion(db, root, *id)?;
        let sql = "INSERT OR REPLACE INTO main._denest_deletions VALUES (?, ?, ?, ?)";
        db.run(sql, params![root, id, field, newest.text()])?;
    }
    Ok(())
}
