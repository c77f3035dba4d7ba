//! Most columns are one field that takes their values as they are, which spares each value the search for its field.

use super::buffer::ColumnBuffer;
use super::cell::{Field, TypedValue};
use super::field_positions::FieldPositions;
use crate::schema::plan::{StoredScalar, StoredType};

/// A column's only field, by its type.
#[derive(Clone, Copy)]
pub enum PlainField {
    Text(usize),
    Integer(usize),
    Real(usize),
    /// It has several, or converts values.
    None,
}

impl PlainField {
    pub fn of(set: &FieldPositions, fields: &[Field]) -> Self {
        match fields[set.main].kind {
            _ if !set.fields().eq([set.main]) || !set.numerals.is_empty() => Self::None,
            StoredType::Text => Self::Text(set.main),
            StoredType::Integer => Self::Integer(set.main),
            StoredType::Real => Self::Real(set.main),
            _ => Self::None,
        }
    }

    /// Returns false, and does nothing, unless the cell is of the field's type or NULL.
    #[inline(always)]
    pub fn push(
        self,
        row: usize,
        cell: StoredScalar,
        text: &[u8],
        columns: &mut [ColumnBuffer],
    ) -> bool {
        match (self, cell) {
            (Self::Text(field), StoredScalar::Text { start, length }) => {
                columns[field].push_range(row, text, start..start + length as usize);
            }
            (Self::Integer(field), StoredScalar::Integer(integer)) => {
                columns[field].push(row, TypedValue::Integer(integer));
            }
            (Self::Real(field), StoredScalar::Real(real)) => {
                columns[field].push(row, TypedValue::Real(real));
            }
            (_, cell) => return matches!(cell, StoredScalar::Null),
        }
        true
    }
}
