//! A column's type, and how it follows from the values that the column has been given.

use serde::{Deserialize, Serialize};
use strum::{EnumIter, IntoEnumIterator};

use crate::rules::ColumnType;

/// A column's type in any destination. Each destination maps it to a type of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumIter)]
#[serde(rename_all = "lowercase")]
pub enum StoredType {
    Boolean,
    Integer,
    Real,
    Text,
    Binary,
    /// Exact numbers of any size. Where a destination has no such type, they are text.
    Numeric,
}

/// What one value asks of its column's type. The catalogs store these bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter)]
pub enum ValueType {
    Nothing = 0,
    Text = 1,
    /// An integer past 64 bits, stored as text.
    Digits = 2,
    Integer = 4,
    /// An integer that a double would round.
    WideInteger = 8,
    Real = 16,
    Boolean = 32,
}

impl From<ColumnType> for ValueType {
    fn from(to: ColumnType) -> Self {
        match to {
            ColumnType::Text => Self::Text,
            ColumnType::Integer => Self::Integer,
            ColumnType::Real => Self::Real,
        }
    }
}

impl ValueType {
    #[inline]
    pub fn of_integer(integer: i64) -> Self {
        if integer.unsigned_abs() <= 1 << 53 || integer as f64 as i128 == i128::from(integer) {
            Self::Integer
        } else {
            Self::WideInteger
        }
    }

    /// Whether a `type` rule leaves such a value as it is.
    pub fn is_as_asked(self, to: ColumnType) -> bool {
        self == to.into() || (to == ColumnType::Integer && self == Self::WideInteger)
    }
}

/// A set of value types.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ValueTypes(pub u8);

const TEXTS: u8 = ValueType::Text as u8 | ValueType::Digits as u8;
const INTEGERS: u8 = ValueType::Integer as u8 | ValueType::WideInteger as u8;

impl ValueTypes {
    pub fn with(self, value_type: ValueType) -> Self {
        Self(self.0 | value_type as u8)
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = ValueType> {
        ValueType::iter().filter(move |&one| self.has(one))
    }

    pub fn has(self, value_type: ValueType) -> bool {
        self.0 & value_type as u8 != 0
    }

    /// Whether there are values, and a column of this type holds each of them exactly.
    pub fn fit(self, stored_type: StoredType) -> bool {
        let allowed = match stored_type {
            StoredType::Boolean => ValueType::Boolean as u8,
            StoredType::Integer => INTEGERS,
            StoredType::Real => ValueType::Real as u8 | ValueType::Integer as u8,
            StoredType::Text => TEXTS,
            StoredType::Binary => 0,
            StoredType::Numeric => INTEGERS | ValueType::Real as u8 | ValueType::Digits as u8,
        };
        self.0 != 0 && self.0 & !allowed == 0
    }

    /// The type that the plan declares. A mixed column has none, so that SQLite converts nothing.
    pub fn declared(self) -> Option<StoredType> {
        use StoredType::{Boolean, Integer, Real, Text};
        [Text, Integer, Real, Boolean]
            .into_iter()
            .find(|&candidate| self.fit(candidate))
    }

    /// Whether a column of these values is already what a `type` rule would make it.
    pub fn are_as_asked(self, to: ColumnType) -> bool {
        match to {
            ColumnType::Text => self.fit(StoredType::Text),
            ColumnType::Integer => self.fit(StoredType::Integer),
            ColumnType::Real => self.0 == ValueType::Real as u8,
        }
    }

    pub fn is_mixed(self) -> bool {
        self.0 != 0 && self.declared().is_none()
    }

    /// The kinds of value, for a report.
    pub fn names(self) -> Vec<&'static str> {
        let kinds = [
            (INTEGERS, "integer"),
            (ValueType::Real as u8, "real"),
            (ValueType::Boolean as u8, "boolean"),
            (TEXTS, "text"),
        ];
        kinds
            .into_iter()
            .filter(|(bits, _)| self.0 & bits != 0)
            .map(|(_, name)| name)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_declared_only_if_it_converts_nothing_wrongly() {
        for (types, declared) in [
            (&[][..], None),
            (
                &[ValueType::Text, ValueType::Digits],
                Some(StoredType::Text),
            ),
            (
                &[ValueType::Integer, ValueType::WideInteger],
                Some(StoredType::Integer),
            ),
            (
                &[ValueType::Integer, ValueType::Real],
                Some(StoredType::Real),
            ),
            (&[ValueType::WideInteger, ValueType::Real], None),
            (&[ValueType::Integer, ValueType::Digits], None),
            (&[ValueType::Integer, ValueType::Boolean], None),
        ] {
            assert_eq!(
                types
                    .iter()
                    .copied()
                    .fold(ValueTypes::default(), ValueTypes::with)
                    .declared(),
                declared
            );
        }
    }
}
