//! Loads and rebuilds in a SQLite database, each as one transaction.

use std::fs::File;

use super::gather::gather_spooled;
use super::id_cost::id_cost_note;
use super::options::LoadOptions;
use super::rebuild::run_rebuild;
use super::report::Report;
use super::restore::{RestoreOptions, run_restore};
use super::run::{heal, run_load};
use super::snapshots::{PendingSnapshots, Replay};
use crate::base::error::Result;
use crate::base::parallel::thread_count;
use crate::input::{Input, Sources};
use crate::store::catalog::{AsOf, LoadRecord};
use crate::store::sqlite::catalog::log;
use crate::store::sqlite::{
    Connection, DatabaseFile, Transaction, begin_writing, erase_traces, give_space_back, path_of,
};

/// Past this many bytes of input, a new database gets pages that are quicker to write and to scan.
const LARGE_INPUT: u64 = 16 << 20;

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
    let mut found = gather_spooled(inputs, path_of(connection), options)?;
    load_found(connection, &mut found, options, None)
}

impl DatabaseFile {
    /// Like [`load`], and makes the file if there is none. A new one appears only when it is complete.
    ///
    /// ```
    /// use denest::{DatabaseFile, Input, LoadOptions};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let file = DatabaseFile::new(folder.path().join("shop.db"));
    /// let report = file.load([Input::path("fixtures/orders.jsonl")], &LoadOptions::default())?;
    /// assert_eq!(report.counts.added, 3);
    /// # Ok::<(), denest::Error>(())
    /// ```
    pub fn load<'a>(
        &self,
        inputs: impl IntoIterator<Item = Input<'a>>,
        options: &LoadOptions,
    ) -> Result<Report> {
        let file = DatabaseFile {
            monitor: options.monitor.clone(),
            ..self.clone()
        };
        file.refuse_other_files()?;
        let mut found = gather_spooled(inputs, Some(&file.path), options)?;
        if !file.path.exists() {
            let page_size = if input_bytes(&found) > LARGE_INPUT {
                16384
            } else {
                4096
            };
            let made = file.with_new(!options.dry_run, page_size, |connection, new| {
                load_found(connection, &mut found, options, Some(new))
            })?;
            if let Some(report) = made {
                return Ok(report);
            }
        }
        file.with_connection(|connection| load_found(connection, &mut found, options, None))
    }
}

fn input_bytes(found: &Sources) -> u64 {
    found.sources.iter().filter_map(|source| source.size).sum()
}

/// `new_file` is set if the database is empty, and is that file under a temporary name.
fn load_found(
    connection: &Connection,
    found: &mut Sources<'static>,
    options: &LoadOptions,
    new_file: Option<File>,
) -> Result<Report> {
    let mut db = begin_writing(connection, &options.monitor, thread_count(options.threads))?;
    db.new_file.set(new_file);
    if options.snapshots {
        let pending = PendingSnapshots::find(&db, found, options)?;
        let replay = Replay::new(&pending, options, true);
        let report = replay.run(&mut db, found, |db, record| log::add(db, record))?;
        if !options.dry_run {
            commit(connection, db, report.purged_names.is_some())?;
        }
        return Ok(report);
    }
    let before = db.used_bytes()?;
    let (mut report, record) = run_load(&mut db, found, options, heal)?;
    let written = db.used_bytes()?.saturating_sub(before);
    let note = id_cost_note(&report, options, written, input_bytes(found));
    report.notes.extend(note);
    end(connection, db, &record, options.dry_run)?;
    Ok(report)
}

/// The one load of a temporary database.
pub fn load_temporary(
    mut db: Transaction,
    found: &mut Sources<'static>,
    options: &LoadOptions,
) -> Result<Report> {
    let (report, record) = run_load(&mut db, found, options, heal)?;
    log::add(&db, &record)?;
    db.commit().map(|()| report)
}

fn end(
    connection: &Connection,
    db: Transaction,
    record: &LoadRecord,
    is_dry_run: bool,
) -> Result<()> {
    if is_dry_run {
        return Ok(());
    }
    log::add(&db, record)?;
    commit(connection, db, record.purged_names.is_some())
}

fn commit(connection: &Connection, db: Transaction, has_purged: bool) -> Result<()> {
    db.commit()?;
    if has_purged {
        erase_traces(connection)?;
    }
    Ok(())
}

/// Lays the documents of a root table out again, from the database alone and in one transaction.
///
/// The layout rules of `options` take the place of the stored ones, and its other rules are added to the stored.
pub fn rebuild(connection: &Connection, table: &str, options: &LoadOptions) -> Result<Report> {
    let mut db = begin_writing(connection, &options.monitor, thread_count(options.threads))?;
    let (report, record) = run_rebuild(&mut db, table, options)?;
    end(connection, db, &record, options.dry_run)?;
    if !options.dry_run && record.purged_names.is_none() {
        give_space_back(connection);
    }
    Ok(report)
}

/// Puts the tables back as they stood after an earlier load, as a new load in one transaction. They must keep a history.
///
/// ```
/// use denest::{Input, LoadOptions, RestoreOptions, rusqlite::Connection};
///
/// let connection = Connection::open_in_memory()?;
/// let mut options = LoadOptions { table: Some("people".into()), ..LoadOptions::default() };
/// options.rules.history = true;
/// for json in [r#"{"name": "Ada"}"#, r#"{"name": "a slip"}"#] {
///     denest::load(&connection, [Input::reader(json.as_bytes())], &options)?;
/// }
///
/// let report = denest::restore(&connection, &1.into(), &RestoreOptions::default())?;
/// assert_eq!((report.load, report.counts.removed), (3, 1));
/// # Ok::<(), denest::Error>(())
/// ```
pub fn restore(connection: &Connection, as_of: &AsOf, options: &RestoreOptions) -> Result<Report> {
    let mut db = begin_writing(connection, &options.monitor, thread_count(options.threads))?;
    let (report, record) = run_restore(&mut db, as_of, options)?;
    end(connection, db, &record, options.dry_run)?;
    Ok(report)
}
