//! What a `type` rule converts to, and how that is written.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use crate::base::error::{Error, Result};

/// What a `type` rule converts to. It prints and parses as the flag has it, such as `decimal(10,2)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum ColumnType {
    /// `text`
    #[default]
    Text,
    /// `integer`
    Integer,
    /// `real`
    Real,
    /// `date`
    Date,
    /// `timestamp`: an instant, from a text that has an offset.
    Timestamp,
    /// `timestamp:try`: an instant where a value is ISO 8601 with an offset. Any other value stays as it is.
    TryTimestamp,
    /// `timestamp:local`: a date and a time of day, from a text that has no offset.
    LocalTimestamp,
    /// `timestamp:ms` and the like: an instant, also from a number of these units since 1970.
    Epoch(EpochUnit),
    /// `decimal(P,S)`
    Decimal(DecimalSize),
}

/// What a number since 1970 counts.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display, strum::EnumIter,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum EpochUnit {
    /// `s`
    #[strum(serialize = "s")]
    Seconds,
    /// `ms`
    #[strum(serialize = "ms")]
    Milliseconds,
    /// `us`
    #[strum(serialize = "us")]
    Microseconds,
    /// `ns`
    #[strum(serialize = "ns")]
    Nanoseconds,
}

/// How many digits a decimal has, and how many of them stand after its point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DecimalSize {
    precision: u8,
    scale: u8,
}

impl DecimalSize {
    /// The most that Spark, Delta and DuckDB take.
    pub(crate) const MOST_DIGITS: u8 = 38;

    /// `None` unless the precision is from 1 to 38, and the scale no greater.
    pub fn new(precision: u8, scale: u8) -> Option<Self> {
        let is_valid = (1..=Self::MOST_DIGITS).contains(&precision) && scale <= precision;
        is_valid.then_some(Self { precision, scale })
    }

    /// All its digits.
    pub const fn precision(self) -> u8 {
        self.precision
    }

    /// The digits after its point.
    pub const fn scale(self) -> u8 {
        self.scale
    }

    /// The smallest size that holds the values of both, as far as there is one.
    pub(crate) fn widened(self, other: Self) -> Self {
        let scale = self.scale.max(other.scale);
        let whole = (self.precision - self.scale).max(other.precision - other.scale);
        Self {
            precision: (whole + scale).min(Self::MOST_DIGITS),
            scale,
        }
    }

    pub(crate) fn is_within(self, other: Self) -> bool {
        self.scale <= other.scale && self.precision - self.scale <= other.precision - other.scale
    }

    /// Reads `P,S` or `P`.
    fn parse(text: &str) -> Option<Self> {
        let (precision, scale) = text.split_once(',').unwrap_or((text, "0"));
        Self::new(precision.trim().parse().ok()?, scale.trim().parse().ok()?)
    }
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text => f.write_str("text"),
            Self::Integer => f.write_str("integer"),
            Self::Real => f.write_str("real"),
            Self::Date => f.write_str("date"),
            Self::Timestamp => f.write_str("timestamp"),
            Self::TryTimestamp => f.write_str("timestamp:try"),
            Self::LocalTimestamp => f.write_str("timestamp:local"),
            Self::Epoch(unit) => write!(f, "timestamp:{unit}"),
            Self::Decimal(size) => write!(f, "decimal({},{})", size.precision, size.scale),
        }
    }
}

impl FromStr for ColumnType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.to_ascii_lowercase();
        if let Some(rest) = text.strip_prefix("decimal") {
            let size = rest
                .strip_prefix('(')
                .and_then(|rest| rest.strip_suffix(')'));
            return size.and_then(DecimalSize::parse).map(Self::Decimal).ok_or_else(|| {
                Error::usage("expected decimal(P,S), with P digits in all, from 1 to 38, and S of them after the point")
            });
        }
        let words = [
            Self::Text,
            Self::Integer,
            Self::Real,
            Self::Date,
            Self::Timestamp,
            Self::TryTimestamp,
            Self::LocalTimestamp,
        ];
        let mut all = words.into_iter().chain(EpochUnit::iter().map(Self::Epoch));
        all.find(|known| known.to_string() == text).ok_or_else(|| {
            Error::usage("expected one of the types text, integer, real, decimal(P,S), date, timestamp, and timestamp:s, :ms, :us, :ns, :local or :try")
        })
    }
}

impl TryFrom<String> for ColumnType {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<ColumnType> for String {
    fn from(to: ColumnType) -> Self {
        to.to_string()
    }
}
