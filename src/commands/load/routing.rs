//! Which root table each source goes to, and which known source it is.

use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::answers::{SourceAnswers, table_options};
use super::inherited_patterns::InheritedPatterns;
use super::moved::{KnownFiles, Likeness};
use super::options::LoadOptions;
use super::series::{NAMELESS, Series};
use super::source_names::Namer;
use crate::base::error::{Error, Question, Result};
use crate::input::{Selection, Source, Sources, naming};
use crate::reconcile::Mode;
use crate::rules::FileOrder;
use crate::store::catalog::{Catalog, Root, SourceRecord};

const MOST_NEW_ROOTS: usize = 10;

#[derive(Clone)]
pub struct Route {
    /// `None` for an unnamed stream.
    pub name: Option<String>,
    pub root: String,
    /// What the root remembers of it, maybe under another name.
    pub known: Option<SourceRecord>,
    pub answers: SourceAnswers,
}

/// The root table of a source that is new to the database.
pub fn default_table(source: &Source, options: &LoadOptions) -> String {
    let by_name = || match &options.read.selection {
        Some(Selection::Table(table)) => Some(table.clone()),
        _ => naming::table_of_source(
            source.path.as_deref()?,
            source.folder.as_deref(),
            source.dialect.from_path.as_ref(),
        ),
    };
    options
        .table
        .clone()
        .or(source.followed_table.clone())
        .or_else(by_name)
        .unwrap_or(NAMELESS.into())
}

struct Router<'a> {
    db: &'a dyn Catalog,
    options: &'a LoadOptions,
    namer: Namer,
    roots: Vec<Root>,
    /// The root that `--table` names, if it exists.
    asked: Option<Root>,
}

/// One for each source, once those of each table are oldest first. A known source takes its earlier dialect.
pub fn route(db: &dyn Catalog, found: &mut Sources, options: &LoadOptions) -> Result<Vec<Route>> {
    let asked = options
        .table
        .as_deref()
        .map(|table| db.find_root(table))
        .transpose()?
        .flatten();
    let router = Router {
        db,
        options,
        namer: Namer::new(db.path())?.with_archives(found)?,
        roots: db.roots()?,
        asked,
    };
    let inherited = InheritedPatterns {
        db,
        namer: &router.namer,
        roots: &router.roots,
        options,
    };
    inherited.apply(found)?;
    let mut routes = Vec::new();
    let mut series = Series::new(db, &router.roots);
    for source in &found.sources {
        routes.push(router.by_name(source, &mut series)?);
    }
    if options.table.is_none() {
        for folder in &found.folders {
            router.follow_folder(folder, &found.sources, &mut routes)?;
        }
    }
    for (source, route) in found.sources.iter_mut().zip(&mut routes) {
        router.follow_answers(source, route)?;
    }
    if options.source.is_none() && (options.table.is_none() || router.asked.is_some()) {
        router.recognise_moved(found, &mut routes)?;
    }
    if options.table.is_none() && !options.table_per_name {
        router.refuse_several_tables(found, &routes)?;
    }
    for (source, route) in found.sources.iter_mut().zip(&routes) {
        if let Some(known) = &route.known {
            let mode = route.answers.over(options).mode;
            inherited.refuse_other_fields(source, known, mode)?;
            source.dialect = source.dialect.clone().or(known.dialect.clone());
            source.is_known = true;
        }
    }
    router.follow_totals(&mut found.sources, &routes)?;
    let tables: Vec<&str> = routes.iter().map(|route| route.root.as_str()).collect();
    let positions = found.arrange(&tables, |table| router.file_order_of(table, &routes));
    Ok(positions.into_iter().map(|at| routes[at].clone()).collect())
}

impl Router<'_> {
    fn root_of(&self, source: &SourceRecord) -> Option<&Root> {
        self.roots.iter().find(|root| root.id == source.root)
    }

    fn file_order_of(&self, table: &str, routes: &[Route]) -> Vec<FileOrder> {
        let mut roots = self.roots.iter();
        let root = roots.find(|root| root.name.eq_ignore_ascii_case(table));
        let stored = root.map(|root| root.rules.clone()).unwrap_or_default();
        let ours = routes
            .iter()
            .filter(|route| route.root.eq_ignore_ascii_case(table));
        let given = table_options(table, ours.map(|route| &route.answers), self.options);
        stored.merged(&given.rules).file_order
    }

    fn has_root(&self, name: &str) -> bool {
        self.roots
            .iter()
            .any(|root| root.name.eq_ignore_ascii_case(name))
    }

    fn known_as(&self, name: &str) -> Result<Option<(SourceRecord, String)>> {
        let is_eligible = |known: &SourceRecord| {
            self.options.table.is_none()
                || self
                    .asked
                    .as_ref()
                    .is_some_and(|root| root.id == known.root)
        };
        let known = self.db.sources_named(name)?.into_iter().find(is_eligible);
        Ok(known.and_then(|known| Some((known.clone(), self.root_of(&known)?.name.clone()))))
    }

    fn by_name(&self, source: &Source, series: &mut Series) -> Result<Route> {
        let name = self.namer.source(source, self.options)?;
        let mut route = Route {
            name: name.clone(),
            root: default_table(source, self.options),
            known: None,
            answers: SourceAnswers::default(),
        };
        let Some(name) = name else { return Ok(route) };
        if let Some((known, root)) = self.known_as(&name)? {
            return Ok(Route {
                root,
                known: Some(known),
                ..route
            });
        }
        let is_by_name = self.options.table.is_none()
            && self.options.source.is_none()
            && self.options.read.selection.is_none()
            && source.dialect.from_path.is_none();
        let Some(path) = source.path.as_deref().filter(|_| is_by_name) else {
            return Ok(route);
        };
        let plain = naming::without_compression(&name);
        let log = naming::without_rotation(plain);
        if log != plain
            && let Some((_, root)) = self.known_as(log)?
        {
            route.root = root;
        } else {
            route.root = series.table_for(path, &name, route.root)?;
        }
        Ok(route)
    }

    fn follow_answers(&self, source: &mut Source, route: &mut Route) -> Result<()> {
        if self.options.answers.is_empty() {
            return Ok(());
        }
        let tables = [route.root.as_str(), &default_table(source, self.options)];
        route.answers = SourceAnswers::of(source, &tables, self.options);
        route.answers.set_reading(source, self.options);
        let Some(table) = route.answers.table(self.options) else {
            return Ok(());
        };
        route.root = table.to_owned();
        route.known = None;
        if let (Some(name), Some(root)) = (&route.name, self.db.find_root(table)?) {
            let mut known = self.db.sources_named(name)?.into_iter();
            route.known = known.find(|known| known.root == root.id);
        }
        Ok(())
    }

    /// Whether an answer has said which table a source goes to.
    fn is_answered(&self, route: &Route) -> bool {
        route.answers.table(self.options).is_some()
            || route.answers.over(self.options).table_per_name
    }

    /// A folder whose files were put into one table whatever their names takes its new files there too.
    fn follow_folder(&self, folder: &Path, sources: &[Source], routes: &mut [Route]) -> Result<()> {
        let known = self.namer.known_in(self.db, folder)?;
        let first = known
            .first()
            .filter(|first| known.iter().all(|source| source.root == first.root));
        let Some(common) = first
            .and_then(|first| self.root_of(first))
            .filter(|_| !self.options.table_per_name)
        else {
            return Ok(());
        };
        let top = folder.canonicalize()?;
        let prefix = self.namer.folder(folder)?.len();
        let is_by_name = |source: &SourceRecord| {
            let path = top.join(&source.name.as_deref().unwrap_or_default()[prefix..]);
            naming::table_of_path(&path, Some(&top)).is_some_and(|name| {
                name.eq_ignore_ascii_case(naming::without_front_date(&common.name))
            })
        };
        if !known.iter().all(is_by_name) {
            for (source, route) in sources.iter().zip(routes) {
                if route.known.is_none()
                    && source.dialect.from_path.is_none()
                    && source.folder.as_deref() == Some(folder)
                {
                    route.root.clone_from(&common.name);
                }
            }
        }
        Ok(())
    }

    /// A root table's latest answer about a row of totals holds for its files that have none.
    fn follow_totals(&self, sources: &mut [Source], routes: &[Route]) -> Result<()> {
        let is_open = |source: &Source| source.is_table() && source.dialect.totals.is_none();
        if !sources.iter().any(is_open) {
            return Ok(());
        }
        let mut earlier = self.db.sources_starting_with("")?;
        earlier.sort_by_key(|known| known.last_load);
        let answer_of = |known: &SourceRecord| {
            let totals = known.dialect.totals?;
            Some((self.root_of(known)?.name.to_ascii_lowercase(), totals))
        };
        let mut answers: HashMap<_, _> = earlier.iter().filter_map(answer_of).collect();
        for (source, route) in sources.iter().zip(routes) {
            if let Some(totals) = source.dialect.totals {
                answers.insert(route.root.to_ascii_lowercase(), totals);
            }
        }
        for (source, route) in sources.iter_mut().zip(routes) {
            if is_open(source) {
                source.dialect.totals = answers.get(&route.root.to_ascii_lowercase()).copied();
            }
        }
        Ok(())
    }

    fn recognise_moved(&self, found: &mut Sources, routes: &mut [Route]) -> Result<()> {
        let names: Vec<Option<String>> = routes.iter().map(|route| route.name.clone()).collect();
        if routes
            .iter()
            .all(|route| route.known.is_some() || route.name.is_none())
        {
            return Ok(());
        }
        let files = KnownFiles::list(
            self.db,
            &names.iter().flatten().map(String::as_str).collect(),
            self.asked.as_ref(),
        )?;
        let mut known = KnownFiles::new(self.db, &self.namer, &self.roots, &files);
        for ((source, route), name) in found.sources.iter_mut().zip(routes).zip(&names) {
            let Some(name) = name
                .as_deref()
                .filter(|_| route.known.is_none() && !files.is_empty())
                .filter(|_| route.answers.table(self.options).is_none())
            else {
                continue;
            };
            let is_new_table = !self.has_root(&route.root);
            let Some((file, likeness)) = known.find(source, name, is_new_table, self.options)?
            else {
                continue;
            };
            let Some(root) = self.root_of(file) else {
                continue;
            };
            let options = route.answers.over(self.options);
            let is_same = match (likeness, options.moved) {
                (_, Some(answer)) => answer,
                (Likeness::Same, None) => true,
                (Likeness::Unclear { shares_documents }, None) => {
                    let known_as = file.name.clone().unwrap_or_default();
                    // What a folder's deleted files held is removed in any case.
                    let is_in_folder = source.folder.as_ref().is_some_and(|folder| {
                        self.namer.folder(folder).is_ok_and(|prefix| {
                            known_as
                                .strip_prefix(&prefix)
                                .is_some_and(|inner| !inner.starts_with("../"))
                        })
                    });
                    let would_be_synced = options.mode == Mode::Sync && !is_in_folder;
                    let has_other_table = self.asked.is_none()
                        && !root.name.eq_ignore_ascii_case(&route.root)
                        && !is_in_folder;
                    if would_be_synced
                        || has_other_table
                        || (shares_documents && file.seed.is_some() && options.seed.is_none())
                    {
                        let at_risk = if would_be_synced {
                            self.db.holdings_of(file.id)?.len()
                        } else {
                            0
                        };
                        let error = Error::from(Question::SourceUnclear { known_as }).losing(
                            "yes",
                            "replaces or removes up to",
                            at_risk as u64,
                        );
                        return Err(source.confine(error.about(&source.label)));
                    }
                    false
                }
            };
            if is_same {
                known.take(file);
                route.root.clone_from(&root.name);
                route.known = Some(file.clone());
            }
        }
        Ok(())
    }

    fn refuse_several_tables(&self, found: &Sources, routes: &[Route]) -> Result<()> {
        let has_patterns = found
            .sources
            .iter()
            .any(|source| source.dialect.from_path.is_some());
        for folder in &found.folders {
            // An archive is one export, whose files are of several kinds as a rule. Patterns name their tables.
            if naming::is_archive(folder) || has_patterns {
                continue;
            }
            let inside = || {
                found
                    .sources
                    .iter()
                    .zip(routes)
                    .filter(|(source, _)| source.folder.as_ref() == Some(folder))
                    .map(|(_, route)| route)
                    .filter(|route| !self.is_answered(route))
            };
            let names = distinct(inside());
            if names.len() > 1
                && inside().all(|route| route.known.is_none())
                && self.namer.known_in(self.db, folder)?.is_empty()
            {
                let merged_table = naming::table_of_folder(folder).unwrap_or(NAMELESS.into());
                let has_others = inside().count() < routes.len();
                let scope = has_others.then(|| folder.display().to_string());
                return Err(Error::from(Question::SeveralTables {
                    names,
                    merged_table,
                })
                .about(folder.display())
                .confined_to(scope.as_slice()));
            }
        }
        let is_new = |route: &&Route| !self.has_root(&route.root) && !self.is_answered(route);
        let names = distinct(routes.iter().filter(is_new));
        if names.len() > MOST_NEW_ROOTS {
            let has_others = !routes.iter().all(|route| is_new(&route));
            let scopes = if has_others {
                names.clone()
            } else {
                Vec::new()
            };
            let question = Question::SeveralTables {
                names,
                merged_table: NAMELESS.into(),
            };
            return Err(Error::from(question).confined_to(&scopes));
        }
        Ok(())
    }
}

fn distinct<'a>(routes: impl Iterator<Item = &'a Route>) -> Vec<String> {
    let mut seen = HashSet::default();
    routes
        .filter(|route| seen.insert(route.root.to_ascii_lowercase()))
        .map(|route| route.root.clone())
        .collect()
}

/// Puts the sources of each root next to one another, and gives each root with its routes, in that order.
/// `root_for` finds or makes the root of a name.
pub fn group_by_root(
    sources: &mut Vec<Source>,
    routes: Vec<Route>,
    mut root_for: impl FnMut(&str) -> Result<Root>,
) -> Result<Vec<(Root, Vec<Route>)>> {
    let mut groups: Vec<(Root, Vec<Route>)> = Vec::new();
    let mut by_name: HashMap<String, usize> = HashMap::default();
    let mut positions = Vec::new();
    for route in &routes {
        let name = route.root.to_ascii_lowercase();
        if !by_name.contains_key(&name) {
            let root = root_for(&route.root).map_err(|error| {
                let is_other = |other: &Route| !other.root.eq_ignore_ascii_case(&name);
                let scope = routes.iter().any(is_other).then_some(&route.root);
                error.confined_to(scope.as_slice())
            })?;
            let position = groups
                .iter()
                .position(|(known, _)| known.id == root.id)
                .unwrap_or(groups.len());
            if position == groups.len() {
                groups.push((root, Vec::new()));
            }
            by_name.insert(name.clone(), position);
        }
        positions.push(by_name[&name]);
    }
    let mut placed: Vec<(usize, Source)> =
        positions.iter().copied().zip(sources.drain(..)).collect();
    placed.sort_by_key(|&(position, _)| position);
    sources.extend(placed.into_iter().map(|(_, source)| source));
    for (position, route) in positions.into_iter().zip(routes) {
        groups[position].1.push(route);
    }
    Ok(groups)
}
