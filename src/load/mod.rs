//! A load: what each incoming document means for the stored ones.
//!
//! New documents are inserted as they stream by. Changed ones are set aside until it is known what
//! they replace, and removals come last.

mod conflicts;
mod keyed;
mod notes;
mod pass;
mod rebuild;
mod rejects;
mod relayout;
mod removal;
mod repair;
mod replacing;
mod report;
mod routing;
mod rule_changes;
mod run;
mod setup;
mod target;
mod unkeyed;
mod user_values;

use std::num::NonZeroUsize;
use std::time::Duration;

use rusqlite::Connection;

pub use rebuild::rebuild;
pub use report::{Counts, Report, TableCount};
pub use routing::{Namer, Route, default_table, route};

use crate::error::{Error, Result};
use crate::input::{self, Input, ReadOptions, Sources};
use crate::monitor::Monitor;
use crate::pipeline::thread_count;
use crate::rules::Rules;
use crate::store::{Store, spool_selection};

/// What a load does about stored documents that it does not bring.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// They stay. A load that could mean two things fails as a decision.
    #[default]
    Merge,
    /// Nothing without a declared key is replaced, and a later `Sync` leaves the earlier documents alone.
    Append,
    /// Those that these sources held and hold no longer are removed, unless another source has them.
    Sync,
    /// All are removed.
    Replace,
}

impl Mode {
    fn removes(self) -> bool {
        matches!(self, Mode::Sync | Mode::Replace)
    }

    /// As the log shows it.
    fn command(self) -> &'static str {
        match self {
            Mode::Merge => "load",
            Mode::Append => "load --append",
            Mode::Sync => "load --sync",
            Mode::Replace => "load --replace",
        }
    }
}

/// How to load. The default needs no set-up and loses nothing.
#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    /// The root table. By default a known source goes where it went before, and a new file by its name.
    pub table: Option<String>,
    /// The name that the one input is remembered by. A stream without one is a new source each time.
    pub source: Option<String>,
    /// Mixed into the ids, so that equal documents from different sources stay apart.
    pub seed: Option<String>,
    /// Rules to add to those that the database remembers.
    pub rules: Rules,
    /// How the inputs are read.
    pub read: ReadOptions,
    /// What happens to stored documents that the inputs do not bring.
    pub mode: Mode,
    /// Check the stored rows first, and write damaged documents again.
    pub repair: bool,
    /// Go on where the load would stop to ask whether a removal is meant.
    pub allow_removal: bool,
    /// Do everything, then roll back.
    pub dry_run: bool,
    /// All cores by default. The result does not depend on it.
    pub threads: Option<NonZeroUsize>,
    /// How long to wait for the lock of a database that is an input; 10 seconds by default.
    pub wait: Option<Duration>,
    /// For watching and cancelling from another thread.
    pub monitor: Monitor,
}

/// Loads documents in one transaction, or in a savepoint if the connection is already in one.
///
/// On any error the database is as it was.
///
/// ```
/// use denest::{Input, LoadOptions, rusqlite::Connection};
///
/// let connection = Connection::open_in_memory()?;
/// let options = LoadOptions { table: Some("people".into()), ..LoadOptions::default() };
/// let json = r#"{"name": "Ada", "tags": ["math", "code"]}"#;
///
/// let report = denest::load(&connection, [Input::reader(json.as_bytes())], &options)?;
/// assert_eq!(report.counts.added, 1);
/// let tags: i64 = connection.query_row("SELECT count(*) FROM tags", [], |row| row.get(0))?;
/// assert_eq!(tags, 2);
///
/// let same = serde_json::json!({"tags": ["math", "code"], "name": "Ada"});
/// let report = denest::load(&connection, [Input::values([same])], &options)?;
/// assert_eq!((report.counts.added, report.counts.unchanged), (0, 1));
/// # Ok::<(), denest::Error>(())
/// ```
pub fn load<'a>(
    connection: &Connection,
    inputs: impl IntoIterator<Item = Input<'a>>,
    options: &LoadOptions,
) -> Result<Report> {
    load_found(connection, gather(inputs, options)?, options)
}

/// Lists the sources, and reads those that are queries, before any lock is taken.
pub fn gather<'a>(inputs: impl IntoIterator<Item = Input<'a>>, options: &LoadOptions) -> Result<Sources<'a>> {
    options.monitor.restart_waiting();
    let mut found = input::discover(inputs.into_iter().collect(), &options.read)?;
    if options.source.is_some() && (found.sources.len() != 1 || !found.folders.is_empty()) {
        return Err(Error::usage("--source names one source, so it takes one file or stream"));
    }
    if options.table.as_deref() == Some("") {
        return Err(Error::usage("--table needs a name"));
    }
    if let Some(selection) = &options.read.selection {
        for source in &mut found.sources {
            let path = source
                .path
                .clone()
                .ok_or_else(|| Error::usage("--from-table and --query read a database file, not a stream"))?;
            let wait = options.wait.unwrap_or(Duration::from_secs(10));
            source.spool_rows(|out| spool_selection(&path, selection, wait, &options.monitor, out))?;
        }
    }
    Ok(found)
}

pub fn load_found(connection: &Connection, found: Sources, options: &LoadOptions) -> Result<Report> {
    let store = Store::write(connection, &options.monitor, thread_count(options.threads))?;
    if options.read.selection.is_none() {
        store.refuse_as_input(found.sources.iter().filter_map(|source| source.path.as_deref()))?;
    }
    let report = run::run(&store, found, options)?;
    if !options.dry_run {
        store.commit()?;
    }
    Ok(report)
}
