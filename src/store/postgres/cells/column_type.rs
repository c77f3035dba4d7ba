//! A column's type.

use std::fmt;

use crate::schema::plan::{Column, StoredType, TimeKind};

/// A JSON object that has, by column, the text of each value which its column cannot give back: one with a NUL or with
/// nanoseconds, or JSON that `jsonb` spells otherwise. Only a table that may need it has this column.
pub const VERBATIM: &str = "__verbatim__";

/// PostgreSQL counts from the year 2000.
pub const EPOCH_DAYS: i64 = 10_957;
pub const EPOCH_MICROSECONDS: i64 = EPOCH_DAYS * 86_400_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PostgresType {
    Plain(StoredType),
    Jsonb,
}

impl PostgresType {
    /// A `jsonb` column stays so whatever comes, since any value is JSON.
    pub fn of(column: &Column, is_json: bool) -> Self {
        match column.value_types().narrowest() {
            StoredType::Text if is_json => Self::Jsonb,
            own => Self::Plain(own),
        }
    }

    /// As `format_type` gives it.
    pub fn full_name(self) -> String {
        match self {
            Self::Plain(StoredType::Time(TimeKind::Utc)) => "timestamp with time zone".into(),
            Self::Plain(StoredType::Time(TimeKind::Local)) => "timestamp without time zone".into(),
            _ => self.to_string(),
        }
    }

    /// As `schema` shows it.
    pub fn label(self) -> &'static str {
        match self {
            Self::Plain(own) => own.in_postgres(),
            Self::Jsonb => "jsonb",
        }
    }

    /// Ids compare byte by byte, which makes their indexes quick to build, and independent of the system's locales.
    pub fn declared_for(self, column: &Column) -> String {
        if self == Self::Plain(StoredType::Text) && column.role.holds_ids() {
            "text COLLATE \"C\"".into()
        } else {
            self.to_string()
        }
    }

    /// The type that its values are selected as.
    pub fn selected(self) -> &'static str {
        match self {
            Self::Jsonb | Self::Plain(StoredType::Numeric | StoredType::Decimal(_)) => "text",
            _ => self.label(),
        }
    }
}

impl fmt::Display for PostgresType {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.label())
    }
}
