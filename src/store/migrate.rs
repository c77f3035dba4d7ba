//! The format version, and the numbered files that lead to it.

use rusqlite::Connection;

use super::damaged_catalog;
use crate::error::{Error, Result};

const MIGRATIONS: [&str; 2] =
    [include_str!("../../migrations/001_catalog.sql"), include_str!("../../migrations/002_format_2.sql")];

/// The database's format version; 0 if it has no catalog. A newer one is refused.
pub fn version(connection: &Connection) -> Result<usize> {
    let mut catalog = connection
        .prepare(r"SELECT name FROM main.sqlite_schema WHERE type = 'table' AND name LIKE '\_denest\_%' ESCAPE '\'")?;
    let names: Vec<String> = catalog.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    if !names.iter().any(|name| name == "_denest_format") {
        return if names.iter().any(|name| name == "_denest_roots") {
            Err(damaged_catalog("_denest_format is gone"))
        } else {
            Ok(0)
        };
    }
    let version: u32 = connection
        .query_row("SELECT max(version) FROM main._denest_format", [], |row| row.get(0))
        .map_err(damaged_catalog)?;
    if version as usize > MIGRATIONS.len() {
        let known = MIGRATIONS.len();
        return Err(Error::database(format!(
            "the database has format {version}, which is newer than this denest's format {known}"
        ))
        .hint("upgrade denest to open it"));
    }
    Ok(version as usize)
}

pub fn upgrade(connection: &Connection) -> Result<()> {
    for (migration, number) in MIGRATIONS.iter().zip(1..).skip(version(connection)?) {
        connection.execute_batch(migration)?;
        connection.execute("UPDATE main._denest_format SET version = ?", [number])?;
    }
    Ok(())
}
