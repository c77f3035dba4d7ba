//! `restore`: a new load that puts the tables back as they stood after an earlier one.

mod documents;
mod layout;
mod options;
mod origins;
mod records;
mod run;

pub use options::RestoreOptions;
pub use run::run_restore;
