//! Gathers what the catalog and the command say of a file's name, for `reconcile::routing` to decide on.

use std::path::Path;

use foldhash::HashMap;

use super::answers::SourceAnswers;
use super::family::StoredFamily;
use super::options::LoadOptions;
use super::source_names::Namer;
use crate::base::error::Result;
use crate::input::{Selection, Source, naming};
use crate::reconcile::records::{root_of, table_of};
use crate::reconcile::routing::{FileFacts, FolderFacts, NAMELESS, Series, identify};
use crate::reconcile::{Holding, Mode};
use crate::store::catalog::{Catalog, Root, RootId, SourceRecord};

pub struct FactFinder<'a> {
    /// In a load, it has each family as one root.
    pub db: &'a Catalog<'a>,
    /// With every root as it is stored.
    pub tables: &'a Catalog<'a>,
    pub options: &'a LoadOptions,
    pub namer: Namer,
    pub roots: &'a [Root],
    /// The root that `--table` names, if it exists.
    pub asked: Option<RootId>,
}

/// For each series that has been looked up, where its earlier files have gone.
pub type SeriesRoots<'a> = HashMap<Series, Option<&'a Root>>;

/// The root table of a source, as far as no catalog has a say.
pub fn default_table(source: &Source, options: &LoadOptions) -> String {
    given_facts(source, options).table_if_new().to_owned()
}

/// What the command alone says of a source.
pub fn given_facts<'a>(source: &Source, options: &'a LoadOptions) -> FileFacts<'a> {
    let pattern = source.dialect.from_path.as_ref();
    let own_table = match (&options.read.selection, &source.path) {
        (Some(Selection::Table(table)), _) => Some(table.clone()),
        (_, Some(path)) => naming::table_of_source(path, source.folder.as_deref(), pattern),
        (_, None) => None,
    };
    FileFacts {
        asked: options.table.as_deref().map(|table| (table, None)),
        has_pattern: pattern.is_some(),
        pattern_table: source.followed_table.clone(),
        own_table: own_table.unwrap_or(NAMELESS.into()),
        ..FileFacts::default()
    }
}

impl<'a> FactFinder<'a> {
    pub fn new(db: &'a Catalog<'a>, options: &'a LoadOptions) -> Result<Self> {
        let asked = options.table.as_ref().and_then(|table| db.find_root(table));
        Ok(Self {
            db,
            tables: db,
            options,
            namer: Namer::new(db.state.path.as_deref())?,
            roots: &db.state.roots,
            asked: asked.map(|root| root.id),
        })
    }

    pub fn is_in_asked_table(&self, known: &SourceRecord) -> bool {
        self.options.table.is_none() || self.asked == Some(known.root)
    }

    /// The records that the store has of a source: one for each table that has had a share of it.
    fn stored_records(&self, known: &SourceRecord) -> Vec<&SourceRecord> {
        let table = table_of(self.roots, known).unwrap_or_default();
        let family = StoredFamily::named(table, &self.tables.state.roots);
        let namesakes = self.tables.sources_called(known.file_name());
        let is_in_it = |own: &&SourceRecord| family.tables.iter().any(|root| root.id == own.root);
        namesakes.filter(is_in_it).collect()
    }

    pub fn holds_any(&self, known: &SourceRecord) -> Result<bool> {
        for record in self.stored_records(known) {
            if self.db.store.holds_any(record)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn holdings_of(&self, known: &SourceRecord) -> Result<Vec<Holding>> {
        let mut held = Vec::new();
        for record in self.stored_records(known) {
            held.extend(self.db.store.holdings_of(record)?);
        }
        Ok(held)
    }

    pub fn of_folder(&self, path: &Path) -> Result<FolderFacts<'_>> {
        let mut folder = FolderFacts {
            path: path.to_owned(),
            prefix: self.namer.folder(path)?,
            is_archive: naming::is_archive(path),
            own_table: naming::table_of_folder(&path.canonicalize()?),
            known: self.namer.known_in(self.db, path)?,
            merged_into: None,
        };
        if !self.options.table_per_name {
            folder.merged_into = folder.common_root(self.roots);
        }
        Ok(folder)
    }

    /// Adds the known sources of its name, of its log and of its series.
    pub fn add_name_facts<'s>(
        &'s self,
        file: &mut FileFacts<'s>,
        path: Option<&Path>,
        series_roots: &mut SeriesRoots<'s>,
    ) {
        let options = self.options;
        file.asked = options.table.as_deref().map(|table| (table, self.asked));
        let Some(name) = &file.name else {
            return;
        };
        file.namesakes = self.db.sources_named(name);
        file.namesakes.shrink_to_fit();
        let goes_by_name = file.namesakes.is_empty()
            && !file.has_pattern
            && options.table.is_none()
            && options.source.is_none()
            && options.read.selection.is_none();
        let Some(path) = path.filter(|_| goes_by_name) else {
            return;
        };
        let plain = naming::without_compression(name);
        let log = naming::without_rotation(plain);
        if log != plain {
            let logs = self.db.sources_named(log);
            file.log_root = logs.first().and_then(|log| root_of(self.roots, log));
        }
        let series = Series::of(path, name, file.own_table.clone());
        if !series_roots.contains_key(&series) {
            series_roots.insert(series.clone(), self.root_of_series(&series));
        }
        let dated_root = series.dated_root(name, self.roots);
        file.series_root = dated_root.or(series_roots[&series]);
        file.own_table = series.table;
    }

    fn root_of_series(&self, series: &Series) -> Option<&Root> {
        let is_taken = self.db.owner_of_child(&series.table).is_some();
        let mut roots = Vec::from_iter(self.roots);
        roots.retain(|root| series.could_follow(root, is_taken));
        if roots.is_empty() {
            return None;
        }
        let below = self.db.sources_starting_with(&series.folder);
        series.latest_root(&below, &roots)
    }

    /// An answer may name the table that the file would go to without it.
    pub fn add_answers<'s>(
        &'s self,
        file: &mut FileFacts<'s>,
        source: &mut Source,
    ) -> Result<SourceAnswers> {
        let mut answers = SourceAnswers::default();
        if !self.options.answers.is_empty() {
            let (table, _) = identify(file, self.roots)?;
            let tables = [table, &default_table(source, self.options)];
            answers = SourceAnswers::of(source, &tables, self.options);
            answers.set_reading(source, self.options);
        }
        if let Some(table) = answers.table(self.options) {
            file.answered = Some((table, self.db.find_root(table).map(|root| root.id)));
        }
        let options = answers.over(self.options);
        file.moved = options.moved;
        file.is_synced = options.mode == Mode::Sync;
        file.has_seed = options.seed.is_some();
        file.table_per_name = options.table_per_name;
        Ok(answers)
    }
}
