//! What the caller says about a load.

use std::borrow::Cow;
use std::num::NonZeroUsize;
use std::time::Duration;

use crate::base::error::Result;
use crate::base::monitor::Monitor;
use crate::base::parallel::thread_count;
use crate::input::{Dialect, ReadOptions, Reading, Source};
use crate::passes::Tidying;
use crate::reconcile::Mode;
use crate::reconcile::records::Root;
use crate::rules::{Rules, SchemaMode};
use crate::store::catalog::LoadTime;

/// How to load. The default needs no set-up and loses nothing.
///
/// Later versions add fields, so end a literal with `..LoadOptions::default()`.
#[derive(Clone, Debug, Default)]
#[expect(clippy::exhaustive_structs, reason = "built by literal")]
pub struct LoadOptions {
    /// The root table. By default a known source goes where it went before, and a new file by its name.
    /// Rules that pin one root table name it.
    pub table: Option<String>,
    /// Give each name among the files a root table, where the load would stop to ask.
    pub table_per_name: bool,
    /// Whether a new file is the known one of its name that is gone, where the load would stop to ask.
    pub moved: Option<bool>,
    /// The name that the one input is remembered by. A stream without one is a new source each time.
    pub source: Option<String>,
    /// Mixed into the ids, so that equal documents from different sources stay apart.
    pub seed: Option<String>,
    /// Rules to add to those that the database remembers.
    pub rules: Rules,
    /// Add the rules that the data calls for, unless the table has documents already. A note lists them.
    pub tidy: bool,
    /// How the inputs are read.
    pub read: ReadOptions,
    /// What happens to stored documents that the inputs do not bring.
    pub mode: Mode,
    /// With a key, a document updates only the fields that it has: objects merge, and any other value is replaced.
    pub patch: bool,
    /// Each input is a full dump of one source, with a date in its name. Those that are new are applied oldest first,
    /// each as a load of its own with [`Mode::Sync`] and a history. The report is their sum.
    pub snapshots: bool,
    /// The date or time that the data is of; by default that of the clock. In one table these must not go back.
    pub as_of: Option<LoadTime>,
    /// Check the stored rows first, and write damaged documents again.
    pub repair: bool,
    /// Go on where the load would stop to ask whether a removal is meant.
    pub allow_removal: bool,
    /// Go on where the load would stop to ask whether an `exclude`, `mask` or `only` that matches nothing is misspelled.
    pub allow_unmatched: bool,
    /// Options for one file, folder or root table alone. Where two disagree, the later counts.
    pub answers: Vec<ScopedOptions>,
    /// Do everything, then roll back. Under a frozen schema or `require`, the error's hints list every violation.
    pub dry_run: bool,
    /// All cores by default. The result does not depend on it.
    pub threads: Option<NonZeroUsize>,
    /// How long to wait for the lock of a database that is an input; 10 seconds by default.
    pub wait: Option<Duration>,
    /// For watching and cancelling from another thread.
    pub monitor: Monitor,
}

/// What `--answer` says: options that hold for a part of a load. Each is laid over the field of [`LoadOptions`] with its name.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are those of `LoadOptions`")]
pub struct ScopedOptions {
    /// A file or folder as the load names it, or a root table.
    pub scope: String,
    pub table: Option<String>,
    pub table_per_name: bool,
    pub moved: Option<bool>,
    pub seed: Option<String>,
    pub seed_filename: Option<bool>,
    /// Those given for a file hold for all of its root table, as do `tidy` and [`Mode::Replace`].
    pub rules: Rules,
    /// Leaves out the key that is given for the whole load, or by an earlier answer.
    pub without_key: bool,
    pub tidy: Option<bool>,
    pub dialect: Dialect,
    pub skip_bad: bool,
    pub mode: Option<Mode>,
    pub allow_removal: bool,
    /// Holds for the whole root table.
    pub allow_unmatched: bool,
}

impl LoadOptions {
    /// Whether a load under these rules is a check, which goes on past a bad document to list them all.
    pub(crate) fn lists_violations(&self, rules: &Rules) -> bool {
        self.dry_run && (rules.schema == Some(SchemaMode::Freeze) || !rules.require.is_empty())
    }

    /// With what the rules say about the whole command: the one table that they pin, and which files their roots select.
    pub(crate) fn with_rules_applied(&self) -> Result<Cow<'_, Self>> {
        let rules = &self.rules;
        if rules.pinned.is_none() && rules.root.is_empty() {
            return Ok(Cow::Borrowed(self));
        }
        rules.check_roots()?;
        let mut own = self.clone();
        let patterns = &mut own.rules.from_path;
        match &self.table {
            Some(table) => *patterns = rules.for_root(table).from_path,
            None if patterns.is_empty() => {
                for pattern in rules.root.values().flat_map(|root| &root.from_path) {
                    patterns.extend((!patterns.contains(pattern)).then(|| pattern.clone()));
                }
            }
            None => {}
        }
        let names_tables =
            self.table_per_name || patterns.iter().any(|pattern| pattern.table.is_some());
        if self.table.is_none() && !names_tables {
            let pinned = rules.pinned.as_ref();
            own.table = pinned
                .and_then(|pinned| pinned.root_name())
                .map(str::to_owned);
        }
        Ok(Cow::Owned(own))
    }

    /// How a source is read under a root table's stored rules.
    pub(crate) fn reading<'a>(&'a self, root: &'a Root) -> Reading<'a> {
        Reading {
            options: &self.read,
            rules: &root.rules,
            column_kinds: &root.column_kinds,
            monitor: &self.monitor,
        }
    }

    /// What `--tidy` needs to choose the rules of one root table.
    pub(crate) fn tidying<'a, 's>(
        &'a self,
        table: &'a str,
        sources: &'a [Source<'s>],
        has_documents: bool,
    ) -> Tidying<'a, 's> {
        Tidying {
            table,
            sources,
            read: &self.read,
            mode: self.mode,
            has_documents,
            threads: thread_count(self.threads),
            monitor: &self.monitor,
        }
    }
}
