//! Turns a batch of rows into the columns of each table.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use index_vec::{IndexSlice, IndexVec};
use indexmap::IndexMap;
use xxhash_rust::xxh3::xxh3_64;

use super::buffer::{ColumnBuffer, RowBuffer};
use super::cell::TypedValue;
use super::field_positions::FieldPositions;
use super::id_runs::IdRuns;
use super::layout::FieldLayout;
use super::plain_field::PlainField;
use crate::base::error::{Error, Result};
use crate::base::parallel::locked;
use crate::rows::destructurer::{Batch, ColumnSource, RowId, RowType, SharedRows};
use crate::schema::plan::{
    ColumnId, ColumnRole, Encoding, Part, ROOT_TABLE, Schema, Shape, StoredType, TableId, TimeKind,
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

/// A row, with that of its document.
struct OwnedRow {
    row: RowId,
    root: RowId,
}

pub struct Encoder<'a> {
    schema: &'a Schema,
    layouts: &'a IndexSlice<TableId, [FieldLayout]>,
    plain_fields: IndexVec<TableId, Vec<PlainField>>,
    /// Each column's own position, since `FieldPositions` does the placing.
    positions: IndexVec<ColumnId, usize>,
    /// Those of all batches. Each batch has its own too, and so seldom takes the lock.
    respelled: Mutex<RespelledShapes>,
}

impl<'a> Encoder<'a> {
    pub fn new(schema: &'a Schema, layouts: &'a IndexSlice<TableId, [FieldLayout]>) -> Self {
        let widest = schema.tables.iter().map(|table| table.columns.len()).max();
        let plain_fields = |layout: &FieldLayout| {
            let columns = layout.columns.iter();
            Vec::from_iter(columns.map(|set| PlainField::of(set, &layout.fields)))
        };
        Self {
            schema,
            layouts,
            plain_fields: layouts.iter().map(plain_fields).collect(),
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
        let no_rows = || IndexVec::from_iter(self.layouts.iter().map(|_| Vec::new()));
        let mut unpartitioned: IndexVec<TableId, Vec<OwnedRow>> = no_rows();
        let mut by_partition = IndexMap::new();
        let mut positions = Vec::new();
        for value in &partitions {
            let entry = by_partition.entry(value.clone());
            positions.push(entry.index());
            entry.or_insert_with(no_rows);
        }
        // A part of a huge document begins with the rows above it.
        let mut root = RowId::new(0);
        let mut document = 0;
        for row in shared.rows_to_write(batch) {
            let table = batch.table(row);
            document += usize::from(table == ROOT_TABLE && row != root);
            root = if table == ROOT_TABLE { row } else { root };
            let tables = match positions.get(document) {
                Some(&own) if self.layouts[table].partition.is_some() => &mut by_partition[own],
                _ => &mut unpartitioned,
            };
            tables[table].push(OwnedRow { row, root });
        }

        let mut encoded = EncodedRows::default();
        encoded.tables = self.encode_tables(batch, &unpartitioned, &mut encoded)?;
        for (value, tables) in by_partition {
            let tables = self.encode_tables(batch, &tables, &mut encoded)?;
            encoded.by_partition.insert(value, tables);
        }
        encoded.partitions = partitions;
        Ok(encoded)
    }

    fn encode_tables(
        &self,
        batch: &Batch,
        tables: &IndexSlice<TableId, [Vec<OwnedRow>]>,
        encoded: &mut EncodedRows,
    ) -> Result<IndexVec<TableId, Option<RowBuffer>>> {
        let encode = |(table, rows): (TableId, &Vec<OwnedRow>)| {
            let buffer = (!rows.is_empty()).then(|| self.encode_table(batch, table, rows, encoded));
            buffer.transpose()
        };
        tables.iter_enumerated().map(encode).collect()
    }

    /// A table at a time, since the processor then foresees what each row has.
    fn encode_table(
        &self,
        batch: &Batch,
        table: TableId,
        rows: &[OwnedRow],
        encoded: &mut EncodedRows,
    ) -> Result<RowBuffer> {
        let layout = &self.layouts[table];
        let mut buffer = RowBuffer::new(&layout.fields);
        self.add_ids(batch, table, rows, &mut buffer.columns);
        buffer.reserve(rows.len());
        for own in rows {
            self.add_row(batch, own.row, layout, &mut buffer, encoded)?;
        }
        Ok(buffer)
    }

    fn add_ids(
        &self,
        batch: &Batch,
        table: TableId,
        rows: &[OwnedRow],
        columns: &mut [ColumnBuffer],
    ) {
        let layout = &self.layouts[table];
        let field_of = |role| Some(layout.columns[self.schema.tables[table].column(role)?].main);
        if let Some(field) = field_of(&ColumnRole::Id) {
            let ids = IdRuns::of(batch, rows.iter().map(|own| own.row));
            columns[field] = ColumnBuffer::of_ids(Arc::new(ids));
        }
        let Some(field) = field_of(&ColumnRole::ParentId) else {
            return;
        };
        let parent_of = |own: &OwnedRow| batch.parent(own.row).expect("it is a child's row");
        let mut ids = Arc::new(IdRuns::of(batch, rows.iter().map(parent_of)));
        columns[field] = ColumnBuffer::of_ids(Arc::clone(&ids));
        if let Some(field) = layout.root_id {
            if rows.iter().any(|own| parent_of(own) != own.root) {
                ids = Arc::new(IdRuns::of(batch, rows.iter().map(|own| own.root)));
            }
            columns[field] = ColumnBuffer::of_ids(ids);
        }
    }

    /// Adds all but the ids.
    #[inline(always)]
    fn add_row(
        &self,
        batch: &Batch,
        row: RowId,
        layout: &FieldLayout,
        buffer: &mut RowBuffer,
        encoded: &mut EncodedRows,
    ) -> Result<()> {
        let row_type = batch.row_type(row);
        let placement = row_type.place(&self.positions, |row_type| {
            number_shape(&row_type.shape, &mut encoded.shapes)
        })?;
        let changes = &mut encoded.changes;
        changes.clear();
        let plain_fields = &self.plain_fields[row_type.table][..];
        let mut shape_set = None;
        for &(column, source) in &placement.sources {
            match source {
                ColumnSource::Cell(cell) => {
                    let (cell, text) = batch.cell(row, cell);
                    if plain_fields[column].push(buffer.rows, cell, text, &mut buffer.columns) {
                        continue;
                    }
                }
                ColumnSource::Id | ColumnSource::ParentId => continue,
                ColumnSource::Shape => {
                    shape_set = Some(&layout.columns[column]);
                    continue;
                }
                ColumnSource::Index | ColumnSource::ParentTable => {}
            }
            let set = &layout.columns[column];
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
