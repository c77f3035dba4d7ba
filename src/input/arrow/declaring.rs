//! What Arrow sources show before their documents are read: the types in their schemas, and which columns hold JSON.

use std::collections::BTreeMap;

use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, Field};

use super::batches::{ArrowRows, Batches};
use super::binary::bytes_at;
use super::documents::header_columns;
use super::pandas::{period_frequency, period_writer};
use super::values::INT96;
use crate::base::error::{Error, Result};
use crate::input::columns::{
    CellType, ColumnKind, ColumnKinds, DeclaredType, HeaderColumn, InputCell, Notation, RowPlace,
    Tally, is_missing_mark,
};
use crate::input::reading::Reading;
use crate::input::row_sizes::SizedBatch;
use crate::json::Tree;
use crate::rules::{ColumnType, DecimalSize, Path, Step};

/// A column that starts with so many strings, and none like JSON, is text. Few are not, so few are read a third time.
const PLAIN_CELLS: usize = 100;
/// How many rows make that start.
const FIRST_ROWS: usize = 1024;

impl ArrowRows<'_, '_> {
    /// Adds its columns to `kinds`, and the type of each value in its rows to `types`.
    pub fn declare(
        &self,
        reading: &Reading,
        kinds: &mut ColumnKinds,
        types: &mut Vec<(Path, Option<DeclaredType>)>,
    ) -> Result<()> {
        let reading = Reading {
            column_kinds: kinds,
            ..*reading
        };
        let columns = self.with_batches(reading.monitor, |fields, _| {
            let mut columns = header_columns(fields, &reading)?;
            for (column, field) in columns.iter_mut().zip(fields) {
                if field.extension_type_name() == Some("arrow.json") {
                    column.kind.get_or_insert(ColumnKind::Nested);
                }
                if !column.is_excluded {
                    refuse_odd_periods(field).map_err(|error| error.about(self.label))?;
                    list_types(Path::of_keys([&column.name]), field, types);
                }
            }
            Ok(columns)
        })?;
        // A rule that drops or masks a column says nothing of what it holds.
        for column in columns {
            let is_ruled = column.is_excluded || column.is_masked;
            let kind = column.kind.filter(|_| !is_ruled);
            kinds.remember(&column.name, kinds.get(&column.name).or(kind));
        }
        Ok(())
    }

    /// Counts the cells of the columns of strings that have no kind, by the column's name.
    pub fn tally(&self, reading: &Reading, tallies: &mut BTreeMap<String, Tally>) -> Result<()> {
        let mut open: Vec<(usize, HeaderColumn)> = Vec::new();
        self.with_batches(reading.monitor, |fields, start| {
            open.extend(header_columns(fields, reading)?.into_iter().enumerate());
            open.retain(|(at, column)| column.kind.is_none() && may_hold_json(&fields[*at]));
            if open.is_empty() {
                return Ok(());
            }
            let first = first_batches(start(positions(&open))?)?;
            for (position, (at, column)) in std::mem::take(&mut open).into_iter().enumerate() {
                let arrays = first.iter().map(|batch| batch.column(position));
                if is_plain_text(arrays.flat_map(|array| cells_of(array))) {
                    tally_of(&column, tallies).settle_as_text();
                } else {
                    open.push((at, column));
                }
            }
            Ok(())
        })?;
        if open.is_empty() {
            return Ok(());
        }
        let mut tree = Tree::default();
        let place = RowPlace::default();
        self.with_batches(reading.monitor, |_, start| {
            for batch in start(positions(&open))? {
                for ((_, column), array) in open.iter().zip(batch?.batch.columns()) {
                    let tally = tally_of(column, tallies);
                    for text in cells_of(array) {
                        let cell_type = CellType::Text;
                        let cell = InputCell { text, cell_type };
                        tally.add(cell, Notation::default(), place, &mut tree);
                    }
                }
            }
            Ok(())
        })
    }
}

/// The batches of the rows that show whether a column is text. A stream may begin with small ones.
fn first_batches(mut batches: Batches) -> Result<Vec<RecordBatch>> {
    let mut first = Vec::new();
    let mut rows = 0;
    while rows < FIRST_ROWS
        && let Some(SizedBatch { batch, .. }) = batches.next().transpose()?
    {
        let wanted = batch.num_rows().min(FIRST_ROWS - rows);
        rows += wanted;
        first.push(batch.slice(0, wanted));
    }
    Ok(first)
}

/// Without the nulls.
fn cells_of(array: &dyn Array) -> impl Iterator<Item = &[u8]> {
    (0..array.len()).filter_map(|at| bytes_at(array, at))
}

/// Their numbers would pass for the data.
fn refuse_odd_periods(field: &Field) -> Result<()> {
    let Some(frequency) = period_frequency(field).filter(|own| period_writer(own).is_none()) else {
        return Ok(());
    };
    let message = format!(
        "the column {} has pandas periods of the frequency {frequency}",
        field.name()
    );
    Err(Error::input(message).hint("convert it first, with .dt.to_timestamp() or .astype(str)"))
}

fn positions(columns: &[(usize, HeaderColumn)]) -> Vec<usize> {
    columns.iter().map(|&(at, _)| at).collect()
}

fn tally_of<'t>(column: &HeaderColumn, all: &'t mut BTreeMap<String, Tally>) -> &'t mut Tally {
    all.entry(column.name.clone())
        .or_insert_with(|| Tally::new(column))
}

/// Kafka's messages, for one, come as bytes.
fn may_hold_json(field: &Field) -> bool {
    let values = match field.data_type() {
        DataType::Dictionary(_, values) => values,
        own => own,
    };
    use DataType::{Binary, BinaryView, LargeBinary};
    values.is_string() || matches!(values, Binary | LargeBinary | BinaryView)
}

fn is_plain_text<'c>(cells: impl Iterator<Item = &'c [u8]>) -> bool {
    let mut words = 0;
    for cell in cells {
        if matches!(cell.trim_ascii_start(), [b'{' | b'[', ..]) {
            return false;
        }
        words += usize::from(!is_missing_mark(cell));
    }
    words >= PLAIN_CELLS
}

/// A path passes through lists. `None` stands for any scalar but a decimal, a date or a timestamp.
fn list_types(path: Path, of: &Field, types: &mut Vec<(Path, Option<DeclaredType>)>) {
    let time = |kind| Some(DeclaredType::Time(kind));
    match of.data_type() {
        DataType::Null => {}
        DataType::Struct(fields) => {
            for field in fields {
                let step = Step::Key(field.name().clone().into_bytes());
                list_types(path.with(step), field, types);
            }
            types.push((path, Some(DeclaredType::Struct)));
        }
        DataType::Map(entries, _) => {
            if let DataType::Struct(pair) = entries.data_type() {
                list_types(path.with(Step::AnyKey), &pair[1], types);
            }
            types.push((path, Some(DeclaredType::Map)));
        }
        DataType::List(inner)
        | DataType::LargeList(inner)
        | DataType::ListView(inner)
        | DataType::LargeListView(inner)
        | DataType::FixedSizeList(inner, _)
        | DataType::RunEndEncoded(_, inner) => list_types(path, inner, types),
        DataType::Dictionary(_, values) => list_types(
            path,
            &of.clone().with_data_type(DataType::clone(values)),
            types,
        ),
        DataType::Union(variants, _) => {
            for (_, variant) in variants.iter() {
                list_types(path.clone(), variant, types);
            }
        }
        &(DataType::Decimal32(precision, scale)
        | DataType::Decimal64(precision, scale)
        | DataType::Decimal128(precision, scale)
        | DataType::Decimal256(precision, scale)) => {
            let places = scale.max(0).unsigned_abs();
            let digits = precision.saturating_add(scale.min(0).unsigned_abs());
            let size = DecimalSize::new(digits.max(places), places);
            let declared = size.map_or(DeclaredType::LongDecimal, DeclaredType::Decimal);
            types.push((path, Some(declared)));
        }
        DataType::Date32 | DataType::Date64 => types.push((path, time(ColumnType::Date))),
        DataType::Timestamp(_, Some(zone)) if !zone.is_empty() => {
            types.push((path, time(ColumnType::Timestamp)))
        }
        DataType::Timestamp(..) => types.push((path, time(ColumnType::LocalTimestamp))),
        _ if of.extension_type_name() == Some(INT96) => {
            types.push((path, time(ColumnType::Timestamp)))
        }
        _ => types.push((path, None)),
    }
}
