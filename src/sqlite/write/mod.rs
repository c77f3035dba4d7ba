//! The upsert writer: changes the data tables, and records the changes in the catalog.

mod catalog_pages;
mod data_pages;
mod documents;
mod entries;
mod first_load;
mod holdings;
mod pairs;
mod rewrite;
mod rows;
mod tables;
mod update;

pub use data_pages::EncodedRows;
pub use documents::DocumentWriter;
pub use entries::Version;
pub use first_load::{EncodedBatch, FirstLoad};
pub use holdings::{Outcome, record_holdings};
pub use tables::Tables;
