//! Reads the data tables.

pub mod damage;
pub mod examples;
pub mod places;
mod profile;
pub mod rows;
mod stored;
pub mod whole_tables;
