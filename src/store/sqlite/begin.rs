//! Begins a transaction, and for writing brings the database to the current format.

use rusqlite::Connection;

use super::catalog::format;
use super::definition::indexes;
use super::definition::objects::Objects;
use super::definition::table_sql::KEY;
use super::transaction::Transaction;
use super::upgrade::upgrade;
use crate::base::error::Result;
use crate::base::monitor::Monitor;
use crate::schema::plan::Table;
use crate::store::sql::{roots, schemas};

/// A consistent snapshot, in whatever format the database has.
pub fn begin_reading<'c>(connection: &'c Connection, monitor: &Monitor) -> Result<Transaction<'c>> {
    let mut db = Transaction::begin(connection, monitor, "BEGIN")?;
    db.format = format::version(&db)?;
    Ok(db)
}

/// Takes the write lock.
pub fn begin_writing<'c>(
    connection: &'c Connection,
    monitor: &Monitor,
    threads: usize,
) -> Result<Transaction<'c>> {
    let mut db = Transaction::begin(connection, monitor, "BEGIN IMMEDIATE")?;
    db.configure_for_writing(threads)?;
    db.format = format::version(&db)?;
    upgrade(&mut db)?;
    restore_indexes(&db)?;
    Ok(db)
}

/// Without the indexes that the user has dropped, reading single documents would take a pass over the tables for each.
fn restore_indexes(db: &Transaction) -> Result<()> {
    let sql = "SELECT (SELECT count(*) FROM main._denest_columns WHERE purpose IN ('id', 'parent_id', 'child_id'))
             > (SELECT count(*) FROM main.sqlite_schema WHERE type = 'index' AND name GLOB '_denest_*' AND tbl_name NOT GLOB '_denest_*')
             + (SELECT count(*) FROM main.sqlite_schema WHERE name IN (SELECT name FROM main._denest_tables) AND instr(sql, ?))";
    if !db.one(sql, [KEY])? {
        return Ok(());
    }
    for root in roots::all(db)? {
        let schema = schemas::read(db, &root)?;
        let lost = Objects::read(db)?.lost_tables(&schema);
        let is_whole = |table: &&Table| !lost.contains(&table.name);
        // Where the user's rows are in the way, a command that writes to this root says so.
        let _ = indexes::create_missing(db, schema.tables.iter().filter(is_whole));
    }
    Ok(())
}
