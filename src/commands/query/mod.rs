//! Answers one SQL query, over inputs or a SQLite database.

mod columns;
mod loading;
mod pitfalls;
mod prepared;
mod saving;
mod suggestions;
mod text;

pub use columns::QueryValue;
pub use prepared::{Query, query};
pub use saving::QueryFile;
pub use text::QueryFormat;
