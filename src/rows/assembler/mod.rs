//! From rows back to documents, whatever holds the rows.

mod document;
mod layout;
mod row_source;
mod runs;
mod stored_row;
mod tally;
#[cfg(test)]
mod tests;

pub use document::{Assembler, Completeness, Keep, Trail};
pub use row_source::RowSource;
pub use runs::Runs;
pub use stored_row::{RowBlock, StoredRow};
pub use tally::RowChecksum;
