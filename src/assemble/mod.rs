//! From rows back to documents, whatever holds the rows.

mod assembler;
mod layout;
mod row_source;
mod stored_row;
#[cfg(test)]
mod tests;

pub use assembler::{Assembler, State, Trail};
pub use row_source::RowSource;
pub use stored_row::{RowBlock, StoredRow};
