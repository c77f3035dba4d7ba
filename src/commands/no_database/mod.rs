//! What `inspect`, `rows`, `flatten` and `arrow_tables` share. They run the stages of a load, with no database.

pub mod findings;
pub mod roots;
