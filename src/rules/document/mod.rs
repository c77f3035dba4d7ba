//! What each rule does to a document, and what identifies a document.

pub mod debezium;
pub mod deletion;
pub mod embedded;
pub mod finished;
mod hits;
pub mod identity;
mod mask;
mod mask_key;
mod newest;
mod overruled;
pub mod patch;
pub mod pivot;
pub mod required;
mod reshape;
mod rewrite;
mod select;
pub mod snapshot_row;
pub mod tabular;
pub mod typed;
pub mod unavailable;
pub mod unopened;
mod withheld;
pub mod writing;

pub use hits::RuleHits;
pub use mask_key::MaskKey;
pub use newest::{Recency, VersionField};
pub use overruled::{Overruled, overruled_values};
pub use reshape::{Reshaper, write_without};
pub use rewrite::is_plain_numeral;
pub use select::Selector;
