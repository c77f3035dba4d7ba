//! Writes the rows of Arrow batches as JSON objects, on several threads.

use std::cell::{Cell, RefCell};

use arrow_array::{Array, RecordBatch};
use arrow_schema::{Field, Fields};

use super::batches::{ArrowRows, for_each_ahead};
use super::partitions::partitions_of;
use super::strings::write_text;
use super::values::{ValueWriter, bytes_of, member_start, objects, writer_of};
use crate::base::error::{Error, Result};
use crate::base::parallel::{Spares, map_in_order};
use crate::input::columns::{
    CellType, ColumnKind, HeaderColumn, InputCell, Notation, columns_of, write_cell,
};
use crate::input::reading::{Frame, ReadSummary, Reading, Sink};
use crate::input::split::emit_composed;
use crate::json::Tree;

/// The most rows that a thread takes at once. A stream's batches may have any number.
const SLICE_ROWS: usize = 1024;

/// The documents of some rows.
#[derive(Default)]
struct RowTexts {
    text: Vec<u8>,
    /// Where each ends, and what is wrong with it.
    ends: Vec<(usize, Option<Box<Error>>)>,
}

/// Names the columns as those of any table are named.
pub fn header_columns(fields: &Fields, reading: &Reading) -> Result<Vec<HeaderColumn>> {
    let header = Vec::from_iter(fields.iter().map(|field| field.name().clone()));
    let kinds = reading.column_kinds;
    columns_of(&header, kinds, reading.rules, reading.monitor)
}

impl ArrowRows<'_, '_> {
    /// Passes on a document for each row. Its line is the row's number.
    pub fn emit_documents(&self, reading: &Reading, sink: &mut Sink) -> Result<ReadSummary> {
        let mut summary = ReadSummary::default();
        let mut line = 0;
        let spares = Spares::new();
        let emit = |mut texts: RowTexts| {
            let mut start = 0;
            for (end, fault) in texts.ends.drain(..) {
                line += 1;
                let text = &texts.text[start..end];
                match fault.map(|fault| fault.at(self.label, line, None)) {
                    None => emit_composed(text, line, self.label, reading, &mut summary, sink)?,
                    fault => sink(Frame::composed(text, line, fault))?,
                }
                start = end;
            }
            texts.text.clear();
            spares.give(texts);
            Ok(())
        };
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
            map_in_order(
                self.threads,
                || (),
                |(), batch: RecordBatch| {
                    compose(&columns, fields, &partitions, &batch, spares.take())
                },
                |submit| {
                    // A stream needs no decoding, and its bytes had better stay in this thread's cache.
                    let decoders = if self.is_parquet { self.threads } else { 1 };
                    for_each_ahead(batches, decoders, |batch| {
                        let rows = batch.num_rows();
                        for first in (0..rows).step_by(SLICE_ROWS) {
                            submit(batch.slice(first, SLICE_ROWS.min(rows - first)), 0)?;
                        }
                        Ok(())
                    })
                },
                emit,
            )
        })?;
        Ok(summary)
    }
}

/// The batch has the columns that are not excluded. The others are null, for their rule to drop.
fn compose(
    columns: &[HeaderColumn],
    fields: &Fields,
    partitions: &[(String, Option<String>)],
    batch: &RecordBatch,
    mut texts: RowTexts,
) -> RowTexts {
    let fault = Cell::new(None);
    let mut arrays = batch.columns().iter();
    let mut members = Vec::new();
    for (column, field) in columns.iter().zip(fields) {
        let write: ValueWriter = match (!column.is_excluded).then(|| arrays.next()).flatten() {
            Some(array) => cell_writer(column, array, field, &fault),
            None if column.is_excluded_repeat => continue,
            None => Box::new(|_, out| out.extend_from_slice(b"null")),
        };
        members.push((member_start(&column.name), write));
    }
    for (name, value) in partitions {
        let write: ValueWriter = Box::new(move |_, out| match value {
            Some(text) => write_text(text.as_bytes(), out),
            None => out.extend_from_slice(b"null"),
        });
        members.push((member_start(name), write));
    }
    let write = objects(members);
    for row in 0..batch.num_rows() {
        write(row, &mut texts.text);
        texts.ends.push((texts.text.len(), fault.take()));
    }
    texts
}

/// A broken cell in a column of JSON is written as it is in any other, and sets the row's `fault`.
fn cell_writer<'a>(
    column: &'a HeaderColumn,
    array: &'a dyn Array,
    field: &'a Field,
    fault: &'a Cell<Option<Box<Error>>>,
) -> ValueWriter<'a> {
    let plain = writer_of(array, field);
    let has_json = matches!(column.kind, Some(ColumnKind::Nested | ColumnKind::OldJson));
    let Some(cells) = has_json.then(|| bytes_of(array)).flatten() else {
        return plain;
    };
    let tree = RefCell::new(Tree::default());
    Box::new(move |row, out| {
        let Some(text) = cells(row) else {
            return plain(row, out);
        };
        let cell = InputCell {
            text,
            cell_type: CellType::Text,
        };
        let notation = Notation::default();
        let tree = &mut tree.borrow_mut();
        if let Err(error) = write_cell(&column.name, column.kind, cell, notation, tree, out) {
            plain(row, out);
            // What is no JSON is left to `--parse`, which also reads Python. An error would quote a masked cell.
            if !column.is_parsed && !column.is_masked {
                fault.set(fault.take().or(Some(Box::new(error))));
            }
        }
    })
}
