//! The files and streams that have been loaded into each root table.

use serde::{Deserialize, Serialize};

use super::interface::SqlStore;
use super::values::{to_json, values};
use crate::base::error::Result;
use crate::input::Dialect;
use crate::reconcile::{SourceEnd, SourceId};
use crate::store::catalog::{RootId, SourceRecord};

/// The JSON of the column `dialect`.
#[derive(Serialize, Deserialize)]
struct HowRead {
    #[serde(flatten)]
    dialect: Dialect,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    end: Option<SourceEnd>,
}

pub fn all(db: &dyn SqlStore) -> Result<Vec<SourceRecord>> {
    let newer_columns = if db.predates(2) {
        "NULL, NULL, 0"
    } else {
        "location, size, is_table"
    };
    let sql = format!(
        "SELECT id, name, root, is_file, seed, dialect, ids_unique, had_lists, last_load, {newer_columns}
         FROM main._denest_sources ORDER BY id"
    );
    db.all(&sql, values![], |row| {
        let HowRead { dialect, end } = row.json(5)?;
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
            is_from_format_1: row.get::<Option<i64>>(10)?.is_none(),
            is_table: row.get(11)?,
        })
    })
}

pub fn with_unique_ids(db: &dyn SqlStore, root: RootId) -> Result<Vec<SourceId>> {
    let sql = "SELECT id FROM main._denest_sources WHERE root = ? AND ids_unique = 1";
    db.column(sql, values![root])
}

/// Adds the source, or updates its record.
pub fn save(db: &dyn SqlStore, source: &SourceRecord) -> Result<()> {
    let columns = "name, seed, dialect, ids_unique, had_lists, last_load, location, size, is_table";
    let settings = "?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12";
    let sql = format!(
        "INSERT INTO main._denest_sources (id, root, is_file, {columns}) VALUES (?1, ?2, ?3, {settings})
         ON CONFLICT (id) DO UPDATE SET ({columns}) = ({settings})"
    );
    let how_read = HowRead {
        dialect: source.dialect.clone(),
        end: source.end.clone(),
    };
    db.run(
        &sql,
        values![
            source.id,
            source.root,
            source.is_file,
            source.name,
            source.seed,
            to_json(&how_read)?,
            source.ids_unique,
            source.had_lists,
            source.last_load,
            source.location,
            source.size,
            source.is_table
        ],
    )
}
