//! A folder with a CSV file for each table.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use super::cell::OutputCell;
use super::job::ConvertJob;
use super::names::file_names;
use super::rows::each_row;
use super::tables::SourceTable;
use crate::base::error::Result;
use crate::input::csv_cell::{is_formula, write_csv_text};

const FORMULAS: &str =
    "text that a spreadsheet would run has an apostrophe in front, which --verbatim leaves out";

pub fn write(job: &mut ConvertJob, folder: &Path, is_verbatim: bool) -> Result<()> {
    fs::create_dir(folder)?;
    job.begin_pass("writing");
    let db = job.db;
    for (table, name) in job.tables.iter().zip(file_names(job.tables)) {
        job.table_named(table, &name);
        let name = format!("{name}.csv");
        let mut file = BufWriter::with_capacity(1 << 16, File::create_new(folder.join(&name))?);
        let mut line = Vec::new();
        let mut write_row = |cells: &[OutputCell]| {
            line.clear();
            write_line(job, table, cells, is_verbatim, &mut line);
            Ok(file.write_all(&line)?)
        };
        let header = table
            .columns
            .iter()
            .map(|column| OutputCell::Text(&column.name));
        write_row(&Vec::from_iter(header))?;
        let rows = each_row(db, table, write_row)?;
        file.flush()?;
        job.wrote(table, &name, rows);
    }
    Ok(())
}

pub fn write_line(
    job: &mut ConvertJob,
    table: &SourceTable,
    cells: &[OutputCell],
    is_verbatim: bool,
    line: &mut Vec<u8>,
) {
    for (column, &cell) in cells.iter().enumerate() {
        if column > 0 {
            line.push(b',');
        }
        match cell {
            // Unlike NULL, an empty text is in quotes.
            OutputCell::Text("") => line.extend_from_slice(b"\"\""),
            OutputCell::Text(text) => {
                let is_guarded = !is_verbatim && is_formula(text.as_bytes());
                if is_guarded {
                    job.count_value(FORMULAS, table, column);
                }
                write_csv_text(text.as_bytes(), is_guarded, line);
            }
            _ => cell.write(line),
        }
    }
    line.push(b'\n');
}
