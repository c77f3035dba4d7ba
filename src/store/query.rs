//! Reads the rows of `--from-table` or `--query`.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;
use std::time::Duration;

use rusqlite::types::ValueRef;

use super::{DatabaseFile, quote};
use crate::error::{Error, Result};
use crate::input::{Selection, write_row};
use crate::monitor::Monitor;

/// Sets the selected rows aside in a temporary file.
pub fn spool_selection(path: &Path, selection: &Selection, monitor: &Monitor) -> Result<File> {
    DatabaseFile { path, wait: Duration::from_secs(10), monitor }.with_input(|connection| {
        connection.pragma_update(None, "query_only", true)?;
        let mut statement = connection.prepare(&match selection {
            Selection::Table(name) => format!("SELECT * FROM {}", quote(name)),
            Selection::Query(sql) => sql.clone(),
        })?;
        let width = statement.column_count();
        if !statement.readonly() || width == 0 {
            return Err(Error::usage("--query takes one statement that only reads, such as a SELECT"));
        }
        let mut out = BufWriter::new(tempfile::tempfile()?);
        write_row(statement.column_names().map(ValueRef::from), &mut out)?;
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            write_row((0..width).map(|column| row.get_ref_unwrap(column)), &mut out)?;
        }
        Ok(out.into_inner().map_err(std::io::IntoInnerError::into_error)?)
    })
}
