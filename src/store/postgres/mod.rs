//! PostgreSQL as a destination. Its catalog is in `store::sql`.

mod begin;
mod cells;
pub mod connection;
pub mod dependent_views;
mod erasing;
mod read;
mod relations;
mod sql_store;
mod statements;
mod store;
mod transaction;
mod write;

pub use begin::{begin_reading, begin_writing};
pub use read::description::{QueryRespeller, definitions};
pub use transaction::PostgresTransaction;
