//! Writes b-trees bottom-up in SQLite's file format (<https://sqlite.org/fileformat2.html>), into a new file that
//! nobody else has open. SQLite defines the tables and indexes first, and goes on with SQL afterwards.
//!
//! A database that exists changes through SQL alone, since others may have it open, and it may have a WAL, auto-
//! vacuum or another encoding. `tests/usage/pages.rs` compares the two ways.

mod background;
mod branches;
mod file;
mod group_index;
mod ids;
mod index_tree;
mod number_index;
mod page;
mod positioned;
mod record;
mod table_tree;
#[cfg(test)]
mod tests;

pub use file::PageFile;
pub use group_index::GroupIndex;
pub use ids::{Id, IdIndex, IdIndexes};
pub use number_index::NumberIndex;
pub use record::Records;
pub use table_tree::TableTree;
