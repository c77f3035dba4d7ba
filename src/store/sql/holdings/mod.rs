//! Which sources hold which documents.

mod blocks;
mod change;
mod read;
mod rows;

pub use change::change;
pub use read::{of_document, of_source};
pub use rows::has_any;
