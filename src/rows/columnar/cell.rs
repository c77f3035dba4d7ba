//! Arrow's type for a column, and one value of such a column.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, BinaryArray, BooleanArray, Float64Array, Int64Array, StringArray};
use arrow_schema::{DataType, SchemaRef, TimeUnit};
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::value::Value;
use crate::schema::plan::{StoredType, TimeKind};

impl StoredType {
    pub fn arrow(self) -> DataType {
        match self {
            Self::Boolean => DataType::Boolean,
            Self::Integer => DataType::Int64,
            Self::Real => DataType::Float64,
            Self::Text | Self::Numeric => DataType::Utf8,
            Self::Binary => DataType::Binary,
            Self::Time(TimeKind::Date) => DataType::Date32,
            Self::Time(TimeKind::Utc) => {
                DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
            }
            Self::Time(TimeKind::Local) => DataType::Timestamp(TimeUnit::Microsecond, None),
            Self::Decimal(size) => DataType::Decimal128(size.precision(), size.scale() as i8),
        }
    }
}

/// A column as a file has it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub kind: StoredType,
}

impl Field {
    pub fn new(name: impl Into<String>, kind: StoredType) -> Self {
        Self {
            name: name.into(),
            kind,
        }
    }

    pub fn list(fields: &[(&str, StoredType)]) -> Vec<Self> {
        fields
            .iter()
            .map(|&(name, kind)| Self::new(name, kind))
            .collect()
    }

    pub fn arrow(&self) -> arrow_schema::Field {
        arrow_schema::Field::new(&self.name, self.kind.arrow(), true)
    }
}

pub fn arrow_schema(fields: &[Field]) -> SchemaRef {
    Arc::new(arrow_schema::Schema::new(
        fields.iter().map(Field::arrow).collect::<Vec<_>>(),
    ))
}

/// Like a [`Value`], but it tells `true` from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TypedValue<'a> {
    Null,
    Boolean(bool),
    Integer(i64),
    Real(f64),
    Text(&'a [u8]),
    Binary(&'a [u8]),
}

impl<'a> TypedValue<'a> {
    #[inline(always)]
    pub fn of(value: Value<'a>, is_boolean: bool) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Integer(integer) if is_boolean => Self::Boolean(integer != 0),
            Value::Integer(integer) => Self::Integer(integer),
            Value::Real(real) => Self::Real(real),
            Value::Text(text) => Self::Text(text),
            Value::Blob(bytes) => Self::Binary(bytes),
        }
    }

    #[inline(always)]
    pub fn value(self) -> Value<'a> {
        match self {
            Self::Null => Value::Null,
            Self::Boolean(boolean) => Value::Integer(boolean.into()),
            Self::Integer(integer) => Value::Integer(integer),
            Self::Real(real) => Value::Real(real),
            Self::Text(text) => Value::Text(text),
            Self::Binary(bytes) => Value::Blob(bytes),
        }
    }

    /// `None` unless it is text or binary.
    #[inline]
    pub fn bytes(self) -> Option<&'a [u8]> {
        match self {
            Self::Text(bytes) | Self::Binary(bytes) => Some(bytes),
            _ => None,
        }
    }
}

/// An Arrow array, for reading it cell by cell.
#[derive(Clone)]
pub enum Cells {
    Nulls,
    Booleans(BooleanArray),
    Integers(Int64Array),
    Reals(Float64Array),
    Texts(StringArray),
    Binaries(BinaryArray),
}

impl Cells {
    /// A column that a file lacks is all NULL.
    pub fn of(batch: &arrow_array::RecordBatch, name: &str) -> Result<Self> {
        batch
            .column_by_name(name)
            .map_or(Ok(Self::Nulls), |array| Self::new(array, name))
    }

    pub fn of_each<const N: usize>(
        batch: &arrow_array::RecordBatch,
        names: [&str; N],
    ) -> Result<[Self; N]> {
        let mut all = std::array::from_fn(|_| Self::Nulls);
        for (cells, name) in all.iter_mut().zip(names) {
            *cells = Self::of(batch, name)?;
        }
        Ok(all)
    }

    pub fn new(array: &dyn Array, name: &str) -> Result<Self> {
        if array.logical_null_count() == array.len() {
            return Ok(Self::Nulls);
        }
        Ok(match array.data_type() {
            DataType::Boolean => Self::Booleans(array.as_boolean().clone()),
            DataType::Int64 => Self::Integers(array.as_primitive().clone()),
            DataType::Float64 => Self::Reals(array.as_primitive().clone()),
            DataType::Utf8 => Self::Texts(array.as_string().clone()),
            DataType::Binary => Self::Binaries(array.as_binary().clone()),
            found => {
                let message = format!("the column {name} has been changed to the type {found}");
                return Err(Error::database(message));
            }
        })
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> TypedValue<'_> {
        match self {
            Self::Booleans(array) if array.is_valid(row) => TypedValue::Boolean(array.value(row)),
            Self::Integers(array) if array.is_valid(row) => TypedValue::Integer(array.value(row)),
            Self::Reals(array) if array.is_valid(row) => TypedValue::Real(array.value(row)),
            Self::Texts(array) if array.is_valid(row) => {
                TypedValue::Text(array.value(row).as_bytes())
            }
            Self::Binaries(array) if array.is_valid(row) => TypedValue::Binary(array.value(row)),
            _ => TypedValue::Null,
        }
    }

    /// Empty unless it is text or binary.
    #[inline]
    pub fn bytes(&self, row: usize) -> &[u8] {
        self.get(row).bytes().unwrap_or_default()
    }

    /// 0 unless it is a whole number or a boolean.
    #[inline]
    pub fn integer(&self, row: usize) -> i64 {
        self.get(row).value().integer().unwrap_or_default()
    }

    pub fn string(&self, row: usize) -> Option<String> {
        Some(String::from_utf8_lossy(self.get(row).bytes()?).into_owned())
    }
}

impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        Self::database(error.to_string()).caused_by(error)
    }
}
