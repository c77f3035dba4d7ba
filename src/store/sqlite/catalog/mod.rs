//! The `_denest_` tables, a file for each.

pub mod backdating;
pub mod deletions;
pub mod format;
pub mod history;
pub mod holdings;
pub mod ledger;
pub mod log;
pub mod lookup;
pub mod past;
pub mod roots;
pub mod row_numbers;
pub mod schemas;
pub mod set_aside;
pub mod shapes;
pub mod sources;
pub mod undo;
