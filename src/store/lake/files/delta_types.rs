//! Gives a column the type that a Delta table's schema names. Each writer spells a type in its own way in Parquet, and
//! a struct may have gained fields since a file was written. As a string, what nests is JSON.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::TimestampMicrosecondType;
use arrow_array::{Array, ArrayRef, ListArray, MapArray, StringArray, StructArray, new_null_array};
use arrow_schema::{ArrowError, DataType, Field, FieldRef, TimeUnit};
use delta_kernel::arrow::compute::{CastOptions, cast_with_options};
use delta_kernel::arrow::json::writer::{EncoderOptions, make_encoder};
use delta_kernel::engine::arrow_conversion::TryFromKernel;
use serde::Deserialize;

pub fn to_delta_type(
    array: &ArrayRef,
    delta_type: &serde_json::Value,
) -> Result<ArrayRef, ArrowError> {
    let delta_type = delta_kernel::schema::DataType::deserialize(delta_type)
        .map_err(|error| ArrowError::SchemaError(error.to_string()))?;
    convert(array, &DataType::try_from_kernel(&delta_type)?)
}

fn convert(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    Ok(match (array.data_type(), to) {
        (DataType::Struct(_), DataType::Struct(fields)) => {
            let old = array.as_struct();
            let mut columns = Vec::new();
            for field in fields {
                columns.push(match old.column_by_name(field.name()) {
                    Some(column) => convert(column, field.data_type())?,
                    None => new_null_array(field.data_type(), old.len()),
                });
            }
            let nulls = old.nulls().cloned();
            Arc::new(StructArray::try_new(fields.clone(), columns, nulls)?)
        }
        (DataType::List(_), DataType::List(element)) => {
            let (_, offsets, values, nulls) = array.as_list::<i32>().clone().into_parts();
            let values = convert(&values, element.data_type())?;
            Arc::new(ListArray::try_new(element.clone(), offsets, values, nulls)?)
        }
        (DataType::Map(..), DataType::Map(entry, is_sorted)) => {
            let DataType::Struct(fields) = entry.data_type() else {
                return cast(array, to);
            };
            // By position, since writers give the two fields different names.
            let (_, offsets, old, nulls, _) = array.as_map().clone().into_parts();
            let pairs = old.columns().iter().zip(fields);
            let columns = pairs.map(|(column, field)| convert(column, field.data_type()));
            let entries =
                StructArray::try_new(fields.clone(), columns.collect::<Result<_, _>>()?, None)?;
            let map = MapArray::try_new(entry.clone(), offsets, entries, nulls, *is_sorted)?;
            Arc::new(map)
        }
        // The numbers count from the epoch whatever zone the file names, so only their unit changes.
        (DataType::Timestamp(_, old_zone), DataType::Timestamp(_, zone)) => {
            let in_micros = DataType::Timestamp(TimeUnit::Microsecond, old_zone.clone());
            let micros = cast(array, &in_micros)?;
            let micros = micros.as_primitive::<TimestampMicrosecondType>().clone();
            Arc::new(micros.with_timezone_opt(zone.clone()))
        }
        (from, DataType::Utf8) if from.is_nested() => Arc::new(json_texts(array)?),
        _ => cast(array, to)?,
    })
}

fn json_texts(array: &ArrayRef) -> Result<StringArray, ArrowError> {
    let array = convert(array, &with_text_keys(array.data_type()))?;
    let field = Arc::new(Field::new("", array.data_type().clone(), true));
    let options = EncoderOptions::default().with_explicit_nulls(true);
    let mut encoder = make_encoder(&field, &array, &options)?;
    let text_of = |row| {
        array.is_valid(row).then(|| {
            let mut text = Vec::new();
            encoder.encode(row, &mut text);
            String::from_utf8_lossy(&text).into_owned()
        })
    };
    Ok((0..array.len()).map(text_of).collect())
}

/// JSON has no other keys.
fn with_text_keys(data_type: &DataType) -> DataType {
    let retyped = |field: &FieldRef, to| Arc::new(field.as_ref().clone().with_data_type(to));
    let inner = |field: &FieldRef| retyped(field, with_text_keys(field.data_type()));
    match data_type {
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(inner).collect()),
        DataType::List(element) => DataType::List(inner(element)),
        DataType::Map(entry, _) => match entry.data_type() {
            DataType::Struct(pair) if pair.len() == 2 => {
                let pair = [retyped(&pair[0], DataType::Utf8), inner(&pair[1])];
                DataType::Map(retyped(entry, DataType::Struct(pair.into())), false)
            }
            _ => data_type.clone(),
        },
        _ => data_type.clone(),
    }
}

/// Fails where a value does not fit.
fn cast(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    let options = CastOptions {
        safe: false,
        ..CastOptions::default()
    };
    cast_with_options(array, to, &options)
}
