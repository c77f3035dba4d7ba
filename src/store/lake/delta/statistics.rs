//! The statistics by which readers pass over a file, from those in its footer.
//!
//! A reader leaves out the rows that it thinks are beyond a bound. So where a bound cannot be exact it is wider, and
//! where it cannot be written there is none.

use std::cmp::Ordering;

use delta_kernel::expressions::ColumnName;
use delta_kernel::schema::{DataType, PrimitiveType, StructType};
use delta_kernel::table_properties::{DataSkippingNumIndexedCols, TableProperties};
use foldhash::HashMap;
use indexmap::IndexMap;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::statistics::Statistics;
use serde_json::json;

use crate::schema::plan::{ExactNumber, Moment, TimeKind};

/// As in Spark, unless the table says otherwise. It keeps the log of a wide table small.
const INDEXED_COLUMNS: u64 = 32;
const MICROSECONDS_A_DAY: i128 = 86_400_000_000;

/// A column, or a field of a struct.
pub struct IndexedColumn {
    path: Vec<String>,
    kind: PrimitiveType,
}

/// The columns that are to have statistics.
pub fn indexed_columns(
    schema: &StructType,
    properties: &TableProperties,
    clustering: &[ColumnName],
) -> Vec<IndexedColumn> {
    let named = properties.data_skipping_stats_columns.as_deref();
    let first = match properties.data_skipping_num_indexed_cols {
        _ if named.is_some() => 0,
        Some(DataSkippingNumIndexedCols::AllColumns) => u64::MAX,
        Some(DataSkippingNumIndexedCols::NumColumns(count)) => count,
        None => INDEXED_COLUMNS,
    };
    let is_named = |path: &[String]| {
        let mut names = named.unwrap_or_default().iter().chain(clustering);
        names.any(|name| {
            name.iter()
                .zip(path)
                .all(|(a, b)| a.eq_ignore_ascii_case(b))
        })
    };
    let mut columns = Vec::new();
    for (position, (path, data_type)) in (0..).zip(leaves(schema)) {
        if let DataType::Primitive(kind) = data_type
            && (position < first || is_named(&path))
        {
            let kind = kind.clone();
            columns.push(IndexedColumn { path, kind });
        }
    }
    columns
}

fn leaves(schema: &StructType) -> Vec<(Vec<String>, &DataType)> {
    let mut all = Vec::new();
    for field in schema.fields() {
        let below = match field.data_type() {
            DataType::Struct(inner) => leaves(inner),
            other => vec![(Vec::new(), other)],
        };
        for (mut path, data_type) in below {
            path.insert(0, field.name().clone());
            all.push((path, data_type));
        }
    }
    all
}

/// The `stats` of a file that denest has written.
pub fn statistics_text(footer: &ParquetMetaData, columns: &[IndexedColumn]) -> String {
    let file = footer.file_metadata();
    let in_file = file.schema_descr().columns().iter().enumerate();
    let positions: HashMap<&[String], usize> = in_file
        .map(|(position, column)| (column.path().parts(), position))
        .collect();
    let [mut least, mut most, mut nulls] = <[ColumnValues; 3]>::default();
    for IndexedColumn { path, kind } in columns {
        let Some(&position) = positions.get(&path[..]) else {
            nulls.insert(path, file.num_rows().to_string());
            continue;
        };
        let Some((null_count, filled)) = chunks_of(footer, position) else {
            continue;
        };
        nulls.insert(path, null_count.to_string());
        if let Some((min, max)) = bounds(&filled, kind) {
            least.insert(path, min);
            most.insert(path, max);
        }
    }
    format!(
        r#"{{"numRecords":{},"minValues":{},"maxValues":{},"nullCount":{}}}"#,
        file.num_rows(),
        least.text(),
        most.text(),
        nulls.text()
    )
}

/// How many nulls a column has, and the statistics of the row groups in which it has anything else.
fn chunks_of(footer: &ParquetMetaData, position: usize) -> Option<(u64, Vec<&Statistics>)> {
    let mut null_count = 0;
    let mut filled = Vec::new();
    for group in footer.row_groups() {
        let chunk = group.column(position).statistics()?;
        let nulls = chunk.null_count_opt()?;
        null_count += nulls;
        if nulls < group.num_rows() as u64 {
            filled.push(chunk);
        }
    }
    Some((null_count, filled))
}

/// The lower and the upper bound, as JSON.
fn bounds(chunks: &[&Statistics], kind: &PrimitiveType) -> Option<(String, String)> {
    use PrimitiveType::*;
    match kind {
        // The writer has cut a long text at 64 bytes, and raised the last character of the upper bound.
        String => {
            let (min, max) = span(chunks, |chunk| {
                chunk.min_bytes_opt().zip(chunk.max_bytes_opt())
            })?;
            let text = |bytes| Some(json!(std::str::from_utf8(bytes).ok()?).to_string());
            text(min).zip(text(max))
        }
        Byte | Short | Integer | Long => {
            let (min, max) = span(chunks, integers)?;
            Some((min.to_string(), max.to_string()))
        }
        Float | Double => {
            let (min, max) = span(chunks, reals)?;
            // Some readers put -0 before 0, and others take them for equal.
            let min = if min == 0.0 { -0.0 } else { min };
            let max = if max == 0.0 { 0.0 } else { max };
            Some((json!(min).to_string(), json!(max).to_string()))
        }
        Decimal(size) => {
            let (min, max) = span(chunks, integers)?;
            let text = |units| {
                let mut digits = Vec::new();
                ExactNumber::new(units, size.scale()).write(size.scale(), &mut digits);
                std::string::String::from_utf8(digits).ok()
            };
            text(min).zip(text(max))
        }
        Date => {
            let (min, max) = span(chunks, integers)?;
            let text = |days| time_text(days * MICROSECONDS_A_DAY, "%F");
            text(min).zip(text(max))
        }
        // The log counts milliseconds. Not every reader allows for an upper bound that is cut, so it is rounded up.
        Timestamp | TimestampNtz => {
            let (min, max) = span(chunks, integers)?;
            let zone = if *kind == Timestamp { "Z" } else { "" };
            let text = |micros, digits| time_text(micros, &format!("%FT%T%.{digits}f{zone}"));
            // After the last millisecond of the year 9999, a common "never", there is none.
            let upper = text((max + 999).div_euclid(1000) * 1000, 3).or_else(|| text(max, 6));
            text(min.div_euclid(1000) * 1000, 3).zip(upper)
        }
        _ => None,
    }
}

/// `None` unless every chunk has bounds.
fn span<'c, T: PartialOrd + Copy>(
    chunks: &[&'c Statistics],
    read: impl Fn(&'c Statistics) -> Option<(T, T)>,
) -> Option<(T, T)> {
    let all: Vec<(T, T)> = chunks.iter().copied().map(read).collect::<Option<_>>()?;
    let order = |a: &T, b: &T| a.partial_cmp(b).unwrap_or(Ordering::Equal);
    let min = all.iter().map(|&(min, _)| min).min_by(order);
    min.zip(all.iter().map(|&(_, max)| max).max_by(order))
}

/// Also the units of a decimal, the days of a date and the microseconds of a timestamp.
fn integers(chunk: &Statistics) -> Option<(i128, i128)> {
    let big_endian = |bytes: &[u8]| {
        let (&first, rest) = bytes.split_first()?;
        let shift_in = |sum: i128, &byte| sum << 8 | i128::from(byte);
        Some(rest.iter().fold(i128::from(first as i8), shift_in))
    };
    match chunk {
        Statistics::Int32(of) => Some(((*of.min_opt()?).into(), (*of.max_opt()?).into())),
        Statistics::Int64(of) => Some(((*of.min_opt()?).into(), (*of.max_opt()?).into())),
        Statistics::FixedLenByteArray(of) => {
            big_endian(of.min_bytes_opt()?).zip(big_endian(of.max_bytes_opt()?))
        }
        _ => None,
    }
}

/// Parquet's bounds leave NaN out, which Spark and polars put above all numbers. JSON has neither it nor infinities.
fn reals(chunk: &Statistics) -> Option<(f64, f64)> {
    let (min, max): (f64, f64) = match chunk {
        Statistics::Float(of) => ((*of.min_opt()?).into(), (*of.max_opt()?).into()),
        Statistics::Double(of) => (*of.min_opt()?, *of.max_opt()?),
        _ => return None,
    };
    (chunk.nan_count_opt() == Some(0) && min.is_finite() && max.is_finite()).then_some((min, max))
}

fn time_text(microseconds: i128, format: &str) -> Option<String> {
    let moment = Moment::from_nanoseconds(TimeKind::Utc, microseconds * 1000)?;
    Some(format!("\"{}\"", moment.civil().strftime(format)))
}

/// A JSON object that nests as the columns do. Its values are text, since `serde_json` would round a decimal.
#[derive(Default)]
struct ColumnValues<'c> {
    value: Option<String>,
    fields: IndexMap<&'c str, ColumnValues<'c>>,
}

impl<'c> ColumnValues<'c> {
    fn insert(&mut self, path: &'c [String], value: String) {
        match path.split_first() {
            Some((name, rest)) => self.fields.entry(name).or_default().insert(rest, value),
            None => self.value = Some(value),
        }
    }

    fn text(self) -> String {
        self.value.unwrap_or_else(|| {
            let fields = self.fields.into_iter();
            let fields = fields.map(|(name, field)| format!("{}:{}", json!(name), field.text()));
            format!("{{{}}}", Vec::from_iter(fields).join(","))
        })
    }
}
