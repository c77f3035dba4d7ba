//! A column's type, and how it follows from the values that the column has been given.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::decimal::ExactNumber;
use super::time::TimeKind;
use crate::base::error::{Error, Result};
use crate::rules::{ColumnType, DecimalSize};

/// The digits that PostgreSQL's `numeric` holds.
pub const MOST_NUMERIC_DIGITS: usize = 131_072;

/// A column's type in any destination. Each destination maps it to a type of its own. It prints and parses as
/// `boolean`, `timestamp:local` or `decimal(10,2)`, which is how a lake stores it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum StoredType {
    Boolean,
    Integer,
    Real,
    Text,
    Binary,
    /// Exact numbers of any size. Where a destination has no such type, they are text.
    Numeric,
    Time(TimeKind),
    Decimal(DecimalSize),
}

impl StoredType {
    /// Whether it is a type that JSON and SQLite do not have.
    pub fn is_rich(self) -> bool {
        matches!(self, Self::Time(_) | Self::Decimal(_))
    }

    pub fn in_postgres(self) -> &'static str {
        static DECIMALS: LazyLock<Vec<String>> = LazyLock::new(|| decimal_names("numeric"));
        match self {
            Self::Boolean => "boolean",
            Self::Integer => "bigint",
            Self::Real => "double precision",
            Self::Numeric => "numeric",
            Self::Text => "text",
            Self::Binary => "bytea",
            Self::Time(TimeKind::Date) => "date",
            Self::Time(TimeKind::Utc) => "timestamptz",
            Self::Time(TimeKind::Local) => "timestamp",
            Self::Decimal(size) => &DECIMALS[position_of(size)],
        }
    }

    /// As Spark and DuckDB call it.
    pub fn sql(self) -> &'static str {
        static DECIMALS: LazyLock<Vec<String>> = LazyLock::new(|| decimal_names("DECIMAL"));
        match self {
            Self::Boolean => "BOOLEAN",
            Self::Integer => "BIGINT",
            Self::Real => "DOUBLE",
            Self::Text | Self::Numeric => "STRING",
            Self::Binary => "BINARY",
            Self::Time(TimeKind::Date) => "DATE",
            Self::Time(TimeKind::Utc) => "TIMESTAMP",
            Self::Time(TimeKind::Local) => "TIMESTAMP_NTZ",
            Self::Decimal(size) => &DECIMALS[position_of(size)],
        }
    }
}

const SIZES: usize = DecimalSize::MOST_DIGITS as usize + 1;

/// One for each size, at its `position_of`.
fn decimal_names(name: &str) -> Vec<String> {
    let sized = |size| format!("{name}({},{})", size / SIZES, size % SIZES);
    (0..SIZES * SIZES).map(sized).collect()
}

fn position_of(size: DecimalSize) -> usize {
    usize::from(size.precision()) * SIZES + usize::from(size.scale())
}

impl fmt::Display for StoredType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let asked = match *self {
            Self::Boolean => return f.write_str("boolean"),
            Self::Binary => return f.write_str("binary"),
            Self::Numeric => return f.write_str("numeric"),
            Self::Integer => ColumnType::Integer,
            Self::Real => ColumnType::Real,
            Self::Text => ColumnType::Text,
            Self::Time(TimeKind::Date) => ColumnType::Date,
            Self::Time(TimeKind::Utc) => ColumnType::Timestamp,
            Self::Time(TimeKind::Local) => ColumnType::LocalTimestamp,
            Self::Decimal(size) => ColumnType::Decimal(size),
        };
        asked.fmt(f)
    }
}

impl FromStr for StoredType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match text {
            "boolean" => Self::Boolean,
            "binary" => Self::Binary,
            "numeric" => Self::Numeric,
            _ => text.parse::<ColumnType>()?.into(),
        })
    }
}

impl TryFrom<String> for StoredType {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<StoredType> for String {
    fn from(stored_type: StoredType) -> Self {
        stored_type.to_string()
    }
}

impl From<ColumnType> for StoredType {
    fn from(to: ColumnType) -> Self {
        match to {
            ColumnType::Text => Self::Text,
            ColumnType::Integer => Self::Integer,
            ColumnType::Real => Self::Real,
            ColumnType::Date => Self::Time(TimeKind::Date),
            ColumnType::Timestamp | ColumnType::TryTimestamp | ColumnType::Epoch(_) => {
                Self::Time(TimeKind::Utc)
            }
            ColumnType::LocalTimestamp => Self::Time(TimeKind::Local),
            ColumnType::Decimal(size) => Self::Decimal(size),
        }
    }
}

/// What one value asks of its column's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueType {
    Nothing,
    Text,
    /// An integer past 64 bits, stored as text.
    Digits,
    Integer,
    /// An integer that a double would round.
    WideInteger,
    Real,
    Boolean,
    /// By a rule, and then it is a text that sorts; or by detection, which only a column's types show.
    Time(TimeKind),
    /// By a rule. It is a double where that has all its digits, and else a text.
    Decimal(DecimalSize),
}

impl From<StoredType> for ValueType {
    fn from(stored_type: StoredType) -> Self {
        match stored_type {
            StoredType::Boolean => Self::Boolean,
            StoredType::Integer => Self::Integer,
            StoredType::Real => Self::Real,
            StoredType::Text | StoredType::Binary => Self::Text,
            StoredType::Numeric => Self::Digits,
            StoredType::Time(kind) => Self::Time(kind),
            StoredType::Decimal(size) => Self::Decimal(size),
        }
    }
}

impl From<ColumnType> for ValueType {
    fn from(to: ColumnType) -> Self {
        StoredType::from(to).into()
    }
}

impl ValueType {
    /// The catalogs store these bits. A decimal has its size in the upper half.
    #[inline(always)]
    pub const fn bits(self) -> u32 {
        match self {
            Self::Nothing => 0,
            Self::Text => 1,
            Self::Digits => 2,
            Self::Integer => 4,
            Self::WideInteger => 8,
            Self::Real => 16,
            Self::Boolean => 32,
            Self::Time(kind) => 64 << kind as u32,
            Self::Decimal(size) => {
                DECIMAL | (size.precision() as u32) << 16 | (size.scale() as u32) << 24
            }
        }
    }

    #[inline]
    pub fn of_integer(integer: i64) -> Self {
        if integer.unsigned_abs() <= 1 << 53 || integer as f64 as i128 == i128::from(integer) {
            Self::Integer
        } else {
            Self::WideInteger
        }
    }

    /// Whether the column still gives such a value back under a `type` rule.
    pub fn is_as_asked(self, to: ColumnType) -> bool {
        self == to.into()
            || to == ColumnType::TryTimestamp
            || (to == ColumnType::Integer && self == Self::WideInteger)
    }
}

/// A set of value types.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ValueTypes(pub u32);

const DECIMAL: u32 = 512;
/// The bits that are not a decimal's size.
const KINDS: u32 = 0xFFFF;
const TIMES: u32 = 64 | 128 | 256;
const TEXTS: u32 = ValueType::Text.bits() | ValueType::Digits.bits();
const INTEGERS: u32 = ValueType::Integer.bits() | ValueType::WideInteger.bits();
const REAL: u32 = ValueType::Real.bits();

impl ValueTypes {
    #[inline(always)]
    pub fn with(self, value_type: ValueType) -> Self {
        match value_type {
            ValueType::Decimal(_) => self.union(Self(value_type.bits())),
            _ => Self(self.0 | value_type.bits()),
        }
    }

    pub fn without(self, value_type: ValueType) -> Self {
        match value_type {
            ValueType::Decimal(_) => Self(self.0 & KINDS & !DECIMAL),
            _ => Self(self.0 & !value_type.bits()),
        }
    }

    /// Two sizes of decimal become one that holds both.
    pub fn union(self, other: Self) -> Self {
        let both = self.0 | other.0;
        match self.decimal().zip(other.decimal()) {
            Some((ours, theirs)) => {
                Self(both & KINDS | ValueType::Decimal(ours.widened(theirs)).bits())
            }
            None => Self(both),
        }
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = ValueType> {
        use ValueType::{Boolean, Digits, Integer, Real, Text, WideInteger};
        [Text, Digits, Integer, WideInteger, Real, Boolean]
            .into_iter()
            .chain(TimeKind::ALL.map(ValueType::Time))
            .filter(move |&one| self.has(one))
            .chain(self.decimal().map(ValueType::Decimal))
    }

    #[inline]
    pub fn has(self, value_type: ValueType) -> bool {
        self.0 & value_type.bits() & KINDS != 0
    }

    #[inline]
    pub fn has_times(self) -> bool {
        self.0 & TIMES != 0
    }

    pub fn time_kind(self) -> Option<TimeKind> {
        TimeKind::ALL
            .into_iter()
            .find(|&kind| self.has(ValueType::Time(kind)))
    }

    #[inline]
    pub fn decimal(self) -> Option<DecimalSize> {
        DecimalSize::new((self.0 >> 16) as u8, (self.0 >> 24) as u8)
    }

    /// Its date, timestamp or decimal.
    pub fn rich_type(self) -> Option<StoredType> {
        let time = self.time_kind().map(StoredType::Time);
        time.or(self.decimal().map(StoredType::Decimal))
    }

    /// The types that the values are stored as where there is no rich type for them.
    pub fn plain(self) -> Self {
        let mut plain = Self(self.0 & KINDS & !(TIMES | DECIMAL));
        if let Some(size) = self.decimal() {
            plain = plain.with(ValueType::Real);
            if size.precision() > ExactNumber::DIGITS_OF_A_DOUBLE {
                plain = plain.with(ValueType::Text);
            }
        }
        if self.has_times() {
            plain = plain.with(ValueType::Text);
        }
        plain
    }

    /// Whether there are values, and a column of this type holds each of them exactly.
    pub fn fit(self, stored_type: StoredType) -> bool {
        let (own, allowed) = match stored_type {
            StoredType::Boolean => (self, ValueType::Boolean.bits()),
            StoredType::Integer => (self, INTEGERS),
            StoredType::Real => (self.plain(), REAL | ValueType::Integer.bits()),
            StoredType::Text => (self.plain(), TEXTS),
            StoredType::Binary => (self, 0),
            StoredType::Numeric => (self, INTEGERS | REAL | ValueType::Digits.bits() | DECIMAL),
            StoredType::Time(kind) => (self, ValueType::Time(kind).bits()),
            StoredType::Decimal(size) => {
                let is_within = self.decimal().is_some_and(|own| own.is_within(size));
                (self, if is_within { DECIMAL } else { 0 })
            }
        };
        own.0 != 0 && own.0 & KINDS & !allowed == 0
    }

    /// The narrowest type that holds every value exactly, where a column has one type and may be `Numeric`.
    pub fn narrowest(self) -> StoredType {
        use StoredType::{Boolean, Integer, Numeric, Real, Text};
        let mut candidates = self
            .rich_type()
            .into_iter()
            .chain([Boolean, Integer, Real, Numeric]);
        candidates
            .find(|&candidate| self.fit(candidate))
            .unwrap_or(Text)
    }

    /// The type that SQLite declares. A mixed column has none, so that SQLite converts nothing.
    pub fn declared(self) -> Option<StoredType> {
        use StoredType::{Boolean, Integer, Real, Text};
        [Text, Integer, Real, Boolean]
            .into_iter()
            .find(|&candidate| self.fit(candidate))
    }

    /// Whether a column of these values is already what a `type` rule would make it.
    pub fn are_as_asked(self, to: ColumnType) -> bool {
        match to {
            ColumnType::Text => self.fit(StoredType::Text) && !self.has_times(),
            ColumnType::Integer => self.fit(StoredType::Integer),
            ColumnType::Real => self.0 == REAL,
            // The types do not show how the stored values were read, as seconds or milliseconds for one.
            _ => false,
        }
    }

    pub fn is_mixed(self) -> bool {
        self.0 != 0 && self.0 & KINDS != DECIMAL && self.declared().is_none()
    }

    /// The kinds of value, for a report.
    pub fn names(self) -> Vec<&'static str> {
        let kinds = [
            (INTEGERS, "integer"),
            (REAL, "real"),
            (DECIMAL, "decimal"),
            (ValueType::Boolean.bits(), "boolean"),
            (TEXTS | TIMES, "text"),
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
