//! How a JSON value is rebuilt from a column's.

use serde::{Deserialize, Serialize};

use super::decimal::ExactNumber;
use super::time::{IsoSpelling, TimeSpelling};
use crate::base::value::Value;
use crate::json::{Tree, printing, string};

/// How the JSON value is rebuilt from the column's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    /// An empty string, in a column whose type has none.
    Empty,
    /// The column has the date or timestamp as the text that sorts.
    Time(TimeSpelling),
    /// A string that spells the column's decimal, with so many digits after its point.
    DecimalText(u8),
}

impl Encoding {
    /// A small number that tells it from the others. `None` if it has a spelling, which that would leave out.
    #[inline(always)]
    pub fn tag(self) -> Option<u32> {
        Some(match self {
            Self::Null => 0,
            Self::Bool => 1,
            Self::Int => 2,
            Self::Real => 3,
            Self::NaN => 4,
            Self::Text => 5,
            Self::Json => 6,
            Self::Exact => 7,
            Self::MongoId => 8,
            Self::MongoDate => 9,
            Self::MongoLong => 10,
            Self::MongoInt => 11,
            Self::Empty => 12,
            Self::Time(_) | Self::DecimalText(_) => return None,
        })
    }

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
            (Encoding::Time(spelling), Value::Text(text)) => {
                if !IsoSpelling::read(text).is_some_and(|(moment, _)| spelling.write(moment, out)) {
                    string::write_quoted(text, out);
                }
            }
            (Encoding::DecimalText(places), _) => match ExactNumber::of(value) {
                Some(number) => {
                    out.push(b'"');
                    number.write(places, out);
                    out.push(b'"');
                }
                None => Encoding::Text.write(value, out),
            },
            (Encoding::Empty, Value::Null) => out.extend_from_slice(b"\"\""),
            (Encoding::NaN, Value::Null) => out.extend_from_slice(b"NaN"),
            (Encoding::Bool, Value::Integer(0)) => out.extend_from_slice(b"false"),
            (Encoding::Bool, Value::Integer(1)) => out.extend_from_slice(b"true"),
            (Encoding::Int, Value::Real(real)) if real as i64 as f64 == real => {
                printing::write_integer(real as i64, out)
            }
            (Encoding::Json, Value::Text(text)) if Tree::default().parse(text).is_ok() => {
                out.extend_from_slice(text)
            }
            (_, Value::Null) => out.extend_from_slice(b"null"),
            (_, Value::Integer(integer)) => printing::write_integer(integer, out),
            (_, Value::Real(real)) => printing::write_real(real, out),
            (_, Value::Text(text)) => {
                out.push(b'"');
                string::write_escaped(text, out);
                out.push(b'"');
            }
            (_, Value::Blob(bytes)) => string::write_quoted(hex::encode(bytes).as_bytes(), out),
        }
    }
}
