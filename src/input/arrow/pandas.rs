//! What pandas writes in ways of its own: an index that is in no column, and periods as their numbers.

use std::io::Write;
use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch};
use arrow_schema::{ArrowError, DataType, Field, Schema};
use parquet::file::metadata::FileMetaData;
use serde::Deserialize;
use serde_json::Value;

use super::times::write_date;

/// Evenly spaced ids, such as `set_index("id")` makes of 1, 2, 3. A Parquet file has them only in its footer.
#[derive(Clone, Deserialize)]
pub struct RangeIndex {
    name: String,
    start: i64,
    stop: i64,
    step: i64,
}

impl RangeIndex {
    /// `None` for one without a name, which only counts the rows, and for one that was of other rows than the file's.
    pub fn of(file: &FileMetaData) -> Option<Self> {
        let mut pairs = file.key_value_metadata()?.iter();
        let text = pairs.find(|pair| pair.key == "pandas")?.value.as_ref()?;
        let described: Value = serde_json::from_str(text).ok()?;
        let index = Self::deserialize(&described["index_columns"][0]).ok()?;
        let (span, step) = (
            i128::from(index.stop) - i128::from(index.start),
            i128::from(index.step),
        );
        let length = (span + step - step.signum()).checked_div(step)?;
        (length == i128::from(file.num_rows())).then_some(index)
    }

    pub fn field(&self) -> Field {
        Field::new(&self.name, DataType::Int64, false)
    }

    /// Makes its next values the last column of a batch.
    pub fn add_to(&mut self, batch: RecordBatch) -> Result<RecordBatch, ArrowError> {
        let values = Int64Array::from_iter_values((0..batch.num_rows()).map(|_| {
            let next = self.start.wrapping_add(self.step);
            std::mem::replace(&mut self.start, next)
        }));
        let (schema, mut columns, _) = batch.into_parts();
        let mut fields = schema.fields().to_vec();
        fields.push(Arc::new(self.field()));
        columns.push(Arc::new(values));
        RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)
    }
}

/// What a column of periods counts since 1970, such as `M` for months. `None` for any other column.
pub fn period_frequency(field: &Field) -> Option<String> {
    field
        .extension_type_name()
        .filter(|&name| name == "pandas.period")?;
    let described: Value = serde_json::from_str(field.extension_type_metadata()?).ok()?;
    Some(described["freq"].as_str()?.to_owned())
}

/// Writes a period as pandas prints it. `None` for the frequencies that are not those of the calendar.
pub fn period_writer(frequency: &str) -> Option<fn(i64, &mut Vec<u8>)> {
    fn write_part(count: i64, per_year: i64, out: &mut Vec<u8>) {
        let year = i128::from(count.div_euclid(per_year)) + 1970;
        let part = count.rem_euclid(per_year) + 1;
        let _ = match per_year {
            1 => write!(out, "{year}"),
            4 => write!(out, "{year}Q{part}"),
            _ => write!(out, "{year}-{part:02}"),
        };
    }
    Some(match frequency {
        "D" => |days, out| write_date(days.min(i64::MAX / 2), out),
        "M" => |months, out| write_part(months, 12, out),
        "Q-DEC" => |quarters, out| write_part(quarters, 4, out),
        "Y-DEC" | "A-DEC" => |years, out| write_part(years, 1, out),
        _ => return None,
    })
}
