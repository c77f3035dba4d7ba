//! The catalog's records of many documents in one BLOB, and their form in memory. The bytes are part of the format.

pub mod block;
pub mod encoding;
pub mod mirror;
pub mod runs;
pub mod text_hashes;
