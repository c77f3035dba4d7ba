//! Reads a column back from its fields. A date, a timestamp or a decimal comes as the plain value that a row has for it.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal128Type, TimestampMicrosecondType, TimestampMillisecondType,
    TimestampNanosecondType, TimestampSecondType,
};
use arrow_array::{Array, ArrayRef, RecordBatch, TimestampMicrosecondArray};
use arrow_schema::{DataType, TimeUnit};

use super::buffer::ColumnBuffer;
use super::cell::{Cells, Field, TypedValue};
use super::field_positions::FieldPositions;
use crate::base::error::Result;
use crate::schema::plan::{ExactNumber, Moment, StoredType, TimeKind};

const DAY: i128 = 86_400_000_000_000;

/// One column in some rows.
#[derive(Default)]
pub struct ColumnCells(Vec<Cells>);

impl ColumnCells {
    pub fn new(batch: &RecordBatch, set: &FieldPositions, fields: &[Field]) -> Result<Self> {
        let mut column = Self::default();
        let mut nanoseconds = Cells::Nulls;
        if let Some(field) = set.nanoseconds {
            nanoseconds = Cells::of(batch, &fields[field].name)?;
        }
        // The main field may have no type yet, and still a value that the user put there.
        let untyped = set.all().next().is_none().then_some(set.main);
        for field in set.all().chain(untyped) {
            column.add(batch, &fields[field], &nanoseconds)?;
        }
        Ok(column)
    }

    /// One field alone.
    pub fn of_field(batch: &RecordBatch, field: &Field) -> Result<Self> {
        let mut column = Self::default();
        column.add(batch, field, &Cells::Nulls)?;
        Ok(column)
    }

    fn add(&mut self, batch: &RecordBatch, field: &Field, nanoseconds: &Cells) -> Result<()> {
        let Some(array) = batch.column_by_name(&field.name) else {
            return Ok(());
        };
        if field.kind.is_rich() {
            return self.add_any(&to_rich(array, field)?, &field.name, nanoseconds);
        }
        self.add_any(array, &field.name, nanoseconds)
    }

    fn add_any(&mut self, array: &ArrayRef, name: &str, nanoseconds: &Cells) -> Result<()> {
        let plain = match *array.data_type() {
            DataType::Date32 => {
                let days = array.as_primitive::<Date32Type>().iter();
                let counts = days.map(|days| Some(i128::from(days?) * DAY));
                vec![time_texts(TimeKind::Date, counts)]
            }
            DataType::Timestamp(TimeUnit::Microsecond, ref zone) => {
                let kind = zone.as_ref().map_or(TimeKind::Local, |_| TimeKind::Utc);
                let rows = array
                    .as_primitive::<TimestampMicrosecondType>()
                    .iter()
                    .enumerate();
                let counts = rows.map(|(row, count)| {
                    Some(i128::from(count?) * 1000 + i128::from(nanoseconds.integer(row)))
                });
                vec![time_texts(kind, counts)]
            }
            DataType::Decimal128(_, scale @ 0..) => plain_decimals(array, scale as u8),
            _ => return self.add_plain(array, name),
        };
        for buffer in plain {
            self.add_plain(&buffer.into_array(array.len())?, name)?;
        }
        Ok(())
    }

    fn add_plain(&mut self, array: &dyn Array, name: &str) -> Result<()> {
        match Cells::new(array, name)? {
            Cells::Nulls => {}
            cells => self.0.push(cells),
        }
        Ok(())
    }

    pub fn is_all_null(&self) -> bool {
        self.0.is_empty()
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> TypedValue<'_> {
        for cells in &self.0 {
            let cell = cells.get(row);
            if !matches!(cell, TypedValue::Null) {
                return cell;
            }
        }
        TypedValue::Null
    }
}

/// The values that a field of a rich type can hold. A RESTORE may have brought back a file with another type. That is read
/// as it will be written again, so that a check finds the documents that lose a value or a spelling.
pub fn to_rich(array: &ArrayRef, field: &Field) -> Result<ArrayRef> {
    let wanted = field.kind.arrow();
    let array = conform(array, &wanted);
    if *array.data_type() == wanted {
        return Ok(array);
    }
    let mut old = ColumnCells::default();
    old.add_any(&array, &field.name, &Cells::Nulls)?;
    let set = FieldPositions {
        rich: Some(0),
        ..FieldPositions::default()
    };
    let mut columns = [ColumnBuffer::new(field.kind)];
    for row in 0..array.len() {
        if set
            .push_time(row, old.get(row).value().text(), &mut columns)
            .is_none()
        {
            set.push_decimal(row, old.get(row), &mut columns);
        }
    }
    let [column] = columns;
    column.into_array(array.len())
}

/// Gives timestamps the unit and the zone of ours. Other writers choose their own, and Spark's INT96 names no zone.
pub fn conform(array: &ArrayRef, wanted: &DataType) -> ArrayRef {
    let (DataType::Timestamp(unit, _), DataType::Timestamp(TimeUnit::Microsecond, _)) =
        (array.data_type(), wanted)
    else {
        return Arc::clone(array);
    };
    let microseconds: TimestampMicrosecondArray = match unit {
        TimeUnit::Second => array
            .as_primitive::<TimestampSecondType>()
            .unary(|count| count.saturating_mul(1_000_000)),
        TimeUnit::Millisecond => array
            .as_primitive::<TimestampMillisecondType>()
            .unary(|count| count.saturating_mul(1000)),
        TimeUnit::Microsecond => array.as_primitive().clone(),
        TimeUnit::Nanosecond => array
            .as_primitive::<TimestampNanosecondType>()
            .unary(|count| count.div_euclid(1000)),
    };
    Arc::new(microseconds.with_data_type(wanted.clone()))
}

/// `counts` are nanoseconds since 1970. One that no document can have given comes as its digits, and so shows as an edit.
fn time_texts(kind: TimeKind, counts: impl Iterator<Item = Option<i128>>) -> ColumnBuffer {
    let mut texts = ColumnBuffer::new(StoredType::Text);
    let mut text = Vec::new();
    for (row, count) in counts.enumerate() {
        let Some(count) = count else { continue };
        text.clear();
        match Moment::from_nanoseconds(kind, count) {
            Some(moment) => moment.write_sortable(&mut text),
            None => ExactNumber::new(count, 9).write(0, &mut text),
        }
        texts.push(row, TypedValue::Text(&text));
    }
    texts
}

fn plain_decimals(array: &dyn Array, scale: u8) -> Vec<ColumnBuffer> {
    let mut reals = ColumnBuffer::new(StoredType::Real);
    let mut texts = ColumnBuffer::new(StoredType::Text);
    let mut text = Vec::new();
    for (row, units) in array.as_primitive::<Decimal128Type>().iter().enumerate() {
        let Some(units) = units else { continue };
        let number = ExactNumber::new(units, scale);
        if let Some(real) = number.as_real() {
            reals.push(row, TypedValue::Real(real));
        } else {
            text.clear();
            number.write(0, &mut text);
            texts.push(row, TypedValue::Text(&text));
        }
    }
    vec![reals, texts]
}
