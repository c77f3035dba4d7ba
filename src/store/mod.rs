//! Where tables and their catalog are kept: the interface in `catalog`, and the upsert writers `sqlite` and `lake`.

pub mod address;
pub mod catalog;
#[cfg(feature = "parquet")]
pub mod lake;
pub mod sqlite;
pub mod verify;
