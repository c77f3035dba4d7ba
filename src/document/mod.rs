//! From a document's text to its value, its canonical text and what identifies it.

mod canon;
pub mod debezium;
pub mod deletion;
mod difference;
mod duplicates;
pub mod embedded;
pub mod hash;
pub mod identity;
#[cfg(target_arch = "x86_64")]
mod md5_lanes;
mod newest;
mod overruled;
mod reshape;
mod rewrite;
pub mod snapshot_row;
pub mod tabular;
pub mod typed;
pub mod unavailable;
pub mod writing;

pub use canon::{Canon, canonical, write_canonical};
pub use difference::differences;
pub use duplicates::{DuplicateCounter, repeats};
pub use newest::{Recency, VersionField};
pub use overruled::{Overruled, overruled_values};
pub use reshape::{Reshaper, RuleHits, write_without};
pub use rewrite::is_plain_numeral;
