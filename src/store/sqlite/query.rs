//! Reads the rows of `--from-table` or `--query`.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use super::file::DatabaseFile;
use super::sql::{quote, value_of};
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::base::value::Value;
use crate::input::{Selection, write_row};

/// Writes the column names and the selected rows, for `Source::spool_rows`.
pub fn spool_selection(
    path: &Path,
    selection: &Selection,
    wait: Duration,
    monitor: &Monitor,
    out: &mut dyn Write,
) -> Result<()> {
    let file = DatabaseFile {
        path: path.to_owned(),
        wait,
        monitor: monitor.clone(),
    };
    file.with_input(|connection| {
        connection.pragma_update(None, "query_only", true)?;
        let mut statement = connection.prepare(&match selection {
            Selection::Table(name) => format!("SELECT * FROM {}", quote(name)),
            Selection::Query(sql) => sql.clone(),
        })?;
        let width = statement.column_count();
        if !statement.readonly() || width == 0 {
            return Err(Error::usage(
                "--query takes one statement that only reads, such as a SELECT",
            ));
        }
        let names = statement.column_names();
        write_row(names.map(|name| Value::Text(name.as_bytes())), out)?;
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            let values: Result<Vec<Value>> =
                (0..width).map(|column| value_of(row, column)).collect();
            write_row(values?.into_iter(), out)?;
        }
        Ok(())
    })
}
