//! Rows as documents: each row of a CSV file or a query becomes an object.

mod compose;
mod delimited;
mod delimiter;
mod escapes;
mod header;
mod keys;
mod known_names;
mod query_rows;
mod quotes;
mod row;
mod text_rows;
mod totals;

pub use compose::emit_documents;
pub use delimited::open_delimited;
pub use query_rows::{open_query_rows, write_row};
pub use row::InputTable;
