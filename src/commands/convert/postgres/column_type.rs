//! PostgreSQL's type for a column, and the room that its values take in a row.

use crate::commands::convert::cell::OutputCell;
use crate::commands::convert::summary::ColumnSummary;
use crate::schema::plan::StoredType::{
    self, Binary, Boolean, Decimal, Integer, Numeric, Real, Text, Time,
};
use crate::schema::plan::{MOST_NUMERIC_DIGITS, TimeKind};

/// A longer value is compressed to this size, or moved out of the row.
const LONGEST_KEPT_IN_ROW: usize = 24;
/// A header, and two bytes for every four digits on each side of the point.
const LONGEST_DECIMAL: usize = 8 + 22;

/// The narrowest type that holds every value exactly.
pub fn narrowest(column: &ColumnSummary) -> StoredType {
    match column.types.narrowest() {
        Numeric if column.longest_text > MOST_NUMERIC_DIGITS => Text,
        found => found,
    }
}

/// Where a value that follows `offset` bytes of a row ends, at the latest.
pub fn end_of_largest(stored_type: StoredType, offset: usize) -> usize {
    match stored_type {
        Boolean => offset + 1,
        Time(TimeKind::Date) => offset.next_multiple_of(4) + 4,
        Integer | Real | Time(_) => offset.next_multiple_of(8) + 8,
        Decimal(_) => offset.next_multiple_of(4) + LONGEST_DECIMAL,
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
