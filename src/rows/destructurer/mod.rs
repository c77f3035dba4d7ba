//! The destructurer, which is pass 2: from a document to a finished row for each level, with its id.

mod batch;
mod batch_row;
mod carried;
mod cells;
mod draft;
mod json_cells;
mod partition_field;
mod row_identity;
mod row_type;
mod shared_rows;
mod shredder;
mod stamp;
#[cfg(test)]
mod tests;
mod walk;
mod wanted_values;

pub(crate) use batch::Document;
pub use batch::{Batch, RowId};
pub use batch_row::BatchRow;
#[cfg(feature = "parquet")]
pub use partition_field::PartitionField;
pub use row_type::{ColumnSource, Placement, RowType, RowTypeId};
pub use shared_rows::{SharedKey, SharedRows};
pub(crate) use shredder::Naming;
pub use shredder::{MOST_WHOLE_VALUES, Shredder};
pub use stamp::LineageStamp;
