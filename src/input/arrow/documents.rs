//! The rows of Arrow batches as JSON objects.

use std::cell::Cell;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{Field, Fields};

use super::batches::{ArrowRows, for_each_ahead};
use super::binary::bytes_at;
use super::partitions::partitions_of;
use super::values::ValueWriter;
use crate::base::error::{Error, Result};
use crate::input::columns::{
    CellType, ColumnKind, HeaderColumn, InputCell, Notation, columns_of, write_cell,
};
use crate::input::reading::{ReadSummary, Reading, Sink};
use crate::input::row::{RowComposer, RowSink, UnwrittenRow};
use crate::input::row_sizes::SizedBatch;
use crate::input::split::emit_composed;
use crate::json::{FixedMembers, TreeBuilder};

/// Names the columns as those of any table are named.
pub fn header_columns(fields: &Fields, reading: &Reading) -> Result<Vec<HeaderColumn>> {
    let header = Vec::from_iter(fields.iter().map(|field| field.name().clone()));
    let kinds = reading.column_kinds;
    columns_of(&header, kinds, reading.rules, reading.monitor)
}

impl ArrowRows<'_, '_> {
    /// Passes on a document for each row, or those that the `records` rule finds in it.
    pub fn emit_documents(&self, reading: &Reading, sink: &mut Sink) -> Result<ReadSummary> {
        let mut summary = ReadSummary::default();
        let mut builder = TreeBuilder::default();
        self.each_row(reading, &mut |row| match row.write(&mut builder) {
            bad if bad.fault.is_some() => sink(bad),
            good => emit_composed(good.text, row.line, self.label, reading, &mut summary, sink),
        })?;
        Ok(summary)
    }

    pub fn each_row(&self, reading: &Reading, each: &mut RowSink) -> Result<()> {
        self.with_batches(reading.monitor, |fields, start| {
            let columns = header_columns(fields, reading)?;
            let mut partitions = self.path.map(partitions_of).unwrap_or_default();
            // Some writers keep them in the files too, with their types.
            partitions.retain(|(name, _)| {
                !columns
                    .iter()
                    .any(|own| own.name.eq_ignore_ascii_case(name))
            });
            let wanted = (0..columns.len()).filter(|&at| !columns[at].is_excluded);
            let batches = start(wanted.collect())?;
            let decoders = if self.is_parquet() { self.threads } else { 1 };
            let mut lines_before = 0;
            for_each_ahead(batches, decoders, |SizedBatch { batch, stretches }| {
                let cells = top_columns(&columns, fields, &partitions, &batch);
                let composer = &composer_of(cells, self.label.to_owned(), lines_before + 1);
                for stretch in stretches.iter() {
                    // A Parquet file's progress is that of its decoding.
                    if !self.is_parquet() {
                        reading.monitor.advance(stretch.bytes as u64);
                    }
                    reading.monitor.check()?;
                    let bytes = stretch.bytes / stretch.rows.len();
                    for position in stretch.rows.clone() {
                        each(&UnwrittenRow {
                            composer,
                            position,
                            line: lines_before + 1 + position as u64,
                            bytes,
                        })?;
                    }
                }
                lines_before += batch.num_rows() as u64;
                Ok(())
            })
        })
    }
}

struct TopColumn {
    plain: ValueWriter,
    json: Option<Box<JsonColumn>>,
}

/// A column of strings that hold JSON.
struct JsonColumn {
    name: String,
    kind: Option<ColumnKind>,
    cells: ArrayRef,
    /// What is no JSON is left to `--parse`, which also reads Python. And an error would quote a masked cell.
    takes_broken_cells: bool,
}

fn composer_of(cells: FixedMembers<TopColumn>, label: String, first_line: u64) -> RowComposer {
    Arc::new(move |row, out| {
        let fault = Cell::new(None);
        out.object(
            &cells,
            #[inline(always)]
            |cell, out| match &cell.json {
                None => cell.plain.write(row, out),
                Some(column) => {
                    let own = column.write(row, &cell.plain, out);
                    fault.set(fault.take().or(own));
                }
            },
        );
        let place = |fault: Error| fault.at(&label, first_line + row as u64, None);
        fault.into_inner().map(place)
    })
}

/// The batch has the columns that are not excluded. The others are null, for their rule to drop.
fn top_columns(
    columns: &[HeaderColumn],
    fields: &Fields,
    partitions: &[(String, Option<String>)],
    batch: &RecordBatch,
) -> FixedMembers<TopColumn> {
    let mut arrays = batch.columns().iter();
    let mut members = Vec::new();
    for (column, field) in columns.iter().zip(fields) {
        let writer = match (!column.is_excluded).then(|| arrays.next()).flatten() {
            Some(array) => TopColumn::of(column, array, field),
            None if column.is_excluded_repeat => continue,
            None => TopColumn::constant(None),
        };
        members.push((column.name.as_str(), writer));
    }
    for (name, value) in partitions {
        members.push((name, TopColumn::constant(value.clone())));
    }
    FixedMembers::new(members)
}

impl TopColumn {
    fn of(column: &HeaderColumn, array: &ArrayRef, field: &Field) -> Self {
        let has_json = matches!(column.kind, Some(ColumnKind::Nested | ColumnKind::OldJson));
        let json = has_json.then(|| JsonColumn {
            name: column.name.clone(),
            kind: column.kind,
            cells: array.clone(),
            takes_broken_cells: column.is_parsed || column.is_masked,
        });
        Self {
            plain: ValueWriter::new(array, field),
            json: json.map(Box::new),
        }
    }

    fn constant(value: Option<String>) -> Self {
        let plain = ValueWriter::constant(value);
        Self { plain, json: None }
    }
}

impl JsonColumn {
    /// A broken cell is written as it is in any other column, and its fault is returned.
    fn write(&self, row: usize, plain: &ValueWriter, out: &mut TreeBuilder) -> Option<Error> {
        let Some(text) = bytes_at(&*self.cells, row) else {
            plain.write(row, out);
            return None;
        };
        let cell = InputCell {
            text,
            cell_type: CellType::Text,
        };
        let (written, tree) = out.unparsed_and_checker();
        let outcome = write_cell(
            &self.name,
            self.kind,
            cell,
            Notation::default(),
            tree,
            written,
        );
        let error = outcome.err()?;
        plain.write(row, out);
        (!self.takes_broken_cells).then_some(error)
    }
}
