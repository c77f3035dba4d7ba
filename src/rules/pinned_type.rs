//! The types of a pinned column, as a rules file has them.

use std::fmt;
use std::str::FromStr;

use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use strum::IntoEnumIterator;

use super::column_type::ColumnType;
use crate::base::error::{Error, Result};

/// A kind of value that a pinned column takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::EnumIter)]
#[serde(try_from = "String", into = "String")]
pub enum PinnedType {
    Boolean,
    /// Integers past 64 bits.
    Digits,
    /// Strings that spell a number. A typed destination has them among the numbers.
    Numeral,
    /// What a timestamp has after its microsecond. A typed destination has a column for it.
    Nanoseconds,
    #[strum(disabled)]
    Plain(ColumnType),
}

impl fmt::Display for PinnedType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Boolean => f.write_str("boolean"),
            Self::Digits => f.write_str("digits"),
            Self::Numeral => f.write_str("numeral"),
            Self::Nanoseconds => f.write_str("nanoseconds"),
            Self::Plain(plain) => plain.fmt(f),
        }
    }
}

impl FromStr for PinnedType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Some(own) = Self::iter().find(|own| own.to_string() == text) {
            return Ok(own);
        }
        match text.parse() {
            Ok(ColumnType::Epoch(_)) | Err(_) => Err(Error::usage(format!(
                "`{text}` is no type of a column; expected text, integer, real, boolean, date, timestamp, \
                 timestamp:local, decimal(P,S), digits, numeral or nanoseconds"
            ))),
            Ok(plain) => Ok(Self::Plain(plain)),
        }
    }
}

impl TryFrom<String> for PinnedType {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<PinnedType> for String {
    fn from(pinned: PinnedType) -> Self {
        pinned.to_string()
    }
}

/// One type is written without a list around it.
pub fn serialize<S: Serializer>(types: &[PinnedType], output: S) -> Result<S::Ok, S::Error> {
    match types {
        [only] => only.serialize(output),
        _ => types.serialize(output),
    }
}

pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<PinnedType>, D::Error> {
    input.deserialize_any(TypesVisitor)
}

struct TypesVisitor;

impl<'de> Visitor<'de> for TypesVisitor {
    type Value = Vec<PinnedType>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a type such as \"text\", or a list of types")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(vec![text.parse().map_err(E::custom)?])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(list))
    }
}
