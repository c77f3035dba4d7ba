//! Where tables and their catalog are kept: the interface in `catalog`, and the upsert writers `sqlite` and `lake`.

pub mod catalog;
pub mod lake;
pub mod sqlite;
pub mod verify;
