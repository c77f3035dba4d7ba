//! `<table>_versions`: a view of every version of a root's documents, for a root with a history.
//!
//! It reads only `_denest_history` and `_denest_current`, so that no change to the root's own tables can break it.
//! SQL takes a column's value from a version's JSON. Beside the JSON are the values of the key, for an index, and the
//! few others that the root's column would have in another form, such as a timestamp in UTC.

mod cells;
mod refresh;
mod view;

pub use refresh::{WrittenVersions, refresh_versions};
