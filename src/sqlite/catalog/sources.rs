//! The files and streams that have been loaded into each root table.

use rusqlite::{Params, params};

use crate::error::Result;
use crate::input::Dialect;
use crate::reconcile::SourceId;
use crate::sqlite::sql::{RootId, json_in, to_json};
use crate::sqlite::transaction::Transaction;

#[derive(Clone, Debug)]
pub struct SourceRecord {
    pub id: SourceId,
    /// `None` for an unnamed stream.
    pub name: Option<String>,
    pub root: RootId,
    /// The name is a path, not one that `--source` gave.
    pub is_file: bool,
    pub seed: Option<String>,
    pub dialect: Dialect,
    /// As last loaded, its natural ids told its documents apart.
    pub ids_unique: bool,
    /// As last loaded, the `records` rule found nothing but arrays.
    pub had_lists: bool,
    pub last_load: i64,
    /// A hash of the file's absolute path.
    pub location: Option<i64>,
    pub size: Option<i64>,
    /// It was last loaded in format 1, which kept no size.
    pub is_from_format_1: bool,
    /// Its documents are rows.
    pub is_table: bool,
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
        Ok(SourceRecord {
            id: row.get(0)?,
            name: row.get(1)?,
            root: row.get(2)?,
            is_file: row.get(3)?,
            seed: row.get(4)?,
            dialect: json_in(row, 5)?,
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

/// The sources of this name, one a root, the last loaded first.
pub fn named(db: &Transaction, name: &str) -> Result<Vec<SourceRecord>> {
    select(db, "WHERE name = ? ORDER BY last_load DESC", [name])
}

pub fn starting_with(db: &Transaction, prefix: &str) -> Result<Vec<SourceRecord>> {
    select(
        db,
        "WHERE name >= ?1 AND name < ?1 || char(0x10FFFF) ORDER BY name",
        [prefix],
    )
}

/// The sources that are files, the last loaded first.
pub fn files(db: &Transaction) -> Result<Vec<SourceRecord>> {
    select(
        db,
        "WHERE is_file AND name IS NOT NULL ORDER BY last_load DESC, id DESC",
        [],
    )
}

/// The sources that hold any of a root's documents.
pub fn holding(db: &Transaction, root: RootId) -> Result<Vec<SourceRecord>> {
    select(
        db,
        "AS s WHERE root = ? AND EXISTS (SELECT 1 FROM main._denest_holdings WHERE source = s.id)",
        [root],
    )
}

/// Whether a source with a seed holds any of a root's documents.
pub fn has_seeded(db: &Transaction, root: RootId) -> Result<bool> {
    let sql =
        "SELECT EXISTS (SELECT 1 FROM main._denest_sources s WHERE root = ? AND seed IS NOT NULL
               AND EXISTS (SELECT 1 FROM main._denest_holdings WHERE source = s.id))";
    db.one(sql, [root])
}

pub fn has_others(db: &Transaction, root: RootId, source: SourceId) -> Result<bool> {
    db.one(
        "SELECT EXISTS (SELECT 1 FROM main._denest_sources WHERE root = ? AND id != ?)",
        params![root, source],
    )
}

/// As messages show it.
pub fn label(db: &Transaction, source: SourceId) -> Result<String> {
    let name: Option<String> = db
        .column(
            "SELECT name FROM main._denest_sources WHERE id = ?",
            [source],
        )?
        .pop()
        .flatten();
    Ok(name.unwrap_or("-".into()))
}

pub fn create(
    db: &Transaction,
    root: RootId,
    name: Option<&str>,
    is_file: bool,
) -> Result<SourceRecord> {
    let sql = "INSERT INTO main._denest_sources (name, root, is_file, dialect, ids_unique, had_lists, last_load)
               VALUES (?, ?, ?, '{}', 1, 0, 0)";
    db.run(sql, params![name, root, is_file])?;
    Ok(select(db, "WHERE id = ?", [db.connection.last_insert_rowid()])?.remove(0))
}

pub fn save(db: &Transaction, source: &SourceRecord) -> Result<()> {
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
        ..
    } = source;
    db.run(
        sql,
        params![
            name,
            seed,
            to_json(dialect)?,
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
