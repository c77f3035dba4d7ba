//! A shared object is stored once, although a batch has its rows for every link to it.

use foldhash::HashSet;

use crate::base::error::Result;
use crate::rows::destructurer::{Batch, RowId};
use crate::schema::plan::{Plan, TableId};

/// The shared rows that have come so far.
#[derive(Default)]
pub struct SharedRows(HashSet<(TableId, Box<[u8]>)>);

impl SharedRows {
    /// Calls `each` with those of a batch's rows that a load would write.
    pub fn each_new_row(
        &mut self,
        plan: &Plan,
        batch: &Batch,
        mut each: impl FnMut(RowId) -> Result<()>,
    ) -> Result<()> {
        for document in &batch.documents {
            batch.walk(document.root, |row| {
                let table = batch.table(row);
                let is_new = !plan.schema.tables[table].is_shared()
                    || self.0.insert((table, batch.id(row).into()));
                if is_new {
                    each(row)?;
                }
                Ok(is_new)
            })?;
        }
        Ok(())
    }
}
