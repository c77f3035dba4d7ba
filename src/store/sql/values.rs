//! Values on their way into the catalog's statements, and out of its rows.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::error::{Error, Result};
use crate::base::value::Value;
use crate::reconcile::{DocumentId, SourceId};
use crate::schema::plan::TableId;
use crate::store::catalog::RootId;

pub fn damaged_catalog(cause: impl std::fmt::Display) -> Error {
    Error::database(format!(
        "the _denest_ tables have been changed by something else: {cause}"
    ))
}

pub fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| damaged_catalog(&error).caused_by(error))
}

pub fn from_json<T: DeserializeOwned>(text: impl AsRef<[u8]>) -> Result<T> {
    serde_json::from_slice(text.as_ref()).map_err(|error| damaged_catalog(&error).caused_by(error))
}

/// The parameters of a statement.
macro_rules! values {
    ($($value:expr),* $(,)?) => {
        vec![$($crate::store::sql::values::AsValue::as_value(&$value)),*]
    };
}
pub(crate) use values;

pub trait AsValue {
    fn as_value(&self) -> Value<'_>;
}

pub trait FromValue: Sized {
    /// `None` if it is of another type.
    fn from_value(value: Value) -> Option<Self>;
}

macro_rules! stored_as_integer {
    ($($own:ty: $to:expr, $from:expr;)*) => {$(
        impl AsValue for $own {
            fn as_value(&self) -> Value<'_> {
                Value::Integer($to(*self))
            }
        }

        impl FromValue for $own {
            #[inline]
            fn from_value(value: Value) -> Option<Self> {
                value.integer().and_then($from)
            }
        }
    )*};
}

stored_as_integer! {
    i64: |own| own, Some;
    u64: |own| own as i64, |stored| Some(stored as u64);
    u32: i64::from, |stored: i64| stored.try_into().ok();
    bool: i64::from, |stored| Some(stored != 0);
    RootId: |own: RootId| own.0, |stored| Some(RootId(stored));
    SourceId: |own: SourceId| own.0, |stored| Some(SourceId(stored));
    DocumentId: |own: DocumentId| own.0, |stored| Some(DocumentId(stored));
}

impl AsValue for TableId {
    fn as_value(&self) -> Value<'_> {
        Value::Integer(self.raw().into())
    }
}

impl AsValue for Value<'_> {
    fn as_value(&self) -> Value<'_> {
        *self
    }
}

impl AsValue for str {
    fn as_value(&self) -> Value<'_> {
        Value::Text(self.as_bytes())
    }
}

impl AsValue for String {
    fn as_value(&self) -> Value<'_> {
        Value::Text(self.as_bytes())
    }
}

impl AsValue for [u8] {
    fn as_value(&self) -> Value<'_> {
        Value::Blob(self)
    }
}

impl<T: AsValue + ?Sized> AsValue for &T {
    fn as_value(&self) -> Value<'_> {
        T::as_value(self)
    }
}

impl<T: AsValue> AsValue for Option<T> {
    fn as_value(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Null, T::as_value)
    }
}

fn bytes_of(value: Value<'_>) -> Option<&[u8]> {
    match value {
        Value::Text(bytes) | Value::Blob(bytes) => Some(bytes),
        _ => None,
    }
}

impl FromValue for Vec<u8> {
    fn from_value(value: Value) -> Option<Self> {
        bytes_of(value).map(<[u8]>::to_vec)
    }
}

impl FromValue for [u8; 16] {
    fn from_value(value: Value) -> Option<Self> {
        bytes_of(value)?.try_into().ok()
    }
}

impl FromValue for String {
    fn from_value(value: Value) -> Option<Self> {
        Self::from_utf8(Vec::from_value(value)?).ok()
    }
}

impl<T: FromValue> FromValue for Option<T> {
    #[inline]
    fn from_value(value: Value) -> Option<Self> {
        match value {
            Value::Null => Some(None),
            _ => T::from_value(value).map(Some),
        }
    }
}

pub struct CatalogRow<'r>(pub &'r [Value<'r>]);

fn of_another_type() -> Error {
    damaged_catalog("a column has a value of another type")
}

impl CatalogRow<'_> {
    #[inline]
    pub fn get<T: FromValue>(&self, column: usize) -> Result<T> {
        T::from_value(self.0[column]).ok_or_else(of_another_type)
    }

    /// Of a text or a blob.
    pub fn bytes(&self, column: usize) -> Result<&[u8]> {
        bytes_of(self.0[column]).ok_or_else(of_another_type)
    }

    pub fn json<T: DeserializeOwned>(&self, column: usize) -> Result<T> {
        from_json(self.bytes(column)?)
    }
}
