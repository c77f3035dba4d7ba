//! The options of a restore.

use std::num::NonZeroUsize;

use crate::base::monitor::Monitor;

/// How to restore. Later versions add fields, so end a literal with `..RestoreOptions::default()`.
#[derive(Clone, Debug, Default)]
#[expect(clippy::exhaustive_structs, reason = "built by literal")]
pub struct RestoreOptions {
    /// One root table; by default all of them.
    pub table: Option<String>,
    /// Report what would happen, and write nothing.
    pub dry_run: bool,
    /// By default one for each core.
    pub threads: Option<NonZeroUsize>,
    /// For watching and cancelling from another thread.
    pub monitor: Monitor,
}
