//! Reads the columns of a plan from the fields that hold them.

use arrow_array::RecordBatch;

use crate::base::error::Result;
use crate::rows::columnar::{Cells, Field, FieldPositions, TypedValue};

/// One column in some rows.
pub struct ColumnCells(Vec<Cells>);

impl ColumnCells {
    pub fn new(batch: &RecordBatch, set: &FieldPositions, fields: &[Field]) -> Result<Self> {
        let mut arrays = Vec::new();
        // The main field may have no type yet, and still a value that the user put there.
        for field in set
            .all()
            .chain(set.all().next().is_none().then_some(set.main))
        {
            match Cells::of(batch, &fields[field].name)? {
                Cells::Nulls => {}
                cells => arrays.push(cells),
            }
        }
        Ok(Self(arrays))
    }

    pub fn is_all_null(&self) -> bool {
        self.0.is_empty()
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> TypedValue<'_> {
        for cells in &self.0 {
            let cell = cells.get(row);
            if !matches!(cell, TypedValue::Null) {
                return cell;
            }
        }
        TypedValue::Null
    }
}
