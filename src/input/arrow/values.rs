//! The values of an Arrow array as JSON text. Ids follow from this text: never change what it makes of a value.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Date64Type, Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type,
    DurationMicrosecondType, DurationMillisecondType, DurationNanosecondType, DurationSecondType,
    Float16Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
    IntervalDayTimeType, IntervalMonthDayNanoType, IntervalYearMonthType, RunEndIndexType,
    Time32MillisecondType, Time32SecondType, Time64MicrosecondType, Time64NanosecondType,
    TimestampMicrosecondType, TimestampMillisecondType, TimestampNanosecondType,
    TimestampSecondType, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, LargeStringArray, OffsetSizeTrait, StringArray,
    downcast_dictionary_array,
};
use arrow_buffer::{ArrowNativeType, NullBuffer};
use arrow_schema::{DataType, Field, FieldRef, IntervalUnit, TimeUnit};

use super::binary::{bytes_at, write_hex, write_uuid};
use super::pandas::{period_frequency, period_writer};
use super::prefetch::prefetch_after;
use super::strings::{ViewedStrings, write_string};
use super::times::{
    DAY, MILLISECOND, SECOND, write_date, write_duration, write_int96, write_interval, write_time,
    write_timestamp,
};
use crate::json::{FixedMembers, TreeBuilder, printing, string};
use crate::rules::document::writing::close;

/// The names of the extension types that say what a column of bytes means.
pub const UUID: &str = "arrow.uuid";
pub const INT96: &str = "denest.int96";
pub const INTERVAL: &str = "denest.interval";

/// Writes the value at a position of its array.
pub struct ValueWriter {
    nulls: Option<NullBuffer>,
    valid: ValidWriter,
}

/// Most values are strings, and these are spared a call each.
enum ValidWriter {
    Strings(StringArray),
    LargeStrings(LargeStringArray),
    ViewedStrings(ViewedStrings),
    Other(AnyWriter),
}

type AnyWriter = Box<dyn Fn(usize, &mut TreeBuilder) + Send + Sync>;

impl ValueWriter {
    /// `field` has the array's type, and may say more of its meaning than the array does.
    pub fn new(array: &ArrayRef, field: &Field) -> Self {
        let valid = match field.data_type() {
            DataType::Utf8 => ValidWriter::Strings(array.as_string().clone()),
            DataType::LargeUtf8 => ValidWriter::LargeStrings(array.as_string().clone()),
            DataType::Utf8View => {
                ValidWriter::ViewedStrings(ViewedStrings::of(array.as_string_view()))
            }
            _ => ValidWriter::Other(any_writer(array, field)),
        };
        let nulls = array.nulls().filter(|own| own.null_count() > 0).cloned();
        Self { nulls, valid }
    }

    /// It writes this string, or null, at every position.
    pub fn constant(value: Option<String>) -> Self {
        let valid = ValidWriter::Other(Box::new(move |_, out| match &value {
            Some(text) => out.string(text.as_bytes(), 0..text.len()),
            None => out.null(),
        }));
        Self { nulls: None, valid }
    }

    #[inline(always)]
    pub fn write(&self, at: usize, out: &mut TreeBuilder) {
        if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(at)) {
            return out.null();
        }
        match &self.valid {
            ValidWriter::Strings(strings) => write_string(strings, at, out),
            ValidWriter::LargeStrings(strings) => write_string(strings, at, out),
            ValidWriter::ViewedStrings(strings) => strings.write(at, out),
            ValidWriter::Other(write) => write(at, out),
        }
    }
}

fn any_writer(array: &ArrayRef, field: &Field) -> AnyWriter {
    match field.data_type() {
        DataType::Struct(fields) => {
            let members = fields.iter().zip(array.as_struct().columns());
            let members =
                members.map(|(field, column)| (&**field.name(), ValueWriter::new(column, field)));
            let members = FixedMembers::new(members.collect());
            Box::new(move |at, out| {
                out.object(
                    &members,
                    #[inline(always)]
                    |value, out| value.write(at, out),
                )
            })
        }
        DataType::List(element) => offset_lists::<i32>(array, element),
        DataType::LargeList(element) => offset_lists::<i64>(array, element),
        DataType::ListView(element) => viewed_lists::<i32>(array, element),
        DataType::LargeListView(element) => viewed_lists::<i64>(array, element),
        DataType::FixedSizeList(element, length) => {
            let length = *length as usize;
            let elements = ValueWriter::new(array.as_fixed_size_list().values(), element);
            lists(elements, move |at| at * length..(at + 1) * length)
        }
        DataType::Map(entries, _) => maps(array, entries),
        DataType::Union(fields, _) => {
            let union = array.as_union().clone();
            let ids = Vec::from_iter(fields.iter().map(|(id, _)| id));
            let writer = |(id, field): (i8, &FieldRef)| ValueWriter::new(union.child(id), field);
            let variants = Vec::from_iter(fields.iter().map(writer));
            Box::new(move |at, out| {
                let variant = ids.iter().position(|&id| id == union.type_id(at));
                let variant = variant.expect("a union's values are of its types");
                variants[variant].write(union.value_offset(at), out)
            })
        }
        DataType::RunEndEncoded(ends, values) => match ends.data_type() {
            DataType::Int16 => runs::<Int16Type>(array, values),
            DataType::Int32 => runs::<Int32Type>(array, values),
            _ => runs::<Int64Type>(array, values),
        },
        DataType::Dictionary(_, value_type) => {
            let inner = field.clone().with_data_type(DataType::clone(value_type));
            let values = ValueWriter::new(array.as_any_dictionary().values(), &inner);
            downcast_dictionary_array!(
                array => {
                    let keys = array.keys().values().clone();
                    Box::new(move |at, out| values.write(keys[at].as_usize(), out))
                },
                _ => unreachable!("the array has its field's type")
            )
        }
        _ => scalars(array, field).unwrap_or(Box::new(|_, out| out.null())),
    }
}

/// `None` for nulls.
fn scalars(array: &ArrayRef, field: &Field) -> Option<AnyWriter> {
    Some(match *array.data_type() {
        DataType::Boolean => {
            let values = array.as_boolean().values().clone();
            Box::new(move |at, out| out.boolean(values.value(at)))
        }
        DataType::Int8 if field.extension_type_name() == Some("arrow.bool8") => {
            each::<Int8Type>(array, |bit, out| out.boolean(bit != 0))
        }
        DataType::Int8 => integers::<Int8Type>(array),
        DataType::Int16 => integers::<Int16Type>(array),
        DataType::Int32 => integers::<Int32Type>(array),
        DataType::Int64 => match period_frequency(field).and_then(|own| period_writer(&own)) {
            Some(write) => spelled::<Int64Type>(array, write),
            None => integers::<Int64Type>(array),
        },
        DataType::UInt8 => integers::<UInt8Type>(array),
        DataType::UInt16 => integers::<UInt16Type>(array),
        DataType::UInt32 => integers::<UInt32Type>(array),
        DataType::UInt64 => each::<UInt64Type>(array, |integer, out| match integer.try_into() {
            Ok(signed) => out.integer(signed),
            Err(_) => out.number(|text| printing::write_integer(integer, text)),
        }),
        DataType::Float16 => reals::<Float16Type>(array),
        DataType::Float32 => reals::<Float32Type>(array),
        DataType::Float64 => reals::<Float64Type>(array),
        DataType::Decimal32(_, scale) => decimals::<Decimal32Type>(array, scale),
        DataType::Decimal64(_, scale) => decimals::<Decimal64Type>(array, scale),
        DataType::Decimal128(_, scale) => decimals::<Decimal128Type>(array, scale),
        DataType::Decimal256(_, scale) => each::<Decimal256Type>(array, move |units, out| {
            out.number(|text| write_decimal(&units.to_string(), scale, text))
        }),
        DataType::Binary
        | DataType::LargeBinary
        | DataType::BinaryView
        | DataType::FixedSizeBinary(_) => {
            let write = match (field.extension_type_name(), array.data_type()) {
                (Some(UUID), DataType::FixedSizeBinary(16)) => write_uuid,
                (Some(INT96), DataType::FixedSizeBinary(12)) => write_int96,
                (Some(INTERVAL), DataType::FixedSizeBinary(12)) => write_interval,
                _ => write_hex,
            };
            let array = array.clone();
            Box::new(move |at, out| {
                out.plain_string(|text| write(bytes_at(&*array, at).unwrap_or_default(), text))
            })
        }
        _ => return times(array),
    })
}

fn times(array: &dyn Array) -> Option<AnyWriter> {
    use TimeUnit::{Microsecond, Millisecond, Nanosecond, Second};
    let duration = |nanoseconds, out: &mut Vec<u8>| write_duration(0, 0, nanoseconds, out);
    Some(match *array.data_type() {
        DataType::Date32 => spelled::<Date32Type>(array, |days, out| write_date(days.into(), out)),
        DataType::Date64 => spelled::<Date64Type>(array, |count, out| {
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
            spelled::<IntervalYearMonthType>(array, |months, out| {
                write_duration(months.into(), 0, 0, out)
            })
        }
        DataType::Interval(IntervalUnit::DayTime) => {
            spelled::<IntervalDayTimeType>(array, |span, out| {
                let nanoseconds = i128::from(span.milliseconds) * MILLISECOND;
                write_duration(0, span.days.into(), nanoseconds, out)
            })
        }
        DataType::Interval(IntervalUnit::MonthDayNano) => {
            spelled::<IntervalMonthDayNanoType>(array, |span, out| {
                let nanoseconds = span.nanoseconds.into();
                write_duration(span.months.into(), span.days.into(), nanoseconds, out)
            })
        }
        _ => return None,
    })
}

fn lists(
    elements: ValueWriter,
    range_at: impl Fn(usize) -> Range<usize> + Send + Sync + 'static,
) -> AnyWriter {
    Box::new(move |at, out| {
        out.array(
            range_at(at),
            #[inline(always)]
            |at, out| elements.write(at, out),
        )
    })
}

fn offset_lists<O: OffsetSizeTrait>(array: &dyn Array, of: &Field) -> AnyWriter {
    let array = array.as_list::<O>();
    let offsets = array.offsets().clone();
    let range_at = move |at: usize| {
        prefetch_after(&offsets, at);
        offsets[at].as_usize()..offsets[at + 1].as_usize()
    };
    lists(ValueWriter::new(array.values(), of), range_at)
}

fn viewed_lists<O: OffsetSizeTrait>(array: &dyn Array, of: &Field) -> AnyWriter {
    let array = array.as_list_view::<O>().clone();
    let elements = ValueWriter::new(array.values(), of);
    lists(elements, move |at| {
        let start = array.value_offset(at).as_usize();
        start..start + array.value_size(at).as_usize()
    })
}

/// A key that is no string is named by its JSON text. Keys may be repeated and need sorting, which parsing sees to.
fn maps(array: &dyn Array, entries: &Field) -> AnyWriter {
    let DataType::Struct(fields) = entries.data_type() else {
        unreachable!("Arrow checks that a map's entries are pairs");
    };
    let map = array.as_map();
    let offsets = map.offsets().clone();
    let keys = ValueWriter::new(map.keys(), &fields[0]);
    let values = ValueWriter::new(map.values(), &fields[1]);
    Box::new(move |at, out| {
        out.unparsed().push(b'{');
        for entry in offsets[at] as usize..offsets[at + 1] as usize {
            let start = out.unparsed().len();
            keys.write(entry, out);
            let text = out.unparsed();
            if text[start] != b'"' {
                string::write_quoted(&text.split_off(start), text);
            }
            text.push(b':');
            values.write(entry, out);
            out.unparsed().push(b',');
        }
        close(b'}', out.unparsed());
    })
}

fn runs<R: RunEndIndexType>(array: &dyn Array, of: &Field) -> AnyWriter {
    let runs = array.as_run::<R>().clone();
    let values = ValueWriter::new(runs.values(), of);
    Box::new(move |at, out| values.write(runs.get_physical_index(at), out))
}

fn each<T: ArrowPrimitiveType>(
    array: &dyn Array,
    write: impl Fn(T::Native, &mut TreeBuilder) + Send + Sync + 'static,
) -> AnyWriter {
    let values = array.as_primitive::<T>().values().clone();
    Box::new(move |at, out| {
        prefetch_after(&values, at);
        write(values[at], out)
    })
}

fn integers<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &dyn Array) -> AnyWriter {
    each::<T>(array, |integer, out| out.integer(integer.into()))
}

/// A narrower float becomes the double that equals it.
fn reals<T: ArrowPrimitiveType<Native: Into<f64>>>(array: &dyn Array) -> AnyWriter {
    each::<T>(array, |real, out| out.real(real.into()))
}

/// As strings that need no escape.
fn spelled<T: ArrowPrimitiveType>(
    array: &dyn Array,
    write: impl Fn(T::Native, &mut Vec<u8>) + Send + Sync + 'static,
) -> AnyWriter {
    each::<T>(array, move |value, out| {
        out.plain_string(|text| write(value, text))
    })
}

fn timestamps<T: ArrowPrimitiveType<Native = i64>, const PER_SECOND: i64>(
    array: &dyn Array,
    is_utc: bool,
) -> AnyWriter {
    spelled::<T>(array, move |count, out| {
        write_timestamp(count, PER_SECOND, is_utc, out)
    })
}

/// `unit` is in nanoseconds.
fn spans<T: ArrowPrimitiveType<Native: Into<i128>>>(
    array: &dyn Array,
    unit: i128,
    write: fn(i128, &mut Vec<u8>),
) -> AnyWriter {
    spelled::<T>(array, move |count, out| write(count.into() * unit, out))
}

fn decimals<T: ArrowPrimitiveType<Native: itoa::Integer>>(
    array: &dyn Array,
    scale: i8,
) -> AnyWriter {
    each::<T>(array, move |units, out| {
        out.number(|text| write_decimal(itoa::Buffer::new().format(units), scale, text))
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
