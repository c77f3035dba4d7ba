//! What the database remembers of each root table.

use super::interface::SqlStore;
use super::values::{from_json, to_json, values};
use crate::base::error::Result;
use crate::rules::stored::StoredRules;
use crate::store::catalog::{Root, RootId};

pub fn all(db: &dyn SqlStore) -> Result<Vec<Root>> {
    let sql = "SELECT id, name, rules, maps, column_kinds, history_since, views FROM main._denest_roots ORDER BY id";
    db.all(sql, values![], |row| {
        let views: Option<String> = row.get(6)?;
        Ok(Root {
            id: row.get(0)?,
            name: row.get(1)?,
            rules: row.json::<StoredRules>(2)?.0,
            maps: row.json(3)?,
            column_kinds: row.json(4)?,
            history_since: row.get(5)?,
            views: views.map(from_json).transpose()?,
        })
    })
}

/// Adds the root, or updates its record.
pub fn save(db: &dyn SqlStore, root: &Root) -> Result<()> {
    let sql = "INSERT INTO main._denest_roots AS own (id, name, rules, maps, column_kinds, history_since, views, is_full)
               VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, 0) ON CONFLICT (id) DO UPDATE
               SET (rules, maps, column_kinds, history_since, views) = (?3, ?4, ?5, ?6, ?7)
               WHERE (own.rules, own.maps, own.column_kinds, own.history_since, own.views) IS DISTINCT FROM (?3, ?4, ?5, ?6, ?7)";
    db.run(
        sql,
        values![
            root.id,
            root.name,
            to_json(&StoredRules(root.rules.clone()))?,
            to_json(&root.maps)?,
            to_json(&root.column_kinds)?,
            root.history_since,
            root.views.as_ref().map(to_json).transpose()?
        ],
    )
}

/// From here on integer ids are for rows that the user inserts. They are still exact as doubles.
pub const FIRST_USER_NUMBER: i64 = 1_000_000_000_000_000;

/// The highest integer id that a row of any root has had.
pub fn last_row(db: &dyn SqlStore) -> Result<i64> {
    let sql = "SELECT coalesce(max(last_row), 0) FROM main._denest_roots";
    db.one(sql, values![])
}

pub fn save_last_row(db: &dyn SqlStore, root: RootId, last: i64) -> Result<()> {
    let sql = "UPDATE main._denest_roots SET last_row = ?2 WHERE id = ?1 AND last_row < ?2";
    db.run(sql, values![root, last])
}
