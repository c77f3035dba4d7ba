//! Turns a batch of rows into the columns of each table.

use std::sync::Mutex;

use foldhash::HashMap;
use index_vec::{IndexSlice, IndexVec};
use indexmap::IndexMap;
use xxhash_rust::xxh3::xxh3_64;

use super::buffer::{ColumnBuffer, RowBuffer};
use super::cell::TypedValue;
use super::field_positions::FieldPositions;
use super::layout::FieldLayout;
use crate::base::error::{Error, Result};
use crate::base::parallel::locked;
use crate::rows::destructurer::{Batch, ColumnSource, RowId, RowType, SharedRows};
use crate::schema::plan::{
    ColumnId, Encoding, Part, ROOT_TABLE, Schema, Shape, StoredType, TableId, TimeKind,
    TimeSpelling, ValueType,
};

/// What a shape must say of a string that its field has in another form.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Respelling {
    /// With the digits after its point.
    Numeral(u8),
    Encoded(Encoding),
}

type Respellings = Box<[(ColumnId, Respelling)]>;

/// The numbers of the shapes with respellings, by that of the shape with plain strings in their place.
#[derive(Default)]
struct RespelledShapes(HashMap<i64, HashMap<Respellings, i64>>);

impl RespelledShapes {
    #[inline]
    fn get_or_add(
        &mut self,
        plain: i64,
        changes: &[(ColumnId, Respelling)],
        number: impl FnOnce() -> Result<i64>,
    ) -> Result<i64> {
        let known = self.0.entry(plain).or_default();
        if let Some(&number) = known.get(changes) {
            return Ok(number);
        }
        let number = number()?;
        known.insert(changes.into(), number);
        Ok(number)
    }
}

#[derive(Default)]
pub struct EncodedRows {
    /// `None` for a table that has no rows here.
    pub tables: IndexVec<TableId, Option<RowBuffer>>,
    /// The rows of the tables that have partitions are here instead.
    pub by_partition: IndexMap<Option<String>, IndexVec<TableId, Option<RowBuffer>>>,
    /// Each document's partition, if there are partitions.
    pub partitions: Vec<Option<String>>,
    /// Shapes that this thread has not met before, as JSON, each with the number that its rows have.
    pub shapes: Vec<(i64, String)>,
    respelled: RespelledShapes,
    /// Those of the row being added, in the order of their columns.
    changes: Vec<(ColumnId, Respelling)>,
}

pub struct Encoder<'a> {
    layouts: &'a IndexSlice<TableId, [FieldLayout]>,
    /// Each column's own position, since `FieldPositions` does the placing.
    positions: IndexVec<ColumnId, usize>,
    /// Those of all batches. Each batch has its own too, and so seldom takes the lock.
    respelled: Mutex<RespelledShapes>,
}

impl<'a> Encoder<'a> {
    pub fn new(schema: &Schema, layouts: &'a IndexSlice<TableId, [FieldLayout]>) -> Self {
        let widest = schema.tables.iter().map(|table| table.columns.len()).max();
        Self {
            layouts,
            positions: (0..widest.unwrap_or_default()).collect(),
            respelled: Mutex::default(),
        }
    }

    /// A shared row is left out if it is in `shared`, and else added to that. `partitions` has each document's, or is empty.
    pub fn encode(
        &self,
        batch: &Batch,
        shared: &mut SharedRows,
        partitions: Vec<Option<String>>,
    ) -> Result<EncodedRows> {
        let mut encoded = EncodedRows::default();
        let mut counts = vec![0; self.layouts.len()];
        for row in batch.new_rows() {
            counts[batch.table(row).index()] += 1;
        }
        for (layout, rows) in self.layouts.iter().zip(counts) {
            let has_rows = rows > 0 && layout.partition.is_none();
            encoded
                .tables
                .push(has_rows.then(|| RowBuffer::with_room(&layout.fields, rows)));
        }
        let mut by_partition: IndexMap<_, IndexVec<TableId, _>> = IndexMap::new();
        let mut positions = Vec::new();
        for value in &partitions {
            let entry = by_partition.entry(value.clone());
            positions.push(entry.index());
            entry.or_insert_with(|| self.layouts.iter().map(|_| None).collect());
        }
        // A part of a huge document begins with the rows above it.
        let mut root = RowId::new(0);
        let mut document = 0;
        for row in shared.rows_to_write(batch) {
            let table = batch.table(row);
            if table == ROOT_TABLE {
                document += usize::from(row != root);
                root = row;
            }
            let Some(&position) = positions
                .get(document)
                .filter(|_| self.layouts[table].partition.is_some())
            else {
                self.add_row(batch, row, root, &mut encoded)?;
                continue;
            };
            encoded.tables[table] = by_partition[position][table].take();
            self.add_row(batch, row, root, &mut encoded)?;
            by_partition[position][table] = encoded.tables[table].take();
        }
        encoded.by_partition = by_partition;
        encoded.partitions = partitions;
        Ok(encoded)
    }

    #[inline(always)]
    fn add_row(
        &self,
        batch: &Batch,
        row: RowId,
        root: RowId,
        encoded: &mut EncodedRows,
    ) -> Result<()> {
        let row_type = batch.row_type(row);
        let layout = &self.layouts[row_type.table];
        let placement = row_type.place(&self.positions, |row_type| {
            number_shape(&row_type.shape, &mut encoded.shapes)
        })?;
        let buffer =
            encoded.tables[row_type.table].get_or_insert_with(|| RowBuffer::new(&layout.fields));
        let changes = &mut encoded.changes;
        changes.clear();
        let mut shape_set = None;
        for &(column, source) in &placement.sources {
            let set = &layout.columns[column];
            if source == ColumnSource::Shape {
                shape_set = Some(set);
                continue;
            }
            let is_boolean = set.boolean.is_some()
                && matches!(content(row_type, source), Some((_, ValueType::Boolean)));
            let mut cell =
                TypedValue::of(batch.value(row, source, placement.shape_number), is_boolean);
            if set.rich.is_some()
                && let Some(was) = content(row_type, source)
                && let Some(encoding) = push_rich(set, buffer.rows, cell, was, &mut buffer.columns)
            {
                if encoding != was.0 {
                    changes.push((ColumnId::new(column), Respelling::Encoded(encoding)));
                }
                continue;
            }
            if let Some(numeral) = set.numeral(cell)
                && matches!(content(row_type, source), Some((Encoding::Text, _)))
            {
                cell = TypedValue::of(numeral.value(), false);
                changes.push((ColumnId::new(column), Respelling::Numeral(numeral.places)));
            }
            set.push(buffer.rows, cell, &mut buffer.columns)?;
        }
        let mut shape_number = placement.shape_number;
        if !changes.is_empty() {
            let new = || number_shape(&respelled(&row_type.shape, changes), &mut encoded.shapes);
            let shared =
                || locked(&self.respelled).get_or_add(placement.shape_number, changes, new);
            shape_number = encoded
                .respelled
                .get_or_add(placement.shape_number, changes, shared)?;
        }
        if let Some(set) = shape_set {
            let number = TypedValue::Integer(shape_number);
            set.push(buffer.rows, number, &mut buffer.columns)?;
        }
        if let Some(field) = layout.root_id {
            let root_id = TypedValue::Text(batch.link_to(root).value().text());
            buffer.columns[field].push(buffer.rows, root_id);
        }
        buffer.rows += 1;
        Ok(())
    }
}

fn content(row_type: &RowType, source: ColumnSource) -> Option<(Encoding, ValueType)> {
    match source {
        ColumnSource::Cell(cell) => row_type.column_content(cell),
        _ => None,
    }
}

/// Puts a cell into the rich field if it belongs there, and then returns the encoding that gives its value back.
#[inline]
fn push_rich(
    set: &FieldPositions,
    row: usize,
    cell: TypedValue,
    (encoding, value_type): (Encoding, ValueType),
    columns: &mut [ColumnBuffer],
) -> Option<Encoding> {
    if let ValueType::Decimal(_) = value_type {
        return set.push_decimal(row, cell, columns).map(|()| encoding);
    }
    let text = cell.bytes()?;
    let kind = columns[set.main].kind();
    let mut push_time = || set.push_time(row, text, columns);
    match (encoding, value_type) {
        (_, ValueType::Time(_)) | (Encoding::Exact, _) => push_time().map(|_| encoding),
        (Encoding::MongoDate, _) => push_time().map(|_| Encoding::Time(TimeSpelling::Mongo)),
        (Encoding::Text, _) if text.is_empty() => {
            matches!(kind, StoredType::Time(_)).then_some(Encoding::Empty)
        }
        // A date has only one spelling.
        (Encoding::Text, _) if kind == StoredType::Time(TimeKind::Date) => {
            push_time().map(|_| encoding)
        }
        (Encoding::Text, _) => push_time().map(|iso| Encoding::Time(TimeSpelling::Iso(iso))),
        _ => None,
    }
}

/// `changes` are in the order of their columns.
fn respelled(shape: &Shape, changes: &[(ColumnId, Respelling)]) -> Shape {
    let mut shape = shape.clone();
    for part in &mut shape.1 {
        if let Part::Column(_, column) = *part
            && let Ok(found) = changes.binary_search_by_key(&column, |&(column, _)| column)
        {
            *part = match changes[found].1 {
                Respelling::Numeral(places) => Part::Numeral { column, places },
                Respelling::Encoded(encoding) => Part::Column(encoding, column),
            };
        }
    }
    shape
}

/// A shape is named by its hash, so that no thread or machine need ask another.
fn number_shape(shape: &Shape, shapes: &mut Vec<(i64, String)>) -> Result<i64> {
    let text = serde_json::to_string(shape)
        .map_err(|error| Error::internal("a shape has no text").caused_by(error))?;
    let number = xxh3_64(text.as_bytes()) as i64;
    shapes.push((number, text));
    Ok(number)
}
