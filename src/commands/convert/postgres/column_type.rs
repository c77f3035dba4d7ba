//! PostgreSQL's type for a column, and the room that its values take in a row.

use crate::commands::convert::cell::OutputCell;
use crate::commands::convert::summary::ColumnSummary;
use crate::schema::plan::{Declared, ValueType};

const MOST_NUMERIC_DIGITS: usize = 131_072;
/// A longer value is compressed to this size, or moved out of the row.
const LONGEST_KEPT_IN_ROW: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PostgresType {
    Boolean,
    Bigint,
    Double,
    Numeric,
    Text,
}

impl PostgresType {
    /// The narrowest that holds every value exactly.
    pub fn of(column: &ColumnSummary) -> Self {
        let types = column.types;
        let has_only_numbers =
            !(types.is_empty() || types.has(ValueType::Text) || types.has(ValueType::Boolean));
        match types.declared() {
            Declared::Boolean => Self::Boolean,
            Declared::Integer => Self::Bigint,
            Declared::Real => Self::Double,
            _ if has_only_numbers && column.longest_text <= MOST_NUMERIC_DIGITS => Self::Numeric,
            _ => Self::Text,
        }
    }

    pub fn sql(self) -> &'static str {
        match self {
            Self::Boolean => "boolean",
            Self::Bigint => "bigint",
            Self::Double => "double precision",
            Self::Numeric => "numeric",
            Self::Text => "text",
        }
    }

    /// Where a value that follows `offset` bytes of a row ends, at the latest.
    pub fn end_of_largest(self, offset: usize) -> usize {
        match self {
            Self::Boolean => offset + 1,
            Self::Bigint | Self::Double => offset.next_multiple_of(8) + 8,
            Self::Numeric | Self::Text => offset.next_multiple_of(4) + LONGEST_KEPT_IN_ROW,
        }
    }

    /// The same for a known value. A short text has one byte before it, and no padding.
    pub fn end_of(self, cell: OutputCell, offset: usize) -> usize {
        if cell == OutputCell::Null {
            return offset;
        }
        if self == Self::Text {
            let text = cell.text();
            if text.len() < LONGEST_KEPT_IN_ROW && !text.contains('\0') {
                return offset + 1 + text.len();
            }
        }
        self.end_of_largest(offset)
    }
}
