//! Runs the two passes over the sources of one root table, on all threads.
//!
//! The caller's thread reads and splits, and takes the results in input order, so no result depends on the threads.

mod chunk;
mod completing;
mod dealing;
#[cfg(feature = "parquet")]
mod encoding;
mod feed;
mod inferring;
mod known;
mod rereading;
mod shredding;
mod sorter;
mod survey_worker;
mod surveyed;
mod surveying;
mod tidy_hint;
mod tidying;
mod type_changes;
mod type_finding;
mod version_chains;
mod version_facts;
mod whole_input;

pub use chunk::DocumentChunk;
pub use dealing::DealtInput;
#[cfg(feature = "parquet")]
pub use encoding::ColumnarPass;
pub use feed::{Feed, ReadJob, SourceJob, TableSources};
pub use inferring::retry_with_every_key;
pub use known::KnownTexts;
pub use shredding::{Shredded, Wanted};
pub use survey_worker::SurveyOptions;
pub use surveyed::{BadDocument, Surveyed};
pub use tidy_hint::tidy_hint;
pub use tidying::{Tidying, tidy_stored};
pub use version_facts::VersionFacts;
pub use whole_input::WholeInput;
