//! A file or folder for each command. They run the stages in order, and make the reports.

#[cfg(feature = "parquet")]
pub mod arrow_tables;
#[cfg(feature = "delta")]
pub mod cluster;
pub mod convert;
pub mod describe;
pub mod destination;
pub mod diff;
pub mod export;
pub mod flatten;
pub mod inspect;
pub mod load;
mod no_database;
pub mod pinned_rules;
pub mod places;
pub mod query;
pub mod rows;
pub mod verify;
