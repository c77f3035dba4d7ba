//! What the fields of a table hold.

use crate::base::error::Result;
use crate::rows::columnar::{ColumnCells, Field};
use crate::schema::plan::StoredType;
use crate::store::catalog::{ColumnProfile, example};
use crate::store::lake::table_set::TableSet;

const MOST_SAMPLED_VALUES: usize = 200;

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
            let cells = ColumnCells::of_field(&batch, field)?;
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
