//! Reads the rows of `--from-table` or `--query`.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use rusqlite::types::ValueRef;

use super::{DatabaseFile, quote};
use crate::error::{Error, Result};
use crate::input::{Selection, TableValue, write_row};
use crate::monitor::Monitor;

/// Writes the column names and the selected rows, for `Source::spool_rows`.
pub fn spool_selection(
    path: &Path,
    selection: &Selection,
    wait: Duration,
    monitor: &Monitor,
    out: &mut dyn Write,
) -> Result<()> {
    DatabaseFile { path, wait, monitor }.with_input(|connection| {
        connection.pragma_update(None, "query_only", true)?;
        let mut statement = connection.prepare(&match selection {
            Selection::Table(name) => format!("SELECT * FROM {}", quote(name)),
            Selection::Query(sql) => sql.clone(),
        })?;
        let width = statement.column_count();
        if !statement.readonly() || width == 0 {
            return Err(Error::usage("--query takes one statement that only reads, such as a SELECT"));
        }
        write_row(statement.column_names().map(|name| TableValue::Text(name.as_bytes())), out)?;
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            write_row((0..width).map(|column| table_value(row.get_ref_unwrap(column))), out)?;
        }
        Ok(())
    })
}

fn table_value(value: ValueRef) -> TableValue {
    match value {
        ValueRef::Null => TableValue::Null,
        ValueRef::Integer(integer) => TableValue::Integer(integer),
        ValueRef::Real(real) => TableValue::Real(real),
        ValueRef::Text(text) => TableValue::Text(text),
        ValueRef::Blob(bytes) => TableValue::Blob(bytes),
    }
}
