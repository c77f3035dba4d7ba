//! From documents to tables and columns. A survey counts the paths and types, and the schema inferrer extends a plan by
//! it. Nothing here does I/O.

pub mod inferrer;
pub mod notes;
pub mod plan;
pub mod survey;
pub mod tidy;
