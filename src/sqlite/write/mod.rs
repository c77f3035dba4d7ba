//! The upsert writer: changes the data tables, and records the changes in the catalog.

mod documents;
mod holdings;
mod rows;
mod tables;
mod update;

pub use documents::{DocumentWriter, Version};
pub use holdings::record_holdings;
pub use tables::Tables;
