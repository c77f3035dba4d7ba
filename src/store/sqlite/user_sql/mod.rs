//! Runs a statement that the user has written, and that may only read.

mod fault;
mod functions;
mod mentions;
mod reader;
mod result_table;
mod temporary;

pub use mentions::SqlMentions;
pub use reader::{ColumnOrigin, ReadOnlyDatabase, is_database};
pub use result_table::store_result;
pub use temporary::TemporaryDatabase;
