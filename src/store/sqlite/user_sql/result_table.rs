//! A result as a table, for the writers that go through their rows twice.

use rusqlite::{Connection, params_from_iter};

use super::reader::ReadOnlyDatabase;
use crate::base::error::Result;
use crate::store::sqlite::sql::{quote, quote_all};

/// Runs the statement once, and gives a database with its rows in `table`. That has no name on the disk.
pub fn store_result(
    database: &ReadOnlyDatabase,
    sql: &str,
    table: &str,
    columns: &[&str],
) -> Result<Connection> {
    let connection = Connection::open("")?;
    let table = quote(table);
    let names = quote_all(columns.iter().copied());
    connection.execute_batch(&format!("BEGIN; CREATE TABLE {table} ({names})"))?;
    let parameters = vec!["?"; columns.len()].join(", ");
    let mut insert = connection.prepare(&format!("INSERT INTO {table} VALUES ({parameters})"))?;
    database.each_row(sql, |values| {
        insert.execute(params_from_iter(values))?;
        Ok(())
    })?;
    drop(insert);
    connection.execute_batch("COMMIT")?;
    Ok(connection)
}
