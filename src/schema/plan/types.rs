//! A column's declared type, from the types of all the values it has been given.

use serde::{Deserialize, Serialize};

use crate::rules::ColumnType;

/// What a value asks of its column's declared type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Declared {
    Text,
    Integer,
    Real,
    Boolean,
    /// No type, so that SQLite converts nothing.
    Untyped,
}

impl Declared {
    pub fn sql(self) -> &'static str {
        match self {
            Declared::Text => "TEXT",
            Declared::Integer => "INTEGER",
            Declared::Real => "REAL",
            Declared::Boolean => "BOOLEAN",
            Declared::Untyped => "",
        }
    }
}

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
        use ValueType::{Boolean, Digits, Integer, Real, Text, WideInteger};
        [Text, Digits, Integer, WideInteger, Real, Boolean]
            .into_iter()
            .filter(move |&one| self.has(one))
    }

    pub fn has(self, value_type: ValueType) -> bool {
        self.0 & value_type as u8 != 0
    }

    pub fn declared(self) -> Declared {
        let only = |allowed: u8| self.0 != 0 && self.0 & !allowed == 0;
        if only(TEXTS) {
            Declared::Text
        } else if only(INTEGERS) {
            Declared::Integer
        } else if only(ValueType::Real as u8 | ValueType::Integer as u8) {
            Declared::Real
        } else if only(ValueType::Boolean as u8) {
            Declared::Boolean
        } else {
            Declared::Untyped
        }
    }

    pub fn is_mixed(self) -> bool {
        self.0 != 0 && self.declared() == Declared::Untyped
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
            (&[][..], Declared::Untyped),
            (&[ValueType::Text, ValueType::Digits], Declared::Text),
            (
                &[ValueType::Integer, ValueType::WideInteger],
                Declared::Integer,
            ),
            (&[ValueType::Integer, ValueType::Real], Declared::Real),
            (
                &[ValueType::WideInteger, ValueType::Real],
                Declared::Untyped,
            ),
            (&[ValueType::Integer, ValueType::Digits], Declared::Untyped),
            (&[ValueType::Integer, ValueType::Boolean], Declared::Untyped),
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
