//! Reads the columns of a plan from the fields that hold them.

use arrow_array::RecordBatch;

use crate::base::error::Result;
use crate::rows::columnar::{Cells, Field, FieldPositions, TypedValue};
use crate::schema::plan::StoredType;
use crate::store::catalog::{ColumnProfile, example};
use crate::store::lake::table_set::TableSet;

const MOST_SAMPLED_VALUES: usize = 200;

/// One column in some rows.
pub struct ColumnCells(Vec<Cells>);

impl ColumnCells {
    pub fn new(batch: &RecordBatch, set: &FieldPositions, fields: &[Field]) -> Result<Self> {
        let mut arrays = Vec::new();
        // The main field may have no type yet, and still a value that the user put there.
        let untyped = set.all().next().is_none().then_some(set.main);
        for field in set.all().chain(untyped) {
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

/// Reads every row of a table, for a profile of each field.
pub fn profile_columns(
    tables: &TableSet,
    table: &str,
    fields: &[Field],
) -> Result<Vec<ColumnProfile>> {
    let mut seen = vec![(0, Vec::new()); fields.len()];
    tables.read(table, None, |batch| {
        for (field, (filled, examples)) in fields.iter().zip(&mut seen) {
            let Some(array) = batch.column_by_name(&field.name) else {
                continue;
            };
            *filled += (array.len() - array.logical_null_count()) as i64;
            let cells = Cells::new(array, &field.name)?;
            let is_boolean = field.kind == StoredType::Boolean;
            let values =
                (0..array.len()).filter_map(|row| example(cells.get(row).value(), is_boolean));
            let room = MOST_SAMPLED_VALUES - examples.len();
            examples.extend(values.take(room));
        }
        Ok(())
    })?;
    let profile = |(filled, examples): (_, Vec<_>)| ColumnProfile::new(filled, &examples);
    Ok(seen.into_iter().map(profile).collect())
}
