//! Parquet files and Arrow batches as documents: each row becomes an object.
//!
//! Both are read as Arrow batches, so that one conversion gives the same text, and the same ids, for both.

mod batches;
mod binary;
mod declaring;
mod documents;
mod footer;
mod pandas;
mod parquet_input;
mod partitions;
mod prefetch;
mod strings;
mod times;
mod values;

pub use batches::ArrowRows;
