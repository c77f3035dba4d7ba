//! Loads and rebuilds in a SQLite database, each as one transaction.

use std::path::Path;

use super::decide::Decision;
use super::gather::gather_spooled;
use super::options::LoadOptions;
use super::rebuild::run_rebuild;
use super::report::Report;
use super::root_load::RootLoad;
use super::run::{run_load, write_each};
use crate::base::error::Result;
use crate::base::parallel::thread_count;
use crate::input::{Input, Sources};
use crate::store::sqlite::catalog::log;
use crate::store::sqlite::write::{FirstLoad, SqliteTables};
use crate::store::sqlite::{
    Connection, DatabaseFile, Transaction, begin_writing, erase_traces, give_space_back, path_of,
};

/// Past this many bytes of input, a new database gets pages that are quicker to write and to scan.
const LARGE_INPUT: u64 = 16 << 20;

/// Who else can have the database open.
#[derive(Clone, Copy)]
enum Access<'a> {
    Shared,
    /// It is new, and has only this temporary name.
    Private(&'a Path),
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
    load_found(
        connection,
        &mut gather_spooled(inputs, path_of(connection), options)?,
        options,
        Access::Shared,
    )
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
            let size: u64 = found.sources.iter().filter_map(|source| source.size).sum();
            let page_size = if size > LARGE_INPUT { 16384 } else { 4096 };
            if let Some(report) =
                file.with_new(!options.dry_run, page_size, |connection, path| {
                    load_found(connection, &mut found, options, Access::Private(path))
                })?
            {
                return Ok(report);
            }
        }
        file.with_connection(|connection| {
            load_found(connection, &mut found, options, Access::Shared)
        })
    }
}

fn load_found(
    connection: &Connection,
    found: &mut Sources<'static>,
    options: &LoadOptions,
    access: Access,
) -> Result<Report> {
    let threads = thread_count(options.threads);
    let db = begin_writing(connection, &options.monitor, threads)?;
    let (report, record) = run_load(
        &db,
        found,
        options,
        &|root| SqliteTables::open(&db, root, threads),
        |loads, decisions| write_all(&db, loads, decisions, access),
    )?;
    log::add(&db, &record)?;
    if !options.dry_run {
        db.commit()?;
        if record.purged_names.is_some() {
            erase_traces(connection)?;
        }
    }
    Ok(report)
}

fn write_all<'a>(
    db: &'a Transaction<'a>,
    loads: &mut [RootLoad<SqliteTables>],
    decisions: &[Decision],
    access: Access,
) -> Result<()> {
    let Access::Private(path) = access else {
        return write_each(loads, decisions);
    };
    for load in loads.iter() {
        load.target.tables.tables.create_indexes()?;
    }
    let mut pages = FirstLoad::begin(db, path)?;
    for (load, decision) in loads.iter_mut().zip(decisions) {
        decision.with_documents(&load.inputs, load.target.load, |feed, to_write| {
            load.target
                .tables
                .write_pages(feed, to_write, decision.stored.next, &mut pages)
        })?;
    }
    let outcomes: Vec<_> = loads
        .iter()
        .zip(decisions)
        .map(|(load, decision)| (load.target.root.id, decision.outcome()))
        .collect();
    pages.finish(
        &outcomes,
        loads.first().map_or(1, |load| load.target.threads),
    )?;
    loads
        .iter_mut()
        .try_for_each(|load| load.target.tables.tables.save())
}

/// Lays the documents of a root table out again, from the database alone and in one transaction.
///
/// The layout rules of `options` take the place of the stored ones, and its other rules are added to the stored.
pub fn rebuild(connection: &Connection, table: &str, options: &LoadOptions) -> Result<Report> {
    let threads = thread_count(options.threads);
    let db = begin_writing(connection, &options.monitor, threads)?;
    let (report, record) = run_rebuild(&db, table, options, &|root| {
        SqliteTables::open(&db, root, threads)
    })?;
    log::add(&db, &record)?;
    if !options.dry_run {
        db.commit()?;
        match record.purged_names {
            Some(_) => erase_traces(connection)?,
            None => give_space_back(connection),
        }
    }
    Ok(report)
}
