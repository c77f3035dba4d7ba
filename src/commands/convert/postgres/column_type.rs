//! PostgreSQL's type for a column, and the room that its values take in a row.

use crate::commands::convert::cell::OutputCell;
use crate::commands::convert::summary::ColumnSummary;
use crate::schema::plan::StoredType::{self, Binary, Boolean, Integer, Numeric, Real, Text};

const MOST_NUMERIC_DIGITS: usize = 131_072;
/// A longer value is compressed to this size, or moved out of the row.
const LONGEST_KEPT_IN_ROW: usize = 24;

/// The narrowest type that holds every value exactly.
pub fn narrowest(column: &ColumnSummary) -> StoredType {
    [Boolean, Integer, Real, Numeric]
        .into_iter()
        .find(|&candidate| column.types.fit(candidate))
        .filter(|&found| found != Numeric || column.longest_text <= MOST_NUMERIC_DIGITS)
        .unwrap_or(Text)
}

pub fn type_name(stored_type: StoredType) -> &'static str {
    match stored_type {
        Boolean => "boolean",
        Integer => "bigint",
        Real => "double precision",
        Numeric => "numeric",
        Text => "text",
        Binary => "bytea",
    }
}

/// Where a value that follows `offset` bytes of a row ends, at the latest.
pub fn end_of_largest(stored_type: StoredType, offset: usize) -> usize {
    match stored_type {
        Boolean => offset + 1,
        Integer | Real => offset.next_multiple_of(8) + 8,
        Numeric | Text | Binary => offset.next_multiple_of(4) + LONGEST_KEPT_IN_ROW,
    }
}

/// The same for a known value. A short text has one byte before it, and no padding.
pub fn end_of(stored_type: StoredType, cell: OutputCell, offset: usize) -> usize {
    if cell == OutputCell::Null {
        return offset;
    }
    if stored_type == Text {
        let text = cell.text();
        if text.len() < LONGEST_KEPT_IN_ROW && !text.contains('\0') {
            return offset + 1 + text.len();
        }
    }
    end_of_largest(stored_type, offset)
}
