//! What only SQLite has of the `_denest_` tables. The rest is in `store::sql`.

pub mod backdating;
pub mod bucket;
pub mod entries;
pub mod format;
pub mod log;
pub mod lookup;
pub mod old_holdings;
pub mod row_numbers;
pub mod shapes;
#[cfg(test)]
mod tests;
