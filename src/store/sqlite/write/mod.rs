//! The upsert writer: changes the data tables, and records the changes in the catalog.

mod catalog_pages;
mod data_pages;
mod documents;
mod first_load;
mod pairs;
mod rewrite;
mod root_tables;
mod rows;
mod tables;
mod update;
mod upsert;
mod user_values;

pub use first_load::FirstLoad;
pub use root_tables::SqliteTables;
