//! A load on many machines. A scheduler such as Spark moves opaque bytes between the steps, and knows no more.
//!
//! 1. Tasks survey the input, and the driver merges their surveys into a plan.
//! 2. Tasks deal the documents, and the stored ledger, into bundles, which the scheduler shuffles. So equal
//!    documents, and the versions of one key, meet in one partition.
//! 3. Each partition is reconciled, shredded and written.
//! 4. Tasks rewrite the stored files that hold replaced documents, and the driver commits.

mod bundle;
mod driver;
mod empty_roots;
mod job;
mod load;
mod matching;
mod opening;
mod other_columns;
mod partition;
mod reading;
mod refusals;
mod scheduler;
mod sources;
mod texts;

pub use bundle::Bundles;
pub use partition::{rewrite_files, write_partition};
pub use reading::{Chunk, Content, Reader, deal_stored};
pub use scheduler::{Cluster, ClusterInput, is_data_file};
