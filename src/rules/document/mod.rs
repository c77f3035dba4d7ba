//! What each rule does to a document, and what identifies a document.

pub mod debezium;
pub mod deletion;
mod difference;
pub mod embedded;
pub mod identity;
mod newest;
mod overruled;
mod reshape;
mod rewrite;
pub mod snapshot_row;
pub mod tabular;
pub mod typed;
pub mod unavailable;
pub mod unopened;
pub mod writing;

pub use difference::differences;
pub use newest::{Recency, VersionField};
pub use overruled::{Overruled, overruled_values};
pub use reshape::{Reshaper, RuleHits, write_without};
pub use rewrite::is_plain_numeral;
