//! The destructurer, which is pass 2: from a document to a finished row for each level, with its id.

mod batch;
mod draft;
mod json_cells;
mod row_type;
mod shredder;
#[cfg(test)]
mod tests;
mod walk;

pub(crate) use batch::Document;
pub use batch::{Batch, BatchRow, RowId};
pub use row_type::{Placement, RowType, RowTypeId, Source};
pub use shredder::Shredder;
