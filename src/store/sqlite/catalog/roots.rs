//! What the database remembers of each root table.

use rusqlite::params;

use crate::base::error::Result;
use crate::rules::stored::StoredRules;
use crate::store::catalog::{Root, RootId, Roots};
use crate::store::sqlite::sql::{from_json, json_in, to_json};
use crate::store::sqlite::transaction::Transaction;

impl Roots for Transaction<'_> {
    fn roots(&self) -> Result<Vec<Root>> {
        if self.format == 0 {
            return Ok(Vec::new());
        }
        let sql = "SELECT id, name, rules, maps, column_kinds, history_since, views FROM main._denest_roots ORDER BY id";
        self.all(sql, [], |row| {
            Ok(Root {
                id: row.get(0)?,
                name: row.get(1)?,
                rules: json_in::<StoredRules>(row, 2)?.0,
                maps: json_in(row, 3)?,
                column_kinds: json_in(row, 4)?,
                history_since: row.get(5)?,
                views: row
                    .get::<_, Option<String>>(6)?
                    .as_deref()
                    .map(from_json)
                    .transpose()?,
            })
        })
    }

    fn find_root(&self, name: &str) -> Result<Option<Root>> {
        let mut roots = self.roots()?;
        if let Some(position) = roots
            .iter()
            .position(|root| root.name.eq_ignore_ascii_case(name))
        {
            return Ok(Some(roots.swap_remove(position)));
        }
        if roots.is_empty() {
            return Ok(None);
        }
        let ids: Vec<RootId> = self.column(
            "SELECT root FROM main._denest_tables WHERE number = 0 AND name = ? COLLATE NOCASE",
            [name],
        )?;
        Ok(roots.into_iter().find(|root| ids.contains(&root.id)))
    }

    fn owner_of_child(&self, table: &str) -> Result<Option<String>> {
        let sql =
            "SELECT r.name FROM main._denest_tables t JOIN main._denest_roots r ON r.id = t.root
               WHERE t.number > 0 AND t.name = ? COLLATE NOCASE";
        Ok(self.column(sql, [table])?.pop())
    }

    fn create_root(&self, name: &str) -> Result<Root> {
        self.run(
        "INSERT INTO main._denest_roots (name, rules, maps, column_kinds, is_full) VALUES (?, '{}', '{}', '{}', 0)",
        [name],
    )?;
        self.require_root(name)
    }

    fn save_root(&self, root: &Root) -> Result<()> {
        let sql = "UPDATE main._denest_roots SET (rules, maps, column_kinds, history_since, views) = (?2, ?3, ?4, ?5, ?6)
               WHERE id = ?1 AND (rules, maps, column_kinds, history_since, views) IS NOT (?2, ?3, ?4, ?5, ?6)";
        let views = root.views.as_ref().map(to_json).transpose()?;
        self.run(
            sql,
            params![
                root.id,
                to_json(&StoredRules(root.rules.clone()))?,
                to_json(&root.maps)?,
                to_json(&root.column_kinds)?,
                root.history_since,
                views
            ],
        )?;
        Ok(())
    }
}
