//! The files and streams that have been loaded into each root table.

use rusqlite::{Params, params};
use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::input::Dialect;
use crate::reconcile::{SourceEnd, SourceId};
use crate::store::catalog::{RootId, SourceList, SourceRecord};
use crate::store::sqlite::sql::{json_in, to_json};
use crate::store::sqlite::transaction::Transaction;

/// The JSON of the column `dialect`.
#[derive(Serialize, Deserialize)]
struct HowRead {
    #[serde(flatten)]
    dialect: Dialect,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    end: Option<SourceEnd>,
}

fn select(db: &Transaction, clauses: &str, parameters: impl Params) -> Result<Vec<SourceRecord>> {
    let newer_columns = match db.format {
        0 => return Ok(Vec::new()),
        1 => "NULL, NULL, 0",
        _ => "location, size, is_table",
    };
    let sql = format!(
        "SELECT id, name, root, is_file, seed, dialect, ids_unique, had_lists, last_load, {newer_columns}
         FROM main._denest_sources {clauses}"
    );
    db.all(&sql, parameters, |row| {
        let HowRead { dialect, end } = json_in(row, 5)?;
        Ok(SourceRecord {
            id: row.get(0)?,
            name: row.get(1)?,
            root: row.get(2)?,
            is_file: row.get(3)?,
            seed: row.get(4)?,
            dialect,
            end,
            ids_unique: row.get(6)?,
            had_lists: row.get(7)?,
            last_load: row.get(8)?,
            location: row.get(9)?,
            size: row.get(10)?,
            is_from_format_1: row.get::<_, Option<i64>>(10)?.is_none(),
            is_table: row.get(11)?,
        })
    })
}

impl SourceList for Transaction<'_> {
    fn sources_named(&self, name: &str) -> Result<Vec<SourceRecord>> {
        select(self, "WHERE name = ? ORDER BY last_load DESC", [name])
    }

    fn sources_starting_with(&self, prefix: &str) -> Result<Vec<SourceRecord>> {
        select(
            self,
            "WHERE name >= ?1 AND name < ?1 || char(0x10FFFF) ORDER BY name",
            [prefix],
        )
    }

    fn file_sources(&self) -> Result<Vec<SourceRecord>> {
        select(
            self,
            "WHERE is_file AND name IS NOT NULL ORDER BY last_load DESC, id DESC",
            [],
        )
    }

    fn sources_holding(&self, root: RootId) -> Result<Vec<SourceRecord>> {
        select(
            self,
            "AS s WHERE root = ? AND EXISTS (SELECT 1 FROM main._denest_holdings WHERE source = s.id)",
            [root],
        )
    }

    fn has_seeded_source(&self, root: RootId) -> Result<bool> {
        let sql =
        "SELECT EXISTS (SELECT 1 FROM main._denest_sources s WHERE root = ? AND seed IS NOT NULL
               AND EXISTS (SELECT 1 FROM main._denest_holdings WHERE source = s.id))";
        self.one(sql, [root])
    }

    fn has_other_sources(&self, root: RootId, source: SourceId) -> Result<bool> {
        self.one(
            "SELECT EXISTS (SELECT 1 FROM main._denest_sources WHERE root = ? AND id != ?)",
            params![root, source],
        )
    }

    fn source_label(&self, source: SourceId) -> Result<String> {
        let name: Option<String> = self
            .column(
                "SELECT name FROM main._denest_sources WHERE id = ?",
                [source],
            )?
            .pop()
            .flatten();
        Ok(name.unwrap_or("-".into()))
    }

    fn create_source(
        &self,
        root: RootId,
        name: Option<&str>,
        is_file: bool,
    ) -> Result<SourceRecord> {
        let sql = "INSERT INTO main._denest_sources (name, root, is_file, dialect, ids_unique, had_lists, last_load)
               VALUES (?, ?, ?, '{}', 1, 0, 0)";
        self.run(sql, params![name, root, is_file])?;
        Ok(select(self, "WHERE id = ?", [self.connection.last_insert_rowid()])?.remove(0))
    }

    fn save_source(&self, source: &SourceRecord) -> Result<()> {
        let sql = "UPDATE main._denest_sources
               SET (name, seed, dialect, ids_unique, had_lists, last_load, location, size, is_table)
               = (?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ?";
        let SourceRecord {
            id,
            name,
            seed,
            dialect,
            ids_unique,
            had_lists,
            last_load,
            location,
            size,
            is_table,
            end,
            ..
        } = source;
        self.run(
            sql,
            params![
                name,
                seed,
                to_json(&HowRead {
                    dialect: dialect.clone(),
                    end: end.clone()
                })?,
                ids_unique,
                had_lists,
                last_load,
                location,
                size,
                is_table,
                id
            ],
        )
        .map(drop)
    }
}
