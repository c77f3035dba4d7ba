//! What the database remembers of each root table.

use rusqlite::params;

use crate::base::error::Result;
use crate::rules::stored::StoredRules;
use crate::store::catalog::Root;
use crate::store::sqlite::sql::{from_json, json_in, to_json};
use crate::store::sqlite::transaction::Transaction;

pub fn all(db: &Transaction) -> Result<Vec<Root>> {
    let sql = "SELECT id, name, rules, maps, column_kinds, history_since, views FROM main._denest_roots ORDER BY id";
    db.all(sql, [], |row| {
        let views: Option<String> = row.get(6)?;
        Ok(Root {
            id: row.get(0)?,
            name: row.get(1)?,
            rules: json_in::<StoredRules>(row, 2)?.0,
            maps: json_in(row, 3)?,
            column_kinds: json_in(row, 4)?,
            history_since: row.get(5)?,
            views: views.as_deref().map(from_json).transpose()?,
        })
    })
}

/// Adds the root, or updates its record.
pub fn save(db: &Transaction, root: &Root) -> Result<()> {
    let sql = "INSERT INTO main._denest_roots (id, name, rules, maps, column_kinds, history_since, views, is_full)
               VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, 0) ON CONFLICT (id) DO UPDATE
               SET (rules, maps, column_kinds, history_since, views) = (?3, ?4, ?5, ?6, ?7)
               WHERE (rules, maps, column_kinds, history_since, views) IS NOT (?3, ?4, ?5, ?6, ?7)";
    let values = params![
        root.id,
        root.name,
        to_json(&StoredRules(root.rules.clone()))?,
        to_json(&root.maps)?,
        to_json(&root.column_kinds)?,
        root.history_since,
        root.views.as_ref().map(to_json).transpose()?
    ];
    db.run(sql, values)
}
