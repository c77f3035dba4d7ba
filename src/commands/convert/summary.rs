//! A first pass over the rows. Types are chosen from what the columns hold, since the user may have edited them.

use super::cell::OutputCell;
use super::job::ConvertJob;
use super::rows::each_row;
use super::tables::SourceTable;
use crate::base::error::Result;
use crate::schema::plan::{Census, IsoSpelling, TimeTypes, ValueTypes};
use crate::store::catalog::WholeTables;

#[derive(Clone, Default)]
pub struct ColumnSummary {
    /// Of its values; if it has only nulls, of those that it was made for.
    pub types: ValueTypes,
    pub has_nulls: bool,
    /// The magnitude of its largest 64-bit integer.
    pub largest_integer: u64,
    /// In bytes, of its texts and long integers.
    pub longest_text: usize,
    text_bytes: u64,
    pub census: Census,
}

impl ColumnSummary {
    /// The cell as a value of the column's type. Among times, an empty text is NULL.
    pub fn typed<'a>(&self, cell: OutputCell<'a>) -> OutputCell<'a> {
        match cell {
            OutputCell::Text(text) if self.types.has_times() => {
                let read = IsoSpelling::read(text.as_bytes());
                read.map_or(OutputCell::Null, |(moment, _)| OutputCell::Time(moment))
            }
            _ => cell,
        }
    }

    fn add(&mut self, cell: OutputCell, times: TimeTypes) {
        match cell {
            OutputCell::Text(text) => self.census.add_string(text.as_bytes(), times),
            _ => self.census.add(cell.value_type(), 1),
        }
        match cell {
            OutputCell::Null => self.has_nulls = true,
            OutputCell::Boolean(_) | OutputCell::Real(_) | OutputCell::Time(_) => {}
            OutputCell::Integer(integer) => {
                self.largest_integer = self.largest_integer.max(integer.unsigned_abs());
            }
            OutputCell::Digits(_)
            | OutputCell::Decimal(..)
            | OutputCell::Text(_)
            | OutputCell::Blob(_) => {
                let length = cell.text().len();
                self.text_bytes += length as u64;
                self.longest_text = self.longest_text.max(length);
            }
        }
    }
}

pub struct TableSummary<'j> {
    pub table: &'j SourceTable,
    pub columns: Vec<ColumnSummary>,
    pub rows: u64,
    /// The cells that are not NULL.
    pub values: u64,
    pub text_bytes: u64,
}

/// One summary a table. It leaves the monitor at the start of the second pass.
pub fn summarize<'j>(job: &ConvertJob<'j>) -> Result<Vec<TableSummary<'j>>> {
    job.begin_pass("reading");
    let mut summaries = Vec::new();
    for table in job.tables {
        summaries.push(summarize_table(job.db, table)?);
    }
    job.begin_pass("writing");
    Ok(summaries)
}

fn summarize_table<'j>(db: &dyn WholeTables, table: &'j SourceTable) -> Result<TableSummary<'j>> {
    let mut columns = vec![ColumnSummary::default(); table.columns.len()];
    let rows = each_row(db, table, |cells| {
        for ((&cell, summary), column) in cells.iter().zip(&mut columns).zip(&table.columns) {
            let times = if column.may_be_times {
                TimeTypes::All
            } else {
                TimeTypes::None
            };
            summary.add(cell, times);
        }
        Ok(())
    })?;
    let mut values = 0;
    let mut text_bytes = 0;
    for (summary, column) in columns.iter_mut().zip(&table.columns) {
        values += summary.census.total();
        text_bytes += summary.text_bytes;
        summary.types = summary.census.added_to(ValueTypes::default(), true);
        if summary.types.is_empty() {
            summary.types = column.types;
        }
    }
    Ok(TableSummary {
        table,
        columns,
        rows,
        values,
        text_bytes,
    })
}
