//! A script for `psql`.

mod column_type;
mod layout;
mod script;

pub use script::{FIRST_LINE, write};
