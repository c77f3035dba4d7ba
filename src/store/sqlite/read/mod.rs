//! Reads the data tables.

pub mod changed;
pub mod damage;
pub mod examples;
pub mod places;
pub mod profile;
pub mod rows;
pub mod whole_tables;
