//! `rows`: the destructured rows themselves, as JSON.

mod printer;
mod row_lines;
mod stream;

pub use printer::{Row, rows, write_rows};
