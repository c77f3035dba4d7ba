//! Which sources hold which documents.

mod blocks;
mod change;
pub mod old_rows;
mod read;
#[cfg(test)]
mod tests;

pub use change::change;
pub use read::{has_any, of_document, of_source};
