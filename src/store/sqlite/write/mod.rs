//! The upsert writer: changes the data tables, and records the changes in the catalog.

mod catalog_pages;
mod commit;
mod data_pages;
mod documents;
mod first_load;
mod grouping;
mod listing;
mod numbering;
mod outside_changes;
mod pairs;
mod restored_records;
mod rewrite;
mod root_rowids;
mod root_tables;
mod rows;
mod tables;
mod update;
mod way;

pub use commit::apply;
pub use outside_changes::find_outside_changes;
