//! From rows back to documents, whatever holds the rows.

mod checksum;
mod document;
mod entries;
mod layout;
mod row_source;
mod runs;
mod stored_id;
mod stored_row;
#[cfg(test)]
mod tests;

pub use checksum::RowChecksum;
pub use document::{Assembler, Completeness, Keep, Trail};
pub use row_source::RowSource;
pub use runs::Runs;
pub use stored_id::StoredId;
pub use stored_row::{RowBlock, StoredRow};
