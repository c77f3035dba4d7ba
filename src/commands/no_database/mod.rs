//! What `inspect`, `rows`, `flatten`, `diff` and `arrow_tables` share. They run the stages of a load, with no database.

mod findings;
mod repeats;
mod roots;
mod tidy_notes;
mod trial_load;

pub use findings::{Findings, Skipped};
pub use repeats::{Repeats, last_versions, number_duplicates};
pub use roots::{InputRoot, Streams, find_roots};
pub use trial_load::{TrialLoad, each_root, rule_notes};
