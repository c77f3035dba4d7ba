//! The format version, and the numbered files that lead to it.

use crate::base::error::{Error, Result};
use crate::store::sql::values::damaged_catalog;
use crate::store::sqlite::transaction::Transaction;

const MIGRATIONS: [&str; 4] = [
    include_str!("../../../../migrations/001_catalog.sql"),
    include_str!("../../../../migrations/002_format_2.sql"),
    include_str!("../../../../migrations/003_format_3.sql"),
    include_str!("../../../../migrations/004_format_4.sql"),
];

const CURRENT: usize = MIGRATIONS.len();

/// The database's format version; 0 if it has no catalog. A newer one is refused.
pub fn version(db: &Transaction) -> Result<usize> {
    if !db.has_table("_denest_format")? {
        if db.has_table("_denest_roots")? {
            return Err(damaged_catalog("_denest_format is gone"));
        }
        return Ok(0);
    }
    let version: u32 = db
        .one("SELECT max(version) FROM main._denest_format", [])
        .map_err(|error| damaged_catalog(&error).caused_by(error))?;
    if version as usize > CURRENT {
        let message = format!(
            "the database has format {version}, which is newer than this denest's format {CURRENT}"
        );
        return Err(Error::database(message).hint("upgrade denest to open it"));
    }
    Ok(version as usize)
}

/// Runs the files that the database has not had.
pub fn migrate(db: &mut Transaction) -> Result<()> {
    for migration in &MIGRATIONS[db.format..] {
        db.connection.execute_batch(migration)?;
        db.format += 1;
        let sql = "UPDATE main._denest_format SET version = ?";
        db.run(sql, [db.format as i64])?;
    }
    Ok(())
}
