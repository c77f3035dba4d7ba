//! Reads the data tables.

pub mod damage;
pub mod description;
pub mod documents;
mod table;
mod window;
