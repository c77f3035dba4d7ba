//! Which of a command's files are still to be applied, and the load that each is to be.

use foldhash::HashMap;
use indexmap::IndexMap;

use super::applied::{AppliedSnapshots, Recognition, too_late};
use super::dating::{oldest_first, without_hashes};
use crate::base::error::{Error, ErrorKind, Result};
use crate::commands::load::answers::{refuse_idle_answers, table_options};
use crate::commands::load::options::LoadOptions;
use crate::commands::load::routing::{Route, route};
use crate::input::naming::{shape_of, table_of_source, without_compression};
use crate::input::{Source, Sources};
use crate::reconcile::Mode;
use crate::schema::notes::{Note, Notes};
use crate::store::catalog::{Catalog, LoadRecord, LoadTime, Store, standing_loads};

/// What the source is called unless `--source` names it. Each table has its own.
const SOURCE: &str = "snapshots";

pub struct PendingSnapshot {
    /// Of the file, among the command's sources.
    pub position: usize,
    pub route: Route,
    pub time: LoadTime,
}

pub struct PendingSnapshots {
    /// Oldest first.
    pub snapshots: Vec<PendingSnapshot>,
    pub source: String,
    /// How many of the files earlier commands have applied.
    pub known: u64,
    /// Whether every table has had a snapshot.
    pub continues: bool,
    pub notes: Vec<Note>,
    pub last_load: i64,
}

/// Fails if other options contradict `--snapshots`.
pub fn refuse_contradictions(options: &LoadOptions) -> Result<()> {
    let modes = options.answers.iter().filter_map(|answer| answer.mode);
    let has_mode = |mode| options.mode == mode || modes.clone().any(|own| own == mode);
    let refused = [
        (has_mode(Mode::Append), "--append"),
        (has_mode(Mode::Replace), "--replace"),
        (options.patch, "--patch"),
        (options.as_of.is_some(), "--as-of"),
        (options.rules.seed_filename, "--seed-filename"),
    ];
    if let Some((_, flag)) = refused.into_iter().find(|&(is_given, _)| is_given) {
        return Err(Error::usage(format!("--snapshots does not go with {flag}"))
            .hint("each file is a full dump of one source, as of the date in its name"));
    }
    Ok(())
}

impl PendingSnapshots {
    pub fn find(
        store: &dyn Store,
        found: &mut Sources<'static>,
        options: &LoadOptions,
    ) -> Result<Self> {
        let mut options = options.with_rules_applied()?.into_owned();
        let source = options.source.take().unwrap_or(SOURCE.into());
        // The files are no sources of their own, so none can have moved.
        options.moved = Some(false);
        let db = Catalog::open(store)?;
        let loads = store.past_loads()?;
        found.sources.iter_mut().for_each(suggest_table);
        let mut routes = route_snapshots(&db, found, &loads, &options)?;
        let mut by_table: IndexMap<String, Vec<usize>> = IndexMap::new();
        for (position, route) in routes.iter_mut().enumerate() {
            if let Some(root) = db.find_root(&route.root) {
                route.root.clone_from(&root.name);
            }
            refuse_own_source(&db, route, &found.sources[position])?;
            let table = route.root.to_ascii_lowercase();
            by_table.entry(table).or_default().push(position);
        }
        let tables = Vec::from_iter(by_table.keys().map(String::as_str));
        refuse_idle_answers(routes.iter().map(|own| &own.answers), &tables, &options)?;
        let mut pending = Self {
            snapshots: Vec::new(),
            source,
            known: 0,
            continues: true,
            notes: Vec::new(),
            last_load: db.state.last_load,
        };
        for positions in by_table.values() {
            let table = &routes[positions[0]].root;
            let answers = positions.iter().map(|&at| &routes[at].answers);
            let stored = db.find_root(table).map(|root| root.rules.clone());
            let stored = stored.unwrap_or_default();
            let rules = stored
                .clone()
                .merged(&table_options(table, answers, &options).rules);
            let files = Vec::from_iter(positions.iter().map(|&at| &found.sources[at]));
            let dated = oldest_first(&files, &rules.file_order)?.into_iter();
            let snapshots = dated.map(|(index, time)| PendingSnapshot {
                position: positions[index],
                route: Route {
                    root: table.clone(),
                    ..routes[positions[index]].clone()
                },
                time,
            });
            // What a restore has undone is to be applied again.
            let standing = standing_loads(&loads, table);
            let applied = AppliedSnapshots::of(&standing, &pending.source);
            let count = pending.snapshots.len();
            pending.add_new(snapshots.collect(), &applied, found, &options)?;
            if pending.snapshots.len() == count && rules.withholds_more_than(&stored) {
                let message =
                    format!("{table} has no new snapshot, so nothing would be excluded or masked");
                return Err(Error::usage(message)
                    .hint("`denest rebuild` with the same rule applies it to what is stored"));
            }
        }
        pending.snapshots.sort_by(|a, b| a.time.cmp(&b.time));
        if !pending.continues {
            let paths = found
                .passed_over
                .iter()
                .map(|path| path.display().to_string());
            pending
                .notes
                .add_list(paths.collect(), Note::FilesPassedOver);
            pending
                .notes
                .extend(found.notes.iter().cloned().map(Note::Input));
        }
        Ok(pending)
    }

    /// `snapshots` are those of one table, oldest first.
    fn add_new(
        &mut self,
        snapshots: Vec<PendingSnapshot>,
        applied: &AppliedSnapshots,
        found: &Sources,
        options: &LoadOptions,
    ) -> Result<()> {
        self.continues &= applied.latest.is_some();
        let mut recognitions = Vec::new();
        for snapshot in &snapshots {
            let file = &found.sources[snapshot.position];
            let known = applied.recognise(file, snapshot.name(), &snapshot.time, &options.monitor);
            recognitions.push(known?);
        }
        let is_applied = |known: &Recognition| matches!(known, Recognition::Applied);
        let last_applied = recognitions.iter().rposition(is_applied);
        // A repair takes its documents from the latest snapshot, if there is no newer one.
        let repairs_from = (options.repair).then(|| snapshots.len() - 1);
        let mut still_out = Vec::new();
        for (index, (snapshot, known)) in snapshots.into_iter().zip(recognitions).enumerate() {
            let file = &found.sources[snapshot.position];
            let is_later = |load: &&LoadRecord| {
                !snapshot.time.reaches(&load.as_of) || Some(index) < last_applied
            };
            let broken_size = applied.size_when_broken(snapshot.name());
            let skips_bad = options.read.skip_bad || file.skips_bad;
            match applied.latest.filter(is_later) {
                None if repairs_from == Some(index) => self.snapshots.push(snapshot),
                _ if is_applied(&known) => self.known += 1,
                None => self.snapshots.push(snapshot),
                Some(_) if broken_size.is_some() && (skips_bad || broken_size == file.size) => {
                    still_out.push(file.label.clone());
                }
                Some(latest) => return Err(too_late(&file.label, &snapshot.time, &known, latest)),
            }
        }
        self.notes.add_list(still_out, Note::SnapshotsLeftOut);
        Ok(())
    }
}

impl PendingSnapshot {
    /// As the log has it.
    pub fn name(&self) -> &str {
        self.route.name.as_deref().unwrap_or("-")
    }
}

fn suggest_table(file: &mut Source) {
    let plain = without_hashes(&file.label);
    if plain != file.label && file.dialect.from_path.is_none() {
        file.followed_table = table_of_source(plain.as_ref(), file.folder.as_deref(), None);
    }
}

/// Whether each name is to have a table is not asked again, if all the files go where earlier ones went.
fn route_snapshots(
    db: &Catalog,
    found: &mut Sources<'static>,
    loads: &[LoadRecord],
    options: &LoadOptions,
) -> Result<Vec<Route>> {
    let (mut routes, question) = match route(db, found, options) {
        Err(error) if error.kind() == ErrorKind::Decision && !options.table_per_name => {
            let each = LoadOptions {
                table_per_name: true,
                ..options.clone()
            };
            (
                route(db, found, &each).map_err(|_| error.clone())?,
                Some(error),
            )
        }
        routes => (routes?, None),
    };
    let followed = follow_earlier_snapshots(&mut routes, loads, options);
    question
        .filter(|_| followed < routes.len())
        .map_or(Ok(routes), Err)
}

/// Without `--table`, a file goes where the last snapshot went whose name differs only in its numbers. Returns how many do.
fn follow_earlier_snapshots(
    routes: &mut [Route],
    loads: &[LoadRecord],
    options: &LoadOptions,
) -> usize {
    let series_of = |name: &str| shape_of(&without_hashes(without_compression(name)));
    let snapshots = loads.iter().filter(|load| load.snapshot.is_some());
    let tables: HashMap<String, &String> = snapshots
        .filter_map(|load| Some((series_of(load.sources.first()?), load.tables.first()?)))
        .collect();
    let mut followed = 0;
    for route in routes {
        let is_told = options.table.is_some() || route.answers.table(options).is_some();
        let earlier = route
            .name
            .as_ref()
            .and_then(|name| tables.get(&series_of(name)));
        if let Some(table) = earlier.filter(|_| !is_told) {
            route.root.clone_from(table);
            followed += 1;
        }
    }
    followed
}

/// No later snapshot could remove what a file holds as a source of its own.
fn refuse_own_source(db: &Catalog, route: &Route, file: &Source) -> Result<()> {
    let root = db.find_root(&route.root).map(|root| root.id);
    match route
        .known
        .as_ref()
        .filter(|known| Some(known.root) == root)
    {
        Some(known) if db.store.holds_any(known)? => {
            let message = format!(
                "this file has been loaded into {} without --snapshots",
                route.root
            );
            Err(Error::input(message)
                .about(&file.label)
                .hint("load the snapshots into a new database, or with another --table"))
        }
        _ => Ok(()),
    }
}
