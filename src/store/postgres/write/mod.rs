//! The upsert writer: changes the data tables, and records the changes in the catalog.

mod defining;
mod documents;
mod encoding;
mod entries;
mod keys;
mod numbering;
mod old_layout;
mod root_tables;
mod rows;
mod streams;
mod tables;
mod targets;
mod types;

pub use entries::id_key;
pub use root_tables::apply;
