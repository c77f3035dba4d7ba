//! The course of a load: every root table is decided, and only then are they written.

use super::answers::{QuestionScope, refuse_idle_answers, table_options};
use super::carry_out::carry_out;
use super::family::{drop_partial_notes, review_families};
use super::grouping::{RootGroup, find_or_make_root, group_by_root, sources_by_group};
use super::lineage::stamp_inputs;
use super::options::LoadOptions;
use super::pinning::with_pinned_roots;
use super::report::Report;
use super::root_load::RootLoad;
use super::routing::route;
use super::source_names::Namer;
use super::target::{RootSummary, Target};
use crate::base::error::{Result, Violations};
use crate::base::parallel::thread_count;
use crate::input::{Sources, refuse_idle_flags};
use crate::reconcile::Mode;
use crate::schema::notes::{Note, Notes};
use crate::store::catalog::{Catalog, LoadRecord, Root, RootCommit, SourceRecord, Store};

/// Takes the first step for a root table, with the options that hold for it.
pub type FirstStep = fn(&mut Target, &LoadOptions) -> Result<()>;

/// The first step for tables that take re-loads.
pub fn heal(target: &mut Target, options: &LoadOptions) -> Result<()> {
    target.heal(options.repair)
}

pub struct DecidedLoad<'a> {
    pub roots: Vec<(RootCommit<'a>, RootSummary)>,
    report: Report,
    /// Of the sources, in the order that they had before they were grouped.
    names: Vec<Option<String>>,
    found: &'a Sources<'static>,
}

/// All that a load is to do. The store is only read.
pub fn decide_load<'a>(
    store: &dyn Store,
    found: &'a mut Sources<'static>,
    options: &LoadOptions,
    first_step: FirstStep,
) -> Result<DecidedLoad<'a>> {
    let options = &*options.with_rules_applied()?;
    let db = Catalog::open(store)?;
    let routes = route(&db, found, options)?;
    refuse_idle_flags(&found.sources, &options.read)?;
    let names = Vec::from_iter(routes.iter().map(|route| route.name.clone()));
    let root_for = |name: &str| find_or_make_root(&db, name);
    let (groups, notes) = group_by_root(&db, found, routes, options, root_for)?;
    let groups = with_pinned_roots(&db, groups, &options.rules)?;
    let loads = open_roots(&db, found, &groups, options, first_step)?;
    let mut report = Report::begin(&db, options);
    report.notes = notes;
    let mut roots = decide_roots(&db, loads, names.len(), &mut report)?;
    for (commit, _) in &mut roots {
        stamp_inputs(&db, commit)?;
    }
    Ok(DecidedLoad {
        roots,
        report,
        names,
        found,
    })
}

/// Returns the report, and what the log is to say. Ending the transaction is left to the caller.
pub fn run_load(
    store: &mut dyn Store,
    found: &mut Sources<'static>,
    options: &LoadOptions,
    first_step: FirstStep,
) -> Result<(Report, LoadRecord)> {
    let load = decide_load(store, found, options, first_step)?;
    write_load(store, load, options)
}

/// The second half of `run_load`.
pub fn write_load(
    store: &mut dyn Store,
    load: DecidedLoad,
    options: &LoadOptions,
) -> Result<(Report, LoadRecord)> {
    let found = load.found;
    let mut report = load.report;
    let threads = thread_count(options.threads);
    let rules = Vec::from_iter(load.roots.iter().map(|(own, _)| own.root.rules.clone()));
    carry_out(store, load.roots, threads, &mut report)?;
    drop_partial_notes(&rules, &mut report.notes);
    let notes = &mut report.notes;
    if report.counts.added > 0 {
        let paths = found
            .passed_over
            .iter()
            .map(|path| path.display().to_string());
        notes.add_list(paths.collect(), Note::FilesPassedOver);
        notes.extend(found.notes.iter().cloned().map(Note::Input));
    }
    if !report.is_first {
        // Its command has `--replace`, which would empty the tables that were there.
        notes.retain(|note| !matches!(note, Note::TidyWouldHelp(_)));
    }
    if options.mode == Mode::Sync && !report.is_first && load.names.contains(&None) {
        notes.push(Note::StreamNotSynced);
    }
    let names = load
        .names
        .into_iter()
        .map(|name| name.unwrap_or("-".into()));
    let record = report.record(command(options.mode), names.collect());
    Ok((report, record))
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

fn open_roots<'a, 's>(
    db: &'a Catalog<'a>,
    found: &'s Sources<'static>,
    groups: &'a [RootGroup],
    options: &LoadOptions,
    first_step: FirstStep,
) -> Result<Vec<RootLoad<'a, 's>>> {
    let deleted = deleted_files(db, found, groups, options)?;
    let with_sources = groups.iter().zip(sources_by_group(found, groups));
    let mut parts =
        Vec::from_iter(with_sources.map(|((root, routes), own)| (root, &routes[..], own)));
    if options.table.is_none() && !deleted.is_empty() {
        let is_emptied = |root: &&Root| {
            deleted.iter().any(|source| source.root == root.id)
                && groups.iter().all(|(loaded, _)| loaded.id != root.id)
        };
        let emptied = db.state.roots.iter().filter(is_emptied);
        parts.extend(emptied.map(|root| (root, &[][..], &[][..])));
    }
    let tables = Vec::from_iter(parts.iter().map(|(root, ..)| root.name.as_str()));
    let routes = groups.iter().flat_map(|(_, routes)| routes);
    refuse_idle_answers(routes.map(|route| &route.answers), &tables, options)?;

    // A plain flag would not overrule an earlier answer.
    let names_tables = parts.len() > 1 || !options.answers.is_empty();
    let mut loads = Vec::new();
    for (root, routes, sources) in parts {
        let answers = routes.iter().map(|route| &route.answers);
        let mut own_options = match routes.first().and_then(|own| own.table_options.as_deref()) {
            Some(in_family) => in_family.clone(),
            None => table_options(&root.name, answers, options),
        };
        own_options.repair &= !sources.is_empty();
        let misses_files = matches!(own_options.mode, Mode::Merge | Mode::Sync);
        let is_ours = |source: &&SourceRecord| misses_files && source.root == root.id;
        let deleted = Vec::from_iter(deleted.iter().filter(is_ours).cloned());
        let mut scope = QuestionScope {
            table: names_tables.then(|| root.name.clone()),
            family: own_options.rules.family_name().map(str::to_owned),
            sources: Vec::new(),
        };
        if sources.len() + deleted.len() > 1 {
            let labels = sources.iter().map(|source| source.label.clone());
            let are_new = routes.iter().map(|route| route.known.is_none());
            scope.sources.extend(labels.zip(are_new));
            // A deleted file has no label, and keeps the table from counting as all new.
            let unlabelled = deleted.first().map(|_| (String::new(), false));
            scope.sources.extend(unlabelled);
        }
        let mut target = Target::new(db, root.clone(), thread_count(options.threads));
        first_step(&mut target, &own_options)?;
        let mut load = RootLoad::open(target, sources, routes, own_options, scope)?;
        load.records.extend(deleted);
        loads.push(load);
    }
    Ok(loads)
}

/// The files that have left a folder of the load and still hold documents. Each is a source that brings nothing.
fn deleted_files(
    db: &Catalog,
    found: &Sources,
    groups: &[RootGroup],
    options: &LoadOptions,
) -> Result<Vec<SourceRecord>> {
    if !matches!(options.mode, Mode::Merge | Mode::Sync) || found.folders.is_empty() {
        return Ok(Vec::new());
    }
    let routes = groups.iter().flat_map(|(_, routes)| routes);
    let present = routes.filter_map(|route| Some(route.known.as_ref()?.id));
    let namer = Namer::new(db.state.path.as_deref())?.with_archives(found)?;
    let mut holding = Vec::new();
    for source in namer.deleted(db, &found.folders, &present.collect())? {
        if db.store.holds_any(&source)? {
            holding.push(source);
        }
    }
    Ok(holding)
}

fn decide_roots<'s>(
    db: &Catalog,
    mut loads: Vec<RootLoad<'_, 's>>,
    source_count: usize,
    report: &mut Report,
) -> Result<Vec<(RootCommit<'s>, RootSummary)>> {
    let mut limits = db.store.limits()?;
    for load in &mut loads {
        let own = &mut load.target.own_limits(&limits);
        load.inputs.plan = load.inputs.plan.with_first_tables(own)?;
        limits.occupy(&load.inputs.plan.schema);
    }
    let mut decisions = Vec::new();
    let mut are_all_bad = true;
    let mut violations = None;
    for load in loads {
        let decision = match load.decide(&limits, source_count > 1, &mut report.notes) {
            Ok(decision) => decision,
            Err(error) if report.dry_run && !error.violations().is_empty() => {
                violations = Some(Violations::join(violations, error));
                continue;
            }
            Err(error) => return Err(violations.unwrap_or(error)),
        };
        let inputs = &decision.inputs;
        limits.occupy(&inputs.inference.plan.schema);
        are_all_bad &= inputs.changes.counts.skipped == inputs.incoming.seen.len() as u64;
        decisions.push(decision);
    }
    if let Some(error) = violations {
        return Err(error);
    }
    let mut faults = decisions.iter().flat_map(|decision| &decision.first_bad);
    if are_all_bad && let Some(error) = faults.next().cloned() {
        return Err(error.with_remedy("every document is bad, so --skip-bad would leave nothing"));
    }
    review_families(&mut decisions, source_count > 1)?;
    let concluded = decisions.into_iter().map(|own| own.conclude(report));
    concluded.collect()
}
