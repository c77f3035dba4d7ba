//! What assembling needs of a destination.

use super::stored_row::StoredRow;
use crate::base::error::Result;
use crate::base::value::Value;
use crate::schema::plan::{ColumnId, Shape, TableId};

pub trait RowSource {
    /// `None` if the table has no shape of this number.
    fn shape(&mut self, table: TableId, number: i64) -> Result<Option<Shape>>;

    fn by_id(&mut self, table: TableId, id: Value) -> Result<Option<StoredRow>>;

    /// The rows under a parent, in the order in which they were written.
    fn children(&mut self, table: TableId, parent_id: Value) -> Result<Vec<StoredRow>>;

    /// The next row in written order, if it has this id in this column.
    fn next_if(
        &mut self,
        table: TableId,
        column: Option<ColumnId>,
        id: Value,
    ) -> Result<Option<StoredRow>>;

    /// Makes `next_if` go on from behind this row.
    fn continue_after(&mut self, table: TableId, row: &StoredRow);
}
