//! Where in the documents each table's rows are.
//!
//! The schema cannot say: `a.meta` and `b.meta` share a table, and its link to `x` does not tell which of the
//! two has an `x`. So the rows are asked, and a place is reported only if a row was seen there.

mod found;
mod search;
mod walk;

pub use found::{MorePaths, Places};
pub use search::find_places;
pub use walk::walk_places;
