//! The sources and the root table of a load on many machines.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::job::SourceIds;
use super::refusals::needs_one_machine;
use super::scheduler::ClusterInput;
use crate::base::error::{Error, Question, Result};
use crate::commands::load::{
    FactFinder, LoadOptions, SeriesRoots, StoredFamily, find_or_make_root, location_of,
};
use crate::input::{Input, Source, discover, naming};
use crate::reconcile::routing::{FileFacts, NAMELESS, identify};
use crate::reconcile::{Mode, SourceId};
use crate::store::catalog::{Catalog, Root, RootId, SourceRecord};
use crate::store::lake::Lake;

pub struct ClusterSources {
    /// The input as a whole, under the path or glob that was given.
    pub whole: SourceRecord,
    /// The files that the driver can see, by their paths. They have the names that a load on one machine gives them.
    files: BTreeMap<String, SourceRecord>,
}

impl ClusterSources {
    /// Finds the root and the sources in the catalog, and makes those that are new.
    pub fn find(db: &Catalog, input: &ClusterInput, options: &LoadOptions) -> Result<(Root, Self)> {
        let whole_name = options.source.as_deref().or(input.name.as_deref());
        let finder = FactFinder::new(db, options)?;
        let file_names = file_names(&finder, input)?;
        let table = table_of(&finder, whole_name, &input.files, &file_names)?;
        // Its rules then refuse the load, also where no table has the family's name.
        let family = StoredFamily::named(&table, &db.state.roots);
        let table = family.tables.first().map_or(&table, |root| &root.name);
        let root = find_or_make_root(db, table)?;
        let mut whole = find_or_make(db, root.id, whole_name, false);
        whole.size.get_or_insert(0);
        let mut files = BTreeMap::new();
        for (path, name) in file_names {
            let known = if whole_name == Some(&name) {
                whole.clone()
            } else {
                find_or_make(db, root.id, Some(&name), true)
            };
            let file = SourceRecord {
                is_file: true,
                location: location_of(Path::new(&path), options),
                size: Some(std::fs::metadata(&path)?.len() as i64),
                ..known
            };
            files.insert(path, file);
        }
        let mut sources = Self { whole, files };
        sources.set_seed(options)?;
        Ok((root, sources))
    }

    fn all(&mut self) -> impl Iterator<Item = &mut SourceRecord> {
        std::iter::once(&mut self.whole).chain(self.files.values_mut())
    }

    fn set_seed(&mut self, options: &LoadOptions) -> Result<()> {
        let seed = options.seed.clone().or(self.whole.seed.clone());
        for source in self.all() {
            let has_changed = seed.is_some() && source.last_load > 0 && seed != source.seed;
            if has_changed && options.mode == Mode::Merge {
                let was = source.seed.clone();
                return Err(Question::SeedChanged { was }.into());
            }
            source.seed.clone_from(&seed);
        }
        Ok(())
    }

    pub fn has_new_file(&self) -> bool {
        self.files.values().any(|file| file.last_load == 0)
    }

    pub fn ids(&self, db: &Catalog) -> SourceIds {
        let ids_where = |has: fn(&&SourceRecord) -> bool| {
            let all = db.sources_of(self.whole.root).chain([&self.whole]);
            all.filter(has).map(|source| source.id).collect()
        };
        let files = self.files.iter();
        let all = self.files.values().chain([&self.whole]);
        let names = all.filter_map(|source| Some((source.id, source.name.clone()?)));
        SourceIds {
            names: names.collect(),
            had_repeats: ids_where(|source| !source.ids_unique),
            streams: ids_where(|source| source.name.is_none()),
            whole: self.whole.id,
            files: files.map(|(path, file)| (path.clone(), file.id)).collect(),
        }
    }

    /// `repeating` are those whose natural ids are not unique.
    pub fn save(&mut self, lake: &Lake, load: i64, repeating: &BTreeSet<SourceId>) {
        for source in self.all() {
            source.last_load = load;
            source.ids_unique = !repeating.contains(&source.id);
            lake.save_sources([&*source]);
        }
    }
}

/// The input's files if they are Parquet. The driver reads their schemas, so that all tasks agree on the columns.
pub fn parquet_sources<'a>(input: &ClusterInput, options: &LoadOptions) -> Result<Vec<Source<'a>>> {
    let paths = || input.files.iter().map(Path::new);
    if !paths().any(naming::is_parquet) {
        return Ok(Vec::new());
    }
    if let Some(other) = paths().find(|path| !naming::is_parquet(path)) {
        let what = "loading other files together with Parquet files";
        return Err(Error::usage(needs_one_machine(what)).about(other.display()));
    }
    if let Some(remote) = paths().find(|path| !path.is_file()) {
        let cause = "a load on many machines reads Parquet only from a mounted file system";
        return Err(Error::usage(cause).about(remote.display()));
    }
    let inputs = paths().map(Input::path).collect();
    Ok(discover(inputs, &options.read, &options.monitor)?.sources)
}

/// The source name of each file, by its path. Under `--source` the files have no names of their own.
fn file_names(finder: &FactFinder, input: &ClusterInput) -> Result<BTreeMap<String, String>> {
    let files = input.files.iter();
    files
        .filter(|path| finder.options.source.is_none() && Path::new(path).is_file())
        .map(|path| Ok((path.clone(), finder.namer.file(Path::new(path))?)))
        .collect()
}

fn find_or_make(db: &Catalog, root: RootId, name: Option<&str>, is_file: bool) -> SourceRecord {
    let mut named = name.into_iter().flat_map(|name| db.sources_named(name));
    let known = named.find(|known| known.root == root);
    known.unwrap_or_else(|| db.new_source(root, name, is_file))
}

/// The table of the input as a whole if that is known, or else the one that its files go to.
fn table_of(
    finder: &FactFinder,
    whole_name: Option<&str>,
    paths: &[String],
    names: &BTreeMap<String, String>,
) -> Result<String> {
    let mut series_roots = SeriesRoots::default();
    let mut place = |name: Option<&str>, path: Option<&Path>| -> Result<_> {
        let own_table = path.and_then(|path| naming::table_of_path(path, None));
        let mut file = FileFacts {
            name: name.map(str::to_owned),
            own_table: own_table.unwrap_or(NAMELESS.into()),
            ..FileFacts::default()
        };
        finder.add_name_facts(&mut file, path, &mut series_roots);
        let (table, known) = identify(&file, finder.roots)?;
        Ok((table.to_owned(), known.is_some()))
    };
    let (table, is_known) = place(whole_name, None)?;
    if is_known || finder.options.table.is_some() {
        return Ok(table);
    }
    let mut tables = BTreeSet::new();
    for path in paths {
        let name = names.get(path).map(String::as_str);
        tables.insert(place(name, Some(Path::new(path)))?.0);
    }
    let mut tables = tables.into_iter();
    let first = tables.next().unwrap_or(NAMELESS.into());
    match tables.next() {
        None => Ok(first),
        Some(second) => Err(Error::usage(format!(
            "the files' names suggest several tables, such as {first} and {second}, and a load on many machines fills one"
        ))
        .hint("load each kind of file by itself; if all are of one kind, name their table with --table")),
    }
}
