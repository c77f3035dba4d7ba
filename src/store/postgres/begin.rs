//! Begins a transaction, and for writing brings the catalog to the current format.

use std::time::Duration;

use super::connection::{PostgresAddress, Session};
use super::statements::literal;
use super::transaction::PostgresTransaction;
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::store::sql::values::damaged_catalog;

const MIGRATIONS: [&str; 1] = [include_str!("../../../migrations/postgres/001_catalog.sql")];

/// Compiling a statement takes longer than ours run.
const NO_JIT: &str = "SET LOCAL jit = off";

/// One snapshot of a schema that has a catalog.
pub fn begin_reading(
    address: &PostgresAddress,
    monitor: &Monitor,
    wait: Duration,
) -> Result<PostgresTransaction> {
    let db = PostgresTransaction::new(Session::begin_reading(address, monitor, wait)?, monitor, 1);
    if format_of(&db)? == 0 {
        let message = format!(
            "nothing has been loaded into the schema {}",
            db.session()?.schema()
        );
        return Err(Error::database(message));
    }
    // A table that is emptied or rewritten looks empty to an earlier snapshot. So the locks come before the snapshot.
    let sql = format!(
        "SELECT c.oid::regclass::text FROM {} JOIN pg_class c ON c.oid = relation
         WHERE has_table_privilege(c.oid, 'SELECT') ORDER BY c.oid",
        db.table("_denest_relations")
    );
    let tables: Vec<String> = db.first_column(&sql)?;
    if !tables.is_empty() {
        let path = format!("SET LOCAL search_path = {}, pg_temp", db.schema);
        let lock = format!(
            "{path}; LOCK TABLE {} IN ACCESS SHARE MODE",
            tables.join(", ")
        );
        db.session()?.read_again_after(&lock)?;
    }
    db.queue(NO_JIT);
    Ok(db)
}

/// Takes the writers' lock.
pub fn begin_writing(
    address: &PostgresAddress,
    monitor: &Monitor,
    wait: Duration,
    threads: usize,
) -> Result<PostgresTransaction> {
    let session = Session::begin_writing(address, monitor, wait)?;
    let mut db = PostgresTransaction::new(session, monitor, threads);
    let format = format_of(&db)?;
    db.queue(NO_JIT);
    db.owner = other_owner(&db)?;
    for (migration, version) in MIGRATIONS.iter().zip(1..).skip(format) {
        db.define(migration);
        db.queue(&format!(
            "UPDATE {} SET version = {version}",
            db.table("_denest_format")
        ));
    }
    Ok(db)
}

/// A table that a member of the catalog's role kept for itself would stop that role's next load.
fn other_owner(db: &PostgresTransaction) -> Result<Option<String>> {
    let sql = format!(
        "SELECT relowner::regrole::text FROM pg_class WHERE oid = to_regclass({})
         AND pg_get_userbyid(relowner) <> current_user AND pg_has_role(relowner, 'USAGE')
         AND has_schema_privilege(relowner, relnamespace, 'CREATE')",
        literal(&db.table("_denest_format"))
    );
    Ok(db.first_column(&sql)?.pop())
}

/// 0 if there is no catalog. A newer format is refused, and so is a database that cannot hold every text.
fn format_of(db: &PostgresTransaction) -> Result<usize> {
    let [format, roots] = ["_denest_format", "_denest_roots"].map(|name| db.table(name));
    let sql = format!(
        "SELECT current_setting('server_encoding'), to_regclass({}) IS NOT NULL, to_regclass({}) IS NOT NULL",
        literal(&format),
        literal(&roots)
    );
    let mut found = (String::new(), false, false);
    db.each_row(&sql, |row| {
        found = (row.get(0)?, row.get(1)?, row.get(2)?);
        Ok(())
    })?;
    let (encoding, has_format, has_roots) = found;
    if encoding != "UTF8" {
        let message = format!(
            "the database has the encoding {encoding}, which cannot hold all that JSON can"
        );
        return Err(Error::database(message).hint("use one that was made with ENCODING 'UTF8'"));
    }
    if !has_format && has_roots {
        return Err(damaged_catalog("_denest_format is gone"));
    }
    if !has_format {
        return Ok(0);
    }
    let version: u32 = db.scalar(&format!("SELECT max(version) FROM {format}"))?;
    if version as usize > MIGRATIONS.len() {
        let message = format!(
            "the schema has format {version}, which is newer than this denest's format {}",
            MIGRATIONS.len()
        );
        return Err(Error::database(message).hint("upgrade denest to open it"));
    }
    Ok(version as usize)
}
