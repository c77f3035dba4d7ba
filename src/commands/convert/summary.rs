//! A first pass over the rows. Types are chosen from what the columns hold, since the user may have edited them.

use super::cell::OutputCell;
use super::rows::each_row;
use super::tables::SourceTable;
use crate::base::error::Result;
use crate::schema::plan::{Census, ValueTypes};
use crate::store::sqlite::Transaction;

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
    fn add(&mut self, cell: OutputCell) {
        self.types = self.types.with(cell.value_type());
        match cell {
            OutputCell::Text(text) => self.census.add_string(text.as_bytes()),
            _ => self.census.add(cell.value_type(), 1),
        }
        match cell {
            OutputCell::Null => self.has_nulls = true,
            OutputCell::Boolean(_) | OutputCell::Real(_) => {}
            OutputCell::Integer(integer) => {
                self.largest_integer = self.largest_integer.max(integer.unsigned_abs());
            }
            OutputCell::Digits(_) | OutputCell::Text(_) | OutputCell::Blob(_) => {
                self.measure(&cell.text())
            }
        }
    }

    fn measure(&mut self, text: &str) {
        self.text_bytes += text.len() as u64;
        self.longest_text = self.longest_text.max(text.len());
    }
}

pub struct TableSummary {
    pub columns: Vec<ColumnSummary>,
    pub rows: u64,
    /// The cells that are not NULL.
    pub values: u64,
    pub text_bytes: u64,
}

/// One summary a table. It leaves the monitor at the start of the second pass.
pub fn summarize(db: &Transaction, tables: &[SourceTable]) -> Result<Vec<TableSummary>> {
    begin_pass(db, "reading", tables);
    let mut summaries = Vec::new();
    for table in tables {
        summaries.push(summarize_table(db, table)?);
    }
    begin_pass(db, "writing", tables);
    Ok(summaries)
}

pub fn begin_pass(db: &Transaction, name: &'static str, tables: &[SourceTable]) {
    let is_known = tables.iter().all(|table| table.planned.is_some());
    let rows = tables.iter().map(|table| table.expected_rows).sum();
    db.monitor.begin(name, is_known.then_some(rows));
}

fn summarize_table(db: &Transaction, table: &SourceTable) -> Result<TableSummary> {
    let mut columns = vec![ColumnSummary::default(); table.columns.len()];
    let rows = each_row(db, table, |cells| {
        for (&cell, column) in cells.iter().zip(&mut columns) {
            column.add(cell);
        }
        Ok(())
    })?;
    let mut values = 0;
    let mut text_bytes = 0;
    for (summary, column) in columns.iter_mut().zip(&table.columns) {
        values += summary.census.total();
        text_bytes += summary.text_bytes;
        if summary.types.is_empty() {
            summary.types = column.types;
        }
    }
    Ok(TableSummary {
        columns,
        rows,
        values,
        text_bytes,
    })
}
