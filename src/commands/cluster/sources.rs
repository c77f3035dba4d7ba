//! The sources and the root table of a load on many machines.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::job::SourceIds;
use super::scheduler::ClusterInput;
use crate::base::error::{Error, Question, Result};
use crate::commands::load::{LoadOptions, NAMELESS, Namer, find_or_create_root, location_of};
use crate::input::naming;
use crate::reconcile::{Mode, SourceId};
use crate::store::catalog::{Catalog, Root, RootId, Roots, SourceList, SourceRecord};
use crate::store::lake::Lake;

pub struct ClusterSources {
    /// The input as a whole, under the path or glob that was given.
    pub whole: SourceRecord,
    /// The files that the driver can see, by their paths. They have the names that a load on one machine gives them.
    files: BTreeMap<String, SourceRecord>,
}

impl ClusterSources {
    /// Makes those that are new.
    pub fn find(lake: &Lake, input: &ClusterInput, options: &LoadOptions) -> Result<(Root, Self)> {
        let whole_name = options.source.as_deref().or(input.name.as_deref());
        let file_names = file_names(lake, input, options)?;
        let table = match &options.table {
            Some(table) => table.clone(),
            None => match earlier_table(lake, whole_name)? {
                Some(table) => table,
                None => table_of_files(lake, &input.files, &file_names)?,
            },
        };
        let root = find_or_create_root(lake, &table)?;
        let mut whole = find_or_create(lake, root.id, whole_name, false)?;
        whole.size.get_or_insert(0);
        let mut files = BTreeMap::new();
        for (path, name) in file_names {
            let known = if whole_name == Some(&name) {
                whole.clone()
            } else {
                find_or_create(lake, root.id, Some(&name), true)?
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

    pub fn ids(&self) -> SourceIds {
        let files = self.files.iter();
        SourceIds {
            whole: self.whole.id,
            files: files.map(|(path, file)| (path.clone(), file.id)).collect(),
        }
    }

    /// `repeating` are those whose natural ids are not unique.
    pub fn save(&mut self, lake: &Lake, load: i64, repeating: &BTreeSet<SourceId>) -> Result<()> {
        self.all().try_for_each(|source| {
            source.last_load = load;
            source.ids_unique = !repeating.contains(&source.id);
            lake.save_source(source)
        })
    }
}

/// By path. Under `--source` the files have no names of their own.
fn file_names(
    lake: &Lake,
    input: &ClusterInput,
    options: &LoadOptions,
) -> Result<BTreeMap<String, String>> {
    let namer = Namer::new(lake.path())?;
    let files = input.files.iter();
    files
        .filter(|path| options.source.is_none() && Path::new(path).is_file())
        .map(|path| Ok((path.clone(), namer.file(Path::new(path))?)))
        .collect()
}

fn find_or_create(
    lake: &Lake,
    root: RootId,
    name: Option<&str>,
    is_file: bool,
) -> Result<SourceRecord> {
    let named = name.map(|name| lake.sources_named(name)).transpose()?;
    match named.into_iter().flatten().find(|known| known.root == root) {
        Some(known) => Ok(known),
        None => lake.create_source(root, name, is_file),
    }
}

/// The table that the source of this name last went to.
fn earlier_table(lake: &Lake, name: Option<&str>) -> Result<Option<String>> {
    let named = name.map(|name| lake.sources_named(name)).transpose()?;
    let Some(known) = named.into_iter().flatten().next() else {
        return Ok(None);
    };
    let root = lake.roots()?.into_iter().find(|root| root.id == known.root);
    Ok(root.map(|root| root.name))
}

fn table_of_files(
    lake: &Lake,
    paths: &[String],
    names: &BTreeMap<String, String>,
) -> Result<String> {
    let mut tables = BTreeSet::new();
    for path in paths {
        let table = earlier_table(lake, names.get(path).map(String::as_str))?
            .or_else(|| naming::table_of_path(Path::new(path), None));
        tables.insert(table.unwrap_or(NAMELESS.into()));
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
