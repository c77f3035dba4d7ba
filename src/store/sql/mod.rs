//! What the stores that speak SQL have in common: the `_denest_` tables, a file for each, and finding the rows that an
//! update changes.

mod counterparts;
pub mod deletions;
pub mod healing;
pub mod history;
pub mod holdings;
pub mod interface;
pub mod ledger;
pub mod log;
pub mod old_rows;
pub mod packed;
pub mod past;
pub mod records;
pub mod roots;
pub mod schemas;
pub mod set_aside;
pub mod sources;
pub mod undo;
pub mod user_values;
pub mod values;
