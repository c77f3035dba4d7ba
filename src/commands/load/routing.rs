//! Routes a load's sources: gathers the facts of each, and has `reconcile::routing` decide.

use std::sync::Arc;

use foldhash::HashMap;

use super::answers::{SourceAnswers, table_options};
use super::family::united;
use super::options::LoadOptions;
use super::route_facts::{FactFinder, SeriesRoots, given_facts};
use crate::base::error::Result;
use crate::input::{Source, Sources};
use crate::reconcile::routing::{
    FolderFacts, KnownFiles, identify, inherit_totals, refuse_several_tables,
};
use crate::rules::FileOrder;
use crate::store::catalog::{Catalog, SourceRecord};

#[derive(Clone)]
pub struct Route {
    /// `None` for an unnamed stream.
    pub name: Option<String>,
    pub root: String,
    /// What the root remembers of it, maybe under another name.
    pub known: Option<SourceRecord>,
    pub answers: SourceAnswers,
    /// For a share, the seed that its source has had in the family's other tables.
    pub family_seed: Option<String>,
    /// Set for a share, to the options of its table.
    pub table_options: Option<Arc<LoadOptions>>,
}

impl Route {
    /// Whether its source was last loaded with `--patch`.
    pub fn had_patches(&self) -> bool {
        self.known
            .as_ref()
            .is_some_and(|known| known.dialect.has_patches)
    }
}

/// One for each source, once those of each table are oldest first. A known source takes its earlier dialect.
/// A family counts as one table.
pub fn route(db: &Catalog, found: &mut Sources, options: &LoadOptions) -> Result<Vec<Route>> {
    let united = united(db)?;
    let mut finder = FactFinder::new(united.as_ref().unwrap_or(db), options)?;
    finder.tables = db;
    finder.namer = finder.namer.with_archives(found)?;
    let folders = found.folders.iter().map(|path| finder.of_folder(path));
    let folders = folders.collect::<Result<Vec<_>>>()?;
    finder.inherit_patterns(found, &folders)?;
    let routes = identify_all(&finder, &mut found.sources, &folders)?;
    for (source, route) in found.sources.iter_mut().zip(&routes) {
        if let Some(known) = &route.known {
            finder.refuse_other_fields(source, known, route.answers.over(options).mode)?;
            source.dialect = source.dialect.clone().or(known.dialect.clone());
            source.is_known = true;
        }
    }
    let tables: Vec<&str> = routes.iter().map(|route| route.root.as_str()).collect();
    inherit_totals(
        &mut found.sources,
        &tables,
        &finder.db.state.sources,
        finder.roots,
    );
    let positions = found.arrange(&tables, |table| file_order_of(&finder, table, &routes));
    Ok(positions.into_iter().map(|at| routes[at].clone()).collect())
}

fn identify_all(
    finder: &FactFinder,
    sources: &mut [Source],
    folders: &[FolderFacts],
) -> Result<Vec<Route>> {
    let (options, roots) = (finder.options, finder.roots);
    let by_path: HashMap<_, _> = folders.iter().map(|own| (Some(&own.path), own)).collect();
    let mut series_roots = SeriesRoots::default();
    let mut files = Vec::new();
    let mut answers = Vec::new();
    for source in sources.iter_mut() {
        let mut file = given_facts(source, options);
        file.name = finder.namer.source(source, options)?;
        file.folder = by_path.get(&source.folder.as_ref()).copied();
        finder.add_name_facts(&mut file, source.path.as_deref(), &mut series_roots);
        answers.push(finder.add_answers(&mut file, source)?);
        files.push(file);
    }
    let others = finder.files_that_could_move(&files);
    let mut known_files = KnownFiles::new(&others);
    let mut routes = Vec::new();
    for ((source, file), answers) in sources.iter_mut().zip(&mut files).zip(answers) {
        file.lookalikes = finder.lookalikes(file, source, &known_files)?;
        let (root, known) =
            identify(file, roots).map_err(|error| source.confine(error.about(&source.label)))?;
        known_files.taken.extend(known.map(|known| known.id));
        routes.push(Route {
            name: file.name.clone(),
            root: root.to_owned(),
            known: known.cloned(),
            answers,
            family_seed: None,
            table_options: None,
        });
    }
    refuse_several_tables(&files, folders, roots)?;
    Ok(routes)
}

fn file_order_of(finder: &FactFinder, table: &str, routes: &[Route]) -> Vec<FileOrder> {
    let root = finder.roots.iter().find(|root| root.is_named(table));
    let stored = root.map(|root| root.rules.clone()).unwrap_or_default();
    let ours = routes
        .iter()
        .filter(|route| route.root.eq_ignore_ascii_case(table));
    let given = table_options(table, ours.map(|route| &route.answers), finder.options);
    stored.merged(&given.rules).file_order
}
