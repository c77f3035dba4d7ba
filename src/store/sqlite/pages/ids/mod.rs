//! Indexes on ids, sorted in bounded memory.
//!
//! Ids are hashes, so their first bits deal them evenly into buckets. An index's entries go to a temporary file in
//! runs, each dealt into buckets. At the end each thread takes a few buckets from every run, sorts them, and lays
//! them out as leaves.

mod build;
mod entry;
mod gather;
mod runs;

pub use entry::Id;
#[cfg(test)]
pub use gather::Budget;
pub use gather::{IdIndex, IdIndexes};
