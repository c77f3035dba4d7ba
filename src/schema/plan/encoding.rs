//! How a JSON value is rebuilt from a column's.

use serde::{Deserialize, Serialize};

use crate::base::value::Value;
use crate::json::{Tree, number, string};

/// How the JSON value is rebuilt from the column's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    Null,
    Bool,
    Int,
    Real,
    NaN,
    Text,
    /// The column is JSON text: a kept subtree, or the digits of a huge integer.
    Json,
    /// The column cannot give it back, so the row's `__exact__` does.
    Exact,
    #[serde(rename = "$oid")]
    MongoId,
    #[serde(rename = "$date")]
    MongoDate,
    #[serde(rename = "$numberLong")]
    MongoLong,
    #[serde(rename = "$numberInt")]
    MongoInt,
}

impl Encoding {
    /// Writes a column's value as JSON. One that the user changed to another type comes out as what it now is.
    #[inline]
    pub fn write(self, value: Value, out: &mut Vec<u8>) {
        let mut wrapped = |key: &str, text: &[u8]| {
            out.extend(format!("{{\"{key}\":").bytes());
            string::write_quoted(text, out);
            out.push(b'}');
        };
        match (self, value) {
            (Encoding::MongoId, Value::Text(text)) => wrapped("$oid", text),
            (Encoding::MongoDate, Value::Text(text)) => wrapped("$date", text),
            (Encoding::MongoLong | Encoding::MongoInt, Value::Integer(_) | Value::Real(_)) => {
                let mut digits = Vec::new();
                Encoding::Int.write(value, &mut digits);
                match self {
                    Encoding::MongoLong => wrapped("$numberLong", &digits),
                    _ => wrapped("$numberInt", &digits),
                }
            }
            (Encoding::NaN, Value::Null) => out.extend_from_slice(b"NaN"),
            (Encoding::Bool, Value::Integer(0)) => out.extend_from_slice(b"false"),
            (Encoding::Bool, Value::Integer(1)) => out.extend_from_slice(b"true"),
            (Encoding::Int, Value::Real(real)) if real as i64 as f64 == real => {
                number::write_integer(real as i64, out)
            }
            (Encoding::Json, Value::Text(text)) if Tree::default().parse(text).is_ok() => {
                out.extend_from_slice(text)
            }
            (_, Value::Null) => out.extend_from_slice(b"null"),
            (_, Value::Integer(integer)) => number::write_integer(integer, out),
            (_, Value::Real(real)) => number::write_real(real, out),
            (_, Value::Text(text)) => {
                out.push(b'"');
                string::write_escaped(text, out);
                out.push(b'"');
            }
            (_, Value::Blob(bytes)) => string::write_quoted(hex::encode(bytes).as_bytes(), out),
        }
    }
}
