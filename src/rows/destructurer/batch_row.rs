//! The rows of a batch, for a destination outside this crate.

use super::batch::{Batch, RowId};
use super::row_type::ColumnSource;
use crate::base::value::Value;
use crate::schema::plan::{Plan, Schema};

/// One row of a [`Batch`].
#[derive(Clone, Copy)]
pub struct BatchRow<'b> {
    batch: &'b Batch,
    row: RowId,
    schema: &'b Schema,
}

impl<'b> BatchRow<'b> {
    /// The name of its table.
    pub fn table(&self) -> &'b str {
        &self.schema.tables[self.batch.table(self.row)].name
    }

    /// The names and values of its columns; those left out are NULL. `__shape__` is left out too, since each
    /// destination numbers the shapes for itself.
    pub fn values(&self) -> impl Iterator<Item = (&'b str, Value<'b>)> + use<'b> {
        let Self { batch, row, schema } = *self;
        let columns = &schema.tables[batch.table(row)].columns;
        let sources = batch
            .row_type(row)
            .sources
            .iter()
            .filter(|(_, source)| *source != ColumnSource::Shape);
        sources.map(move |&(column, source)| {
            (columns[column].name.as_str(), batch.value(row, source, 0))
        })
    }
}

impl Batch {
    /// Every row, each before its children. A shared row comes once for each link to it.
    /// `plan` is the one that the shredder had.
    pub fn rows<'b>(&'b self, plan: &'b Plan) -> impl Iterator<Item = BatchRow<'b>> {
        self.rows.indices().map(|row| BatchRow {
            batch: self,
            row,
            schema: &plan.schema,
        })
    }
}
