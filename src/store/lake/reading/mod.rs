//! Reads a lake's rows back as documents.

mod columns;
mod documents;
mod sorting;
mod window;

pub use columns::profile_columns;
pub use documents::read_documents;
