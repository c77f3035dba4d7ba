//! The course of a load: every root table is decided, and only then are they written.

use std::path::{Path, PathBuf};

use super::apply::{write_by_pages, write_by_sql};
use super::decide::Decision;
use super::doubts::free_table_name;
use super::gather::gather_spooled;
use super::options::LoadOptions;
use super::report::Report;
use super::root_load::RootLoad;
use super::routing::{Route, group_by_root, route};
use super::source_names::Namer;
use crate::error::{Question, Result};
use crate::input::{Input, Sources, refuse_idle_flags};
use crate::parallel::thread_count;
use crate::plan::Limits;
use crate::reconcile::Mode;
use crate::report::{Note, Notes};
use crate::sqlite::catalog::roots::{self, Root};
use crate::sqlite::catalog::{holdings, log};
use crate::sqlite::definition::objects::taken_names;
use crate::sqlite::write::FirstLoad;
use crate::sqlite::{Connection, DatabaseFile, Transaction, begin_writing, path_of};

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
    let db = begin_writing(connection, &options.monitor, thread_count(options.threads))?;
    let routes = route(&db, found, options)?;
    refuse_idle_flags(&found.sources, &options.read)?;
    let names: Vec<Option<String>> = routes.iter().map(|route| route.name.clone()).collect();
    let groups = group_by_root(&mut found.sources, routes, |name, inputs| {
        find_or_create_root(&db, name, inputs)
    })?;

    let mut report = Report {
        load: log::last_load(&db)? + 1,
        dry_run: options.dry_run,
        is_first: true,
        ..Report::default()
    };
    let mut loads = open_roots(&db, found, &groups, options)?;
    let decisions = decide_all(&db, &mut loads, names.len(), &mut report.notes)?;
    for (load, decision) in loads.iter_mut().zip(&decisions) {
        load.prepare(decision, &mut report)?;
    }
    write_all(&db, &mut loads, &decisions, access)?;
    for (load, decision) in loads.into_iter().zip(&decisions) {
        load.finish(decision, &mut report)?;
    }

    if report.counts.added > 0 {
        report.notes.add_list(
            found
                .passed_over
                .iter()
                .map(|path| path.display().to_string())
                .collect(),
            Note::FilesPassedOver,
        );
    }
    if options.mode == Mode::Sync && !report.is_first && names.contains(&None) {
        report.notes.push(Note::StreamNotSynced);
    }
    let names = names
        .into_iter()
        .map(|name| name.unwrap_or("-".into()))
        .collect();
    log::add(&db, &report.record(command(options.mode), names))?;
    if !options.dry_run {
        db.commit()?;
    }
    Ok(report)
}

fn write_all<'a>(
    db: &'a Transaction<'a>,
    loads: &mut [RootLoad],
    decisions: &[Decision],
    access: Access,
) -> Result<()> {
    let Access::Private(path) = access else {
        for (load, decision) in loads.iter_mut().zip(decisions) {
            write_by_sql(&mut load.target, &load.intake, decision)?;
        }
        return Ok(());
    };
    for load in loads.iter() {
        load.target.tables.create_indexes()?;
    }
    let mut pages = FirstLoad::begin(db, path)?;
    for (load, decision) in loads.iter_mut().zip(decisions) {
        write_by_pages(&mut load.target, &load.intake, decision, &mut pages)?;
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
        .try_for_each(|load| load.target.tables.save())
}

/// As the log shows it.
fn command(mode: Mode) -> &'static str {
    match mode {
        Mode::Merge => "load",
        Mode::Append => "load --append",
        Mode::Sync => "load --sync",
        Mode::Replace => "load --replace",
    }
}

fn find_or_create_root(
    db: &Transaction,
    name: &str,
    inputs: &dyn Fn() -> Vec<String>,
) -> Result<Root> {
    if let Some(root) = roots::find(db, name)? {
        return Ok(root);
    }
    match roots::owner_of_child(db, name)? {
        Some(owner) => Err(Question::TableTaken {
            table: name.to_owned(),
            owner,
            other_table: free_table_name(db, name)?,
            inputs: inputs(),
        }
        .into()),
        None => roots::create(db, name),
    }
}

fn open_roots<'a>(
    db: &'a Transaction<'a>,
    found: &'a Sources<'static>,
    groups: &[(Root, Vec<Route>)],
    options: &'a LoadOptions,
) -> Result<Vec<RootLoad<'a>>> {
    let mut loads = Vec::new();
    let mut sources = &found.sources[..];
    for (root, routes) in groups {
        let (ours, rest) = sources.split_at(routes.len());
        loads.push(RootLoad::open(db, root.clone(), ours, routes, options)?);
        sources = rest;
    }
    if matches!(options.mode, Mode::Merge | Mode::Sync) && !found.folders.is_empty() {
        add_deleted_files(db, &found.folders, &mut loads, options)?;
    }
    Ok(loads)
}

/// A file that has left its folder is a source that brings nothing.
fn add_deleted_files<'a>(
    db: &'a Transaction<'a>,
    folders: &[PathBuf],
    loads: &mut Vec<RootLoad<'a>>,
    options: &'a LoadOptions,
) -> Result<()> {
    let present = loads
        .iter()
        .flat_map(|load| &load.records)
        .map(|record| record.id)
        .collect();
    let roots = roots::all(db)?;
    for source in Namer::new(db.path())?.deleted(db, folders, &present)? {
        if !holdings::holds_any(db, source.id)? {
            continue;
        }
        let is_its_root = |load: &RootLoad| load.target.root.id == source.root;
        if options.table.is_none()
            && !loads.iter().any(is_its_root)
            && let Some(root) = roots.iter().find(|root| root.id == source.root)
        {
            loads.push(RootLoad::open(db, root.clone(), &[], &[], options)?);
        }
        if let Some(position) = loads.iter().position(is_its_root) {
            loads[position].records.push(source);
        }
    }
    Ok(())
}

fn decide_all(
    db: &Transaction,
    loads: &mut [RootLoad],
    source_count: usize,
    notes: &mut Vec<Note>,
) -> Result<Vec<Decision>> {
    let mut limits = Limits {
        names: taken_names(db)?,
        ..Limits::sqlite()
    };
    for load in loads.iter_mut() {
        load.intake.plan.claim_root_table(&mut limits);
    }
    let mut decisions = Vec::new();
    for load in loads {
        let decision = load.decide(&limits, source_count, notes)?;
        limits.occupy(&decision.inference.plan.schema);
        decisions.push(decision);
    }
    let are_all_bad = decisions
        .iter()
        .all(|decision| decision.changes.counts.skipped == decision.incoming.seen.len() as u64);
    match decisions
        .iter()
        .find_map(|decision| decision.first_bad.clone())
    {
        Some(error) if are_all_bad => {
            Err(error.with_remedy("every document is bad, so --skip-bad would leave nothing"))
        }
        _ => Ok(decisions),
    }
}
