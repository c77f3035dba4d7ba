//! The id of a stored row, kept past the row.

use std::fmt;

use crate::base::value::Value;
use crate::json::string;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StoredId {
    Number(i64),
    /// Empty if the user has put in something that no id is.
    Hash(Vec<u8>),
}

impl StoredId {
    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Number(number) => Value::Integer(*number),
            Self::Hash(hash) => Value::Text(hash),
        }
    }
}

impl From<Value<'_>> for StoredId {
    fn from(id: Value) -> Self {
        match id {
            Value::Integer(number) => Self::Number(number),
            _ => Self::Hash(id.text().to_vec()),
        }
    }
}

impl fmt::Display for StoredId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Hash(hash) => string::readable(hash).fmt(f),
        }
    }
}
