//! The values of an Arrow array as JSON text. Ids follow from this text: never change what it makes of a value.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    BinaryType, Date32Type, Date64Type, Decimal32Type, Decimal64Type, Decimal128Type,
    Decimal256Type, DurationMicrosecondType, DurationMillisecondType, DurationNanosecondType,
    DurationSecondType, Float16Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, IntervalDayTimeType, IntervalMonthDayNanoType, IntervalYearMonthType,
    LargeBinaryType, LargeUtf8Type, RunEndIndexType, Time32MillisecondType, Time32SecondType,
    Time64MicrosecondType, Time64NanosecondType, TimestampMicrosecondType,
    TimestampMillisecondType, TimestampNanosecondType, TimestampSecondType, UInt8Type, UInt16Type,
    UInt32Type, UInt64Type, Utf8Type,
};
use arrow_array::{Array, ArrowPrimitiveType, OffsetSizeTrait};
use arrow_schema::{DataType, Field, IntervalUnit, TimeUnit};

use super::pandas::{period_frequency, period_writer};
use super::strings::{quoted, texts, write_hex, write_text, write_uuid};
use super::times::{
    DAY, MILLISECOND, SECOND, write_date, write_duration, write_int96, write_interval, write_time,
    write_timestamp,
};
use crate::base::value::{SHORT_TEXT, append_range};
use crate::json::printing;
use crate::rules::document::writing::close;

/// The names of the extension types that say what a column of bytes means.
pub const UUID: &str = "arrow.uuid";
const TEXT: &str = "denest.text";
pub const INT96: &str = "denest.int96";
pub const INTERVAL: &str = "denest.interval";

/// Writes the value at a position of its array.
pub type ValueWriter<'a> = Box<dyn Fn(usize, &mut Vec<u8>) + 'a>;

/// Gives the bytes at a position of an array of strings or binary values, or `None` for null.
pub type CellBytes<'a> = Box<dyn Fn(usize) -> Option<&'a [u8]> + 'a>;

/// `field` has the array's type, and may say more of its meaning than the array does.
pub fn writer_of<'a>(array: &'a dyn Array, field: &'a Field) -> ValueWriter<'a> {
    let write = writer_of_valid(array, field);
    match array.nulls().filter(|nulls| nulls.null_count() > 0) {
        None => write,
        Some(nulls) => Box::new(move |at, out| {
            if nulls.is_valid(at) {
                write(at, out)
            } else {
                out.extend_from_slice(b"null")
            }
        }),
    }
}

fn writer_of_valid<'a>(array: &'a dyn Array, field: &'a Field) -> ValueWriter<'a> {
    match field.data_type() {
        DataType::Struct(fields) => {
            let members = fields.iter().zip(array.as_struct().columns());
            objects(Vec::from_iter(members.map(|(field, column)| {
                (member_start(field.name()), writer_of(column, field))
            })))
        }
        DataType::List(element) => offset_lists::<i32>(array, element),
        DataType::LargeList(element) => offset_lists::<i64>(array, element),
        DataType::ListView(element) => viewed_lists::<i32>(array, element),
        DataType::LargeListView(element) => viewed_lists::<i64>(array, element),
        DataType::FixedSizeList(element, length) => {
            let length = *length as usize;
            let elements = writer_of(array.as_fixed_size_list().values(), element);
            lists(elements, move |at| at * length..(at + 1) * length)
        }
        DataType::Map(entries, _) => maps(array, entries),
        DataType::Union(fields, _) => {
            let union = array.as_union();
            let mut variants = std::collections::BTreeMap::new();
            for (id, field) in fields.iter() {
                variants.insert(id, writer_of(union.child(id), field));
            }
            Box::new(move |at, out| variants[&union.type_id(at)](union.value_offset(at), out))
        }
        DataType::RunEndEncoded(ends, values) => match ends.data_type() {
            DataType::Int16 => runs::<Int16Type>(array, values),
            DataType::Int32 => runs::<Int32Type>(array, values),
            _ => runs::<Int64Type>(array, values),
        },
        DataType::Dictionary(_, value_type) => {
            let dictionary = array.as_any_dictionary();
            let values = dictionary.values();
            // Each value is written through a field of its own type, which must live as long as the writer.
            let inner = Field::clone(field).with_data_type(DataType::clone(value_type));
            let keys = keys_of(array);
            match scalars(values, &inner) {
                Some(write) if values.null_count() == 0 => {
                    Box::new(move |at, out| write(keys[at], out))
                }
                _ => Box::new(move |at, out| writer_of(values, &inner)(keys[at], out)),
            }
        }
        _ => scalars(array, field).unwrap_or(Box::new(|_, out| out.extend_from_slice(b"null"))),
    }
}

/// `None` for nulls, and for the types that hold other arrays.
fn scalars<'a>(array: &'a dyn Array, field: &Field) -> Option<ValueWriter<'a>> {
    let is_text = field.extension_type_name() == Some(TEXT);
    Some(match *array.data_type() {
        DataType::Boolean => {
            let values = array.as_boolean().values();
            let word = |value| if value { "true" } else { "false" };
            Box::new(move |at, out| out.extend_from_slice(word(values.value(at)).as_bytes()))
        }
        DataType::Int8 if field.extension_type_name() == Some("arrow.bool8") => {
            each::<Int8Type>(array, |bit, out| {
                out.extend(if bit == 0 { "false" } else { "true" }.bytes())
            })
        }
        DataType::Int8 => each::<Int8Type>(array, write_integer),
        DataType::Int16 => each::<Int16Type>(array, write_integer),
        DataType::Int32 => each::<Int32Type>(array, write_integer),
        DataType::Int64 => match period_frequency(field).and_then(|own| period_writer(&own)) {
            Some(write) => each::<Int64Type>(array, move |count, out| {
                quoted(out, |out| write(count, out))
            }),
            None => each::<Int64Type>(array, write_integer),
        },
        DataType::UInt8 => each::<UInt8Type>(array, write_integer),
        DataType::UInt16 => each::<UInt16Type>(array, write_integer),
        DataType::UInt32 => each::<UInt32Type>(array, write_integer),
        DataType::UInt64 => each::<UInt64Type>(array, write_integer),
        DataType::Float16 => each::<Float16Type>(array, write_real),
        DataType::Float32 => each::<Float32Type>(array, write_real),
        DataType::Float64 => each::<Float64Type>(array, write_real),
        DataType::Decimal32(_, scale) => decimals::<Decimal32Type>(array, scale),
        DataType::Decimal64(_, scale) => decimals::<Decimal64Type>(array, scale),
        DataType::Decimal128(_, scale) => decimals::<Decimal128Type>(array, scale),
        DataType::Decimal256(_, scale) => each::<Decimal256Type>(array, move |units, out| {
            write_decimal(&units.to_string(), scale, out)
        }),
        DataType::Utf8 => Box::new(texts::<Utf8Type>(array)),
        DataType::LargeUtf8 => Box::new(texts::<LargeUtf8Type>(array)),
        DataType::Binary if is_text => Box::new(texts::<BinaryType>(array)),
        DataType::LargeBinary if is_text => Box::new(texts::<LargeBinaryType>(array)),
        DataType::Utf8View => {
            let texts = array.as_string_view();
            Box::new(move |at, out| write_text(texts.value(at).as_bytes(), out))
        }
        DataType::Binary
        | DataType::LargeBinary
        | DataType::BinaryView
        | DataType::FixedSizeBinary(_) => {
            let cells = bytes_of(array)?;
            let write = match (field.extension_type_name(), array.data_type()) {
                (Some(UUID), DataType::FixedSizeBinary(16)) => write_uuid,
                (Some(INT96), DataType::FixedSizeBinary(12)) => write_int96,
                (Some(INTERVAL), DataType::FixedSizeBinary(12)) => write_interval,
                _ => write_hex,
            };
            Box::new(move |at, out| quoted(out, |out| write(cells(at).unwrap_or_default(), out)))
        }
        _ => return times(array),
    })
}

fn times(array: &dyn Array) -> Option<ValueWriter<'_>> {
    use TimeUnit::{Microsecond, Millisecond, Nanosecond, Second};
    let duration = |nanoseconds, out: &mut Vec<u8>| write_duration(0, 0, nanoseconds, out);
    let write = match *array.data_type() {
        DataType::Date32 => each::<Date32Type>(array, |days, out| write_date(days.into(), out)),
        DataType::Date64 => each::<Date64Type>(array, |count, out| {
            match i128::from(count) * MILLISECOND % DAY {
                0 => write_date(count / (DAY / MILLISECOND) as i64, out),
                _ => write_timestamp(count, 1000, false, out),
            }
        }),
        DataType::Timestamp(unit, ref zone) => {
            let is_utc = zone.as_ref().is_some_and(|zone| !zone.is_empty());
            match unit {
                Second => timestamps::<TimestampSecondType, 1>(array, is_utc),
                Millisecond => timestamps::<TimestampMillisecondType, 1000>(array, is_utc),
                Microsecond => timestamps::<TimestampMicrosecondType, 1_000_000>(array, is_utc),
                Nanosecond => timestamps::<TimestampNanosecondType, 1_000_000_000>(array, is_utc),
            }
        }
        DataType::Time32(Second) => spans::<Time32SecondType>(array, SECOND, write_time),
        DataType::Time32(_) => spans::<Time32MillisecondType>(array, MILLISECOND, write_time),
        DataType::Time64(Microsecond) => spans::<Time64MicrosecondType>(array, 1000, write_time),
        DataType::Time64(_) => spans::<Time64NanosecondType>(array, 1, write_time),
        DataType::Duration(unit) => match unit {
            Second => spans::<DurationSecondType>(array, SECOND, duration),
            Millisecond => spans::<DurationMillisecondType>(array, MILLISECOND, duration),
            Microsecond => spans::<DurationMicrosecondType>(array, 1000, duration),
            Nanosecond => spans::<DurationNanosecondType>(array, 1, duration),
        },
        DataType::Interval(IntervalUnit::YearMonth) => {
            each::<IntervalYearMonthType>(array, |months, out| {
                write_duration(months.into(), 0, 0, out)
            })
        }
        DataType::Interval(IntervalUnit::DayTime) => {
            each::<IntervalDayTimeType>(array, |span, out| {
                let nanoseconds = i128::from(span.milliseconds) * MILLISECOND;
                write_duration(0, span.days.into(), nanoseconds, out)
            })
        }
        DataType::Interval(IntervalUnit::MonthDayNano) => {
            each::<IntervalMonthDayNanoType>(array, |span, out| {
                let nanoseconds = span.nanoseconds.into();
                write_duration(span.months.into(), span.days.into(), nanoseconds, out)
            })
        }
        _ => return None,
    };
    Some(Box::new(move |at, out| quoted(out, |out| write(at, out))))
}

/// `None` unless the array has strings or binary values, by itself or in a dictionary.
pub fn bytes_of<'a>(array: &'a dyn Array) -> Option<CellBytes<'a>> {
    macro_rules! cells {
        ($array:expr) => {{
            let cells = $array;
            Box::new(move |at| cells.is_valid(at).then(|| cells.value(at).as_ref()))
        }};
    }
    Some(match array.data_type() {
        DataType::Utf8 => cells!(array.as_string::<i32>()),
        DataType::LargeUtf8 => cells!(array.as_string::<i64>()),
        DataType::Utf8View => cells!(array.as_string_view()),
        DataType::Binary => cells!(array.as_binary::<i32>()),
        DataType::LargeBinary => cells!(array.as_binary::<i64>()),
        DataType::BinaryView => cells!(array.as_binary_view()),
        DataType::FixedSizeBinary(_) => cells!(array.as_fixed_size_binary()),
        DataType::Dictionary(..) => {
            let values = bytes_of(array.as_any_dictionary().values())?;
            let keys = keys_of(array);
            Box::new(move |at| array.is_valid(at).then(|| values(keys[at]))?)
        }
        _ => return None,
    })
}

/// A dictionary with no values has only nulls, whose keys nothing asks for.
fn keys_of(dictionary: &dyn Array) -> Vec<usize> {
    let dictionary = dictionary.as_any_dictionary();
    if dictionary.values().is_empty() {
        return Vec::new();
    }
    dictionary.normalized_keys()
}

/// A comma, the quoted name and a colon.
pub fn member_start(name: &str) -> Vec<u8> {
    let mut start = vec![b','];
    write_text(name.as_bytes(), &mut start);
    start.push(b':');
    start
}

/// Each member comes with its `member_start`.
pub fn objects<'a>(mut members: Vec<(Vec<u8>, ValueWriter<'a>)>) -> ValueWriter<'a> {
    match members.first_mut() {
        Some((start, _)) => start[0] = b'{',
        None => return Box::new(|_, out| out.extend_from_slice(b"{}")),
    }
    let members = Vec::from_iter(members.into_iter().map(|(mut start, write)| {
        let length = start.len();
        start.resize(length.max(SHORT_TEXT), 0);
        (start, length, write)
    }));
    Box::new(move |at, out| {
        for (start, length, write) in &members {
            append_range(out, start, 0..*length);
            write(at, out);
        }
        out.push(b'}');
    })
}

fn lists<'a>(
    elements: ValueWriter<'a>,
    range_at: impl Fn(usize) -> Range<usize> + 'a,
) -> ValueWriter<'a> {
    Box::new(move |at, out| {
        out.push(b'[');
        for element in range_at(at) {
            elements(element, out);
            out.push(b',');
        }
        close(b']', out);
    })
}

fn offset_lists<'a, O: OffsetSizeTrait>(array: &'a dyn Array, of: &'a Field) -> ValueWriter<'a> {
    let array = array.as_list::<O>();
    let offsets = array.value_offsets();
    let range_at = |at: usize| offsets[at].as_usize()..offsets[at + 1].as_usize();
    lists(writer_of(array.values(), of), range_at)
}

fn viewed_lists<'a, O: OffsetSizeTrait>(array: &'a dyn Array, of: &'a Field) -> ValueWriter<'a> {
    let array = array.as_list_view::<O>();
    lists(writer_of(array.values(), of), |at| {
        let start = array.value_offset(at).as_usize();
        start..start + array.value_size(at).as_usize()
    })
}

/// A key that is no string is named by its JSON text.
fn maps<'a>(array: &'a dyn Array, entries: &'a Field) -> ValueWriter<'a> {
    let DataType::Struct(fields) = entries.data_type() else {
        unreachable!("Arrow checks that a map's entries are pairs");
    };
    let map = array.as_map();
    let offsets = map.value_offsets();
    let keys = writer_of(map.keys(), &fields[0]);
    let values = writer_of(map.values(), &fields[1]);
    Box::new(move |at, out| {
        out.push(b'{');
        for entry in offsets[at] as usize..offsets[at + 1] as usize {
            let start = out.len();
            keys(entry, out);
            if out[start] != b'"' {
                write_text(&out.split_off(start), out);
            }
            out.push(b':');
            values(entry, out);
            out.push(b',');
        }
        close(b'}', out);
    })
}

fn runs<'a, R: RunEndIndexType>(array: &'a dyn Array, of: &'a Field) -> ValueWriter<'a> {
    let runs = array.as_run::<R>();
    let values = writer_of(runs.values(), of);
    Box::new(move |at, out| values(runs.get_physical_index(at), out))
}

fn each<'a, T: ArrowPrimitiveType>(
    array: &'a dyn Array,
    write: impl Fn(T::Native, &mut Vec<u8>) + 'a,
) -> ValueWriter<'a> {
    let values = &array.as_primitive::<T>().values()[..];
    Box::new(move |at, out| write(values[at], out))
}

fn timestamps<T: ArrowPrimitiveType<Native = i64>, const PER_SECOND: i64>(
    array: &dyn Array,
    is_utc: bool,
) -> ValueWriter<'_> {
    each::<T>(array, move |count, out| {
        write_timestamp(count, PER_SECOND, is_utc, out)
    })
}

/// `unit` is in nanoseconds.
fn spans<T: ArrowPrimitiveType<Native: Into<i128>>>(
    array: &dyn Array,
    unit: i128,
    write: fn(i128, &mut Vec<u8>),
) -> ValueWriter<'_> {
    each::<T>(array, move |count, out| write(count.into() * unit, out))
}

fn decimals<T: ArrowPrimitiveType<Native: itoa::Integer>>(
    array: &dyn Array,
    scale: i8,
) -> ValueWriter<'_> {
    each::<T>(array, move |units, out| {
        write_decimal(itoa::Buffer::new().format(units), scale, out)
    })
}

/// With no more zeros at its end than one after the point, so that its text does not depend on the scale.
fn write_decimal(units: &str, scale: i8, out: &mut Vec<u8>) {
    let places = usize::from(scale.unsigned_abs());
    if scale <= 0 {
        out.extend_from_slice(units.as_bytes());
        return out.resize(out.len() + if units == "0" { 0 } else { places }, b'0');
    }
    let digits = units.trim_start_matches('-').as_bytes();
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));
    out.extend_from_slice(&units.as_bytes()[..units.len() - digits.len()]);
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    out.push(b'.');
    let least = out.len() + 1;
    out.resize(out.len() + places - fraction.len(), b'0');
    out.extend_from_slice(fraction);
    while out.len() > least && out.ends_with(b"0") {
        out.pop();
    }
}

fn write_integer(integer: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(integer).as_bytes());
}

/// A narrower float becomes the double that equals it.
fn write_real(real: impl Into<f64>, out: &mut Vec<u8>) {
    printing::write_real(real.into(), out);
}
