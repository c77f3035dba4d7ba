//! `_denest_deletions`. Only a database that has had a deletion under `--newest` has the table.

use foldhash::HashMap;
use rusqlite::params;

use crate::base::error::Result;
use crate::json::hash::ShortDigest;
use crate::rules::document::Recency;
use crate::store::catalog::{Deletions, RootId};
use crate::store::sqlite::transaction::Transaction;

fn has_table(db: &Transaction) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT 1 FROM main.sqlite_schema WHERE name = '_denest_deletions')";
    db.one(sql, [])
}

impl Deletions for Transaction<'_> {
    fn deletions(
        &self,
        root: RootId,
        field: &str,
        ids: &[ShortDigest],
    ) -> Result<HashMap<ShortDigest, Recency>> {
        let mut found = HashMap::default();
        if !has_table(self)? {
            return Ok(found);
        }
        let sql =
            "SELECT newest FROM main._denest_deletions WHERE root = ? AND id = ? AND field = ?";
        for &id in ids {
            if let Some(newest) = self.column::<String>(sql, params![root, id, field])?.pop() {
                found.insert(id, Recency::from_text(&newest));
            }
        }
        Ok(found)
    }

    fn count_deletions(&self, root: RootId, field: &str) -> Result<u64> {
        if !has_table(self)? {
            return Ok(0);
        }
        let sql = "SELECT count(*) FROM main._denest_deletions WHERE root = ? AND field = ?";
        Ok(self.one::<i64>(sql, params![root, field])? as u64)
    }

    fn forget_deletions(&self, root: RootId) -> Result<()> {
        self.run("DELETE FROM main._denest_deletions WHERE root = ?", [root])
            .map(drop)
    }

    fn keep_deletions(
        &self,
        root: RootId,
        field: &str,
        deletions: &[(ShortDigest, Recency)],
    ) -> Result<()> {
        self.run(
            "CREATE TABLE IF NOT EXISTS main._denest_deletions (
               root INTEGER NOT NULL, id BLOB NOT NULL, field TEXT NOT NULL, newest TEXT NOT NULL,
               PRIMARY KEY (root, id)) WITHOUT ROWID",
            [],
        )?;
        for (id, newest) in deletions {
            let sql = "INSERT OR REPLACE INTO main._denest_deletions VALUES (?, ?, ?, ?)";
            self.run(sql, params![root, id, field, newest.text()])?;
        }
        Ok(())
    }
}
