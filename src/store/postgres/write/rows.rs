//! Puts the rows that are to be inserted, updated and deleted in their streams.

use std::cmp::Reverse;

use index_vec::IndexVec;

use super::encoding::{CopyLayout, CopyRows};
use super::numbering::KnownNumbers;
use super::streams::{CopyStreams, CopyTarget};
use crate::base::error::Result;
use crate::base::value::Value;
use crate::rows::assembler::{StoredRow, Trail};
use crate::rows::destructurer::{Batch, RowId, SharedRows};
use crate::schema::plan::{ColumnId, ColumnRole, IsoSpelling, Schema, Table, TableId};
use crate::store::postgres::cells::{write_field, write_integer, write_null};
use crate::store::sql::old_rows::RowChanges;

/// All that one write has for the data tables.
pub struct PendingRows {
    /// With the numbers of rows that the tables will have.
    pub schema: Schema,
    pub streams: CopyStreams,
    pub numbers: KnownNumbers,
    /// The tables that have `__verbatim__`, or need it.
    pub are_verbatim: IndexVec<TableId, bool>,
    pub mended_shared: SharedRows,
}

impl PendingRows {
    pub fn delete(&mut self, rows: Trail) {
        for (id, row) in rows {
            let table = &mut self.schema.tables[id];
            table.row_count -= 1;
            let row_id = row.id(table.column(&ColumnRole::Id));
            write_id(
                row_id,
                self.streams.row(CopyTarget::Deletions(Reverse(id)), 1),
            );
        }
    }
}

fn write_id(id: Value, out: &mut Vec<u8>) {
    match id {
        Value::Integer(number) => write_integer(number, out),
        _ => write_field(id.text(), out),
    }
}

/// Writes the rows of one batch.
pub struct BatchWriter<'a> {
    pub pending: &'a mut PendingRows,
    layouts: &'a IndexVec<TableId, CopyLayout>,
    batch: &'a Batch,
    encoded: &'a CopyRows,
    /// For each of the encoded shapes; 0 until it is needed.
    shape_numbers: Vec<i64>,
    /// New rows wait until the shared rows that they point to have their numbers.
    pub queue: Vec<RowId>,
    values: IndexVec<ColumnId, Value<'a>>,
}

impl<'a> BatchWriter<'a> {
    pub fn new(
        pending: &'a mut PendingRows,
        layouts: &'a IndexVec<TableId, CopyLayout>,
        batch: &'a Batch,
        encoded: &'a CopyRows,
    ) -> Self {
        Self {
            pending,
            layouts,
            batch,
            encoded,
            shape_numbers: vec![0; encoded.shapes.len()],
            queue: Vec::new(),
            values: IndexVec::new(),
        }
    }

    #[inline]
    fn shape_number(&mut self, row: RowId) -> i64 {
        let shape = self.encoded.get(row).shape;
        if self.shape_numbers[shape] == 0 {
            let PendingRows {
                numbers, streams, ..
            } = self.pending;
            self.shape_numbers[shape] =
                numbers.shape(self.batch.table(row), &self.encoded.shapes[shape], streams);
        }
        self.shape_numbers[shape]
    }

    /// Writes a new row, or one that takes the place of the row with an id.
    #[inline]
    fn write(&mut self, row: RowId, in_place_of: Option<Value>) {
        let batch = self.batch;
        let table = batch.table(row);
        let layout = &self.layouts[table];
        let shape = self.shape_number(row);
        let encoded = self.encoded.get(row);
        let verbatim = &self.encoded.bytes[encoded.cells.end..encoded.end];
        self.pending.are_verbatim[table] |= !verbatim.is_empty();
        let (target, further_fields) = match (in_place_of, self.pending.are_verbatim[table]) {
            (Some(_), _) => (CopyTarget::Updates(table), 2),
            (None, is_verbatim) => (
                CopyTarget::Rows(table, is_verbatim),
                usize::from(is_verbatim),
            ),
        };
        let out = self
            .pending
            .streams
            .row(target, layout.field_count() + further_fields);
        out.extend_from_slice(&self.encoded.bytes[encoded.cells.clone()]);
        for role in &layout.numbers {
            let number = match role {
                ColumnRole::Id => Some(batch.number(row)),
                ColumnRole::ParentId => batch.parent(row).map(|parent| batch.number(parent)),
                ColumnRole::ChildId => batch.linked_row(row).map(|shared| batch.number(shared)),
                _ => Some(shape),
            };
            match number {
                Some(number) => write_integer(number, out),
                None => write_null(out),
            }
        }
        match verbatim {
            _ if further_fields == 0 => {}
            [] => write_null(out),
            _ => write_field(verbatim, out),
        }
        if let Some(id) = in_place_of {
            write_id(id, out);
        }
    }

    /// The rows that a damaged document lacks may be in the tables all the same, where nothing led to them.
    pub fn clear_ids(&mut self, first_queued: usize) {
        for &row in self.queue[first_queued..]
            .iter()
            .filter(|_| !self.batch.is_numbered)
        {
            let target = CopyTarget::Deletions(Reverse(self.batch.table(row)));
            write_id(
                self.batch.link_to(row).value(),
                self.pending.streams.row(target, 1),
            );
        }
    }

    pub fn write_queued(&mut self) {
        for row in std::mem::take(&mut self.queue) {
            self.write(row, None);
            self.pending.schema.tables[self.batch.table(row)].row_count += 1;
        }
    }
}

/// A column of times gives its values back in another spelling, which the shape knows of.
fn is_stored(stored: &StoredRow, table: &Table, column: ColumnId, value: Value) -> bool {
    let moment = |value: Value| IsoSpelling::read(value.text()).map(|(moment, _)| moment);
    let is_same_time = || match (stored.get(column), value) {
        (Value::Null, Value::Text(b"")) => true,
        (own, _) => moment(own).is_some_and(|own| moment(value) == Some(own)),
    };
    let has_times = || table.columns[column].types.narrowest().is_rich();
    stored.has(column, value, table) || (is_same_time() && has_times())
}

impl RowChanges for BatchWriter<'_> {
    fn schema(&self) -> &Schema {
        &self.pending.schema
    }

    fn recognise(&mut self, row: RowId) -> Result<()> {
        self.pending.numbers.recognise(self.batch, row);
        Ok(())
    }

    fn has_mended(&mut self, row: RowId) -> bool {
        self.pending.mended_shared.is_repeated(self.batch, row)
    }

    #[inline]
    fn insert(&mut self, row: RowId) -> Result<bool> {
        let is_new = self
            .pending
            .numbers
            .admit(self.batch, row, &mut self.pending.streams);
        self.queue.extend(is_new.then_some(row));
        Ok(is_new)
    }

    fn update(&mut self, row: RowId, stored: &StoredRow) -> Result<()> {
        let shape = self.shape_number(row);
        let table = &self.pending.schema.tables[self.batch.table(row)];
        self.batch
            .fill(row, shape, table.columns.len(), &mut self.values);
        let mut values = self.values.iter_enumerated();
        if !values.all(|(column, &value)| is_stored(stored, table, column, value)) {
            self.write(row, Some(stored.id(table.column(&ColumnRole::Id))));
        }
        Ok(())
    }
}
