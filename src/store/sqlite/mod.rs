//! The SQLite destination.

mod begin;
pub mod catalog;
pub mod definition;
mod file;
mod insert;
mod new_file;
mod pages;
mod query;
pub mod read;
mod scratch;
mod sql;
mod sql_store;
mod statement;
mod store;
mod system;
mod transaction;
mod upgrade;
pub mod user_sql;
mod vacuum;
mod versions;
mod write;

pub use begin::{begin_reading, begin_writing};
pub use file::DatabaseFile;
pub use query::spool_selection;
pub use rusqlite::Connection;
pub use sql::quote;
#[cfg(feature = "postgres")]
pub use system::is_keyword;
pub use system::{configure_process, is_part_of_database, refuse_as_input};
pub use transaction::{Transaction, path_of};
pub use vacuum::{erase_traces, give_space_back};
