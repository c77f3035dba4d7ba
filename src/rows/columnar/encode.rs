//! Turns a batch of rows into the columns of each table.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use index_vec::{IndexSlice, IndexVec};
use xxhash_rust::xxh3::xxh3_64;

use super::buffer::RowBuffer;
use super::cell::TypedValue;
use super::layout::FieldLayout;
use crate::base::error::{Error, Result};
use crate::rows::destructurer::{Batch, ColumnSource, RowId, RowType, SharedRows};
use crate::schema::plan::{
    ColumnId, Encoding, Part, ROOT_TABLE, Schema, Shape, TableId, ValueType,
};

/// The columns in which a row has a numeral, each with the digits after its point.
type Numerals = Vec<(ColumnId, u8)>;

#[derive(Default)]
pub struct EncodedRows {
    /// `None` for a table that has no rows here.
    pub tables: IndexVec<TableId, Option<RowBuffer>>,
    /// Shapes that this thread has not met before, as JSON, each with the number that its rows have.
    pub shapes: Vec<(i64, String)>,
    /// The numbers of the shapes with numerals, by that of the shape with strings in their place.
    numeral_shapes: HashMap<(i64, Numerals), i64>,
}

pub struct Encoder<'a> {
    layouts: &'a IndexSlice<TableId, [FieldLayout]>,
    /// Each column's own position, since `FieldPositions` does the placing.
    positions: IndexVec<ColumnId, usize>,
}

impl<'a> Encoder<'a> {
    pub fn new(schema: &Schema, layouts: &'a IndexSlice<TableId, [FieldLayout]>) -> Self {
        let widest = schema.tables.iter().map(|table| table.columns.len()).max();
        Self {
            layouts,
            positions: (0..widest.unwrap_or_default()).collect(),
        }
    }

    /// A shared row is left out if it is in `shared`, and else added to that.
    pub fn encode(&self, batch: &Batch, shared: &mut SharedRows) -> Result<EncodedRows> {
        let mut encoded = EncodedRows::default();
        let mut counts = vec![0; self.layouts.len()];
        for row in batch.new_rows() {
            counts[batch.table(row).index()] += 1;
        }
        for (layout, rows) in self.layouts.iter().zip(counts) {
            encoded
                .tables
                .push((rows > 0).then(|| RowBuffer::with_room(&layout.fields, rows)));
        }
        // A part of a huge document begins with the rows above it.
        let mut root = RowId::new(0);
        for row in shared.rows_to_write(batch) {
            if batch.table(row) == ROOT_TABLE {
                root = row;
            }
            self.add_row(batch, row, root, &mut encoded)?;
        }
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
        let mut numerals = Numerals::new();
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
            if let Some(numeral) = set.numeral(cell)
                && matches!(content(row_type, source), Some((Encoding::Text, _)))
            {
                cell = TypedValue::of(numeral.value(), false);
                numerals.push((ColumnId::new(column), numeral.places));
            }
            set.push(buffer.rows, cell, &mut buffer.columns)?;
        }
        let mut shape_number = placement.shape_number;
        if !numerals.is_empty() {
            shape_number = match encoded.numeral_shapes.entry((shape_number, numerals)) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => {
                    let shape = with_numerals(&row_type.shape, &new.key().1);
                    *new.insert(number_shape(&shape, &mut encoded.shapes)?)
                }
            };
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

/// `numerals` are in the order of their columns.
fn with_numerals(shape: &Shape, numerals: &Numerals) -> Shape {
    let mut shape = shape.clone();
    for part in &mut shape.1 {
        if let Part::Column(_, column) = *part
            && let Ok(found) = numerals.binary_search_by_key(&column, |&(column, _)| column)
        {
            let places = numerals[found].1;
            *part = Part::Numeral { column, places };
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
