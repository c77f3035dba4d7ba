//! Where tables and their catalog are kept: the interface in `catalog`, and the upsert writers `sqlite`, `postgres` and `lake`.
//! `sql` has what the first two share.

pub mod address;
pub mod catalog;
#[cfg(feature = "parquet")]
pub mod lake;
#[cfg(feature = "postgres")]
pub mod postgres;
pub mod sql;
pub mod sqlite;
pub mod verify;
