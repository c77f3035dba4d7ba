//! The course of a load: every root table is decided, and only then are they written.

use super::answers::{QuestionScope, refuse_idle_answers, table_options};
use super::decide::Decision;
use super::options::LoadOptions;
use super::questions::free_table_name;
use super::report::Report;
use super::root_load::RootLoad;
use super::routing::{Route, group_by_root, route};
use super::source_names::Namer;
use super::target::OpenTables;
use crate::base::error::{Question, Result};
use crate::input::{Sources, refuse_idle_flags};
use crate::reconcile::{Counts, Mode};
use crate::schema::notes::{Note, Notes};
use crate::store::catalog::{Catalog, LoadRecord, Root, RootTables, SourceRecord};

/// Returns the report, and what the log is to say. Committing is left to the caller.
pub fn run_load<T: RootTables>(
    db: &dyn Catalog,
    found: &mut Sources<'static>,
    options: &LoadOptions,
    open_tables: &OpenTables<T>,
    write_all: impl FnOnce(&mut [RootLoad<T>], &[Decision]) -> Result<()>,
) -> Result<(Report, LoadRecord)> {
    let (names, groups) = route_and_group(db, found, options)?;

    let mut report = Report {
        load: db.last_load()? + 1,
        dry_run: options.dry_run,
        is_first: true,
        ..Report::default()
    };
    let mut loads = open_roots(db, found, &groups, open_tables, options)?;
    let decisions = decide_and_prepare(db, &mut loads, names.len(), &mut report)?;
    write_all(&mut loads, &decisions)?;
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
        report
            .notes
            .extend(found.notes.iter().cloned().map(Note::Input));
    }
    if !report.is_first {
        // Its command has `--replace`, which would empty the tables that were there.
        report
            .notes
            .retain(|note| !matches!(note, Note::TidyWouldHelp(_)));
    }
    if options.mode == Mode::Sync && !report.is_first && names.contains(&None) {
        report.notes.push(Note::StreamNotSynced);
    }
    let names = names
        .into_iter()
        .map(|name| name.unwrap_or("-".into()))
        .collect();
    let record = report.record(command(options.mode), names);
    Ok((report, record))
}

/// What a load would count. It goes as far as `run_load` does before it writes documents.
pub fn count_load<T: RootTables>(
    db: &dyn Catalog,
    found: &mut Sources<'static>,
    options: &LoadOptions,
    open_tables: &OpenTables<T>,
) -> Result<Counts> {
    let (names, groups) = route_and_group(db, found, options)?;
    let mut loads = open_roots(db, found, &groups, open_tables, options)?;
    let decisions = decide_and_prepare(db, &mut loads, names.len(), &mut Report::default())?;
    let mut counts = Counts::default();
    for (load, decision) in loads.iter().zip(&decisions) {
        counts += load.target.counts;
        counts += decision.changes.counts;
    }
    Ok(counts)
}

/// Each root table, with the routes of its sources.
type Groups = Vec<(Root, Vec<Route>)>;

/// Also returns the names of the sources, in the order that they had before they were grouped.
fn route_and_group(
    db: &dyn Catalog,
    found: &mut Sources<'static>,
    options: &LoadOptions,
) -> Result<(Vec<Option<String>>, Groups)> {
    let routes = route(db, found, options)?;
    refuse_idle_flags(&found.sources, &options.read)?;
    let names = routes.iter().map(|route| route.name.clone()).collect();
    let groups = group_by_root(&mut found.sources, routes, |name| {
        find_or_create_root(db, name)
    })?;
    Ok((names, groups))
}

/// The plain way to write: one root after another.
pub fn write_each(loads: &mut [RootLoad<impl RootTables>], decisions: &[Decision]) -> Result<()> {
    for (load, decision) in loads.iter_mut().zip(decisions) {
        load.write(decision)?;
    }
    Ok(())
}

/// As the log shows it.
pub fn command(mode: Mode) -> &'static str {
    match mode {
        Mode::Merge => "load",
        Mode::Append => "load --append",
        Mode::Sync => "load --sync",
        Mode::Replace => "load --replace",
    }
}

pub fn find_or_create_root(db: &dyn Catalog, name: &str) -> Result<Root> {
    if let Some(root) = db.find_root(name)? {
        return Ok(root);
    }
    match db.owner_of_child(name)? {
        Some(owner) => Err(Question::TableTaken {
            table: name.to_owned(),
            owner,
            other_table: free_table_name(db, name)?,
        }
        .into()),
        None => db.create_root(name),
    }
}

fn open_roots<'a, T: RootTables>(
    db: &'a dyn Catalog,
    found: &'a Sources<'static>,
    groups: &'a [(Root, Vec<Route>)],
    open_tables: &OpenTables<T>,
    options: &LoadOptions,
) -> Result<Vec<RootLoad<'a, T>>> {
    let deleted = deleted_files(db, found, groups, options)?;
    let mut parts: Vec<(Root, &[Route])> = Vec::new();
    parts.extend(
        groups
            .iter()
            .map(|(root, routes)| (root.clone(), &routes[..])),
    );
    if options.table.is_none() && !deleted.is_empty() {
        let is_emptied = |root: &Root| {
            deleted.iter().any(|source| source.root == root.id)
                && groups.iter().all(|(loaded, _)| loaded.id != root.id)
        };
        let emptied = db.roots()?.into_iter().filter(is_emptied);
        parts.extend(emptied.map(|root| (root, &[][..])));
    }
    let tables = Vec::from_iter(parts.iter().map(|(root, _)| root.name.as_str()));
    let routes = groups.iter().flat_map(|(_, routes)| routes);
    refuse_idle_answers(routes.map(|route| &route.answers), &tables, options)?;

    // A plain flag would not overrule an earlier answer.
    let names_tables = parts.len() > 1 || !options.answers.is_empty();
    let mut loads = Vec::new();
    let mut rest = &found.sources[..];
    for (root, routes) in parts {
        let sources;
        (sources, rest) = rest.split_at(routes.len());
        let answers = routes.iter().map(|route| &route.answers);
        let own_options = table_options(&root.name, answers, options);
        let misses_files = matches!(own_options.mode, Mode::Merge | Mode::Sync);
        let is_ours = |source: &&SourceRecord| misses_files && source.root == root.id;
        let deleted = Vec::from_iter(deleted.iter().filter(is_ours).cloned());
        let mut scope = QuestionScope {
            table: names_tables.then(|| root.name.clone()),
            sources: Vec::new(),
        };
        if sources.len() + deleted.len() > 1 {
            let labels = sources.iter().map(|source| source.label.clone());
            let are_new = routes.iter().map(|route| route.known.is_none());
            scope.sources.extend(labels.zip(are_new));
            // A deleted file has no label, and keeps the table from counting as all new.
            scope
                .sources
                .extend(deleted.first().map(|_| (String::new(), false)));
        }
        let mut load = RootLoad::open(db, root, open_tables, sources, routes, own_options, scope)?;
        load.records.extend(deleted);
        loads.push(load);
    }
    Ok(loads)
}

/// The files that have left a folder of the load and still hold documents. Each is a source that brings nothing.
fn deleted_files(
    db: &dyn Catalog,
    found: &Sources,
    groups: &[(Root, Vec<Route>)],
    options: &LoadOptions,
) -> Result<Vec<SourceRecord>> {
    if !matches!(options.mode, Mode::Merge | Mode::Sync) || found.folders.is_empty() {
        return Ok(Vec::new());
    }
    let routes = groups.iter().flat_map(|(_, routes)| routes);
    let present = routes.filter_map(|route| Some(route.known.as_ref()?.id));
    let namer = Namer::new(db.path())?.with_archives(found)?;
    let mut holding = Vec::new();
    for source in namer.deleted(db, &found.folders, &present.collect())? {
        if db.holds_any(source.id)? {
            holding.push(source);
        }
    }
    Ok(holding)
}

fn decide_and_prepare(
    db: &dyn Catalog,
    loads: &mut [RootLoad<impl RootTables>],
    source_count: usize,
    report: &mut Report,
) -> Result<Vec<Decision>> {
    let mut limits = db.limits()?;
    for load in loads.iter_mut() {
        load.inputs.plan = load.inputs.plan.with_root_table(&mut limits);
    }
    let mut decisions = Vec::new();
    for load in loads.iter_mut() {
        let decision = load.decide(&limits, source_count, &mut report.notes)?;
        limits.occupy(&decision.inference.plan.schema);
        decisions.push(decision);
    }
    let are_all_bad = decisions
        .iter()
        .all(|decision| decision.changes.counts.skipped == decision.incoming.seen.len() as u64);
    let mut faults = decisions.iter().flat_map(|decision| &decision.first_bad);
    if are_all_bad && let Some(error) = faults.next().cloned() {
        return Err(error.with_remedy("every document is bad, so --skip-bad would leave nothing"));
    }
    for (load, decision) in loads.iter_mut().zip(&decisions) {
        load.prepare(decision, report)?;
    }
    Ok(decisions)
}
