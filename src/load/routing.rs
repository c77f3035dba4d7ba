//! What each source is called, and which root table it goes to.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use super::LoadOptions;
use crate::error::{Error, Result};
use crate::input::{Selection, Source, Sources, naming};
use crate::store::{Root, SourceRecord, Store};

const MOST_NEW_ROOTS: usize = 10;

pub struct Route {
    /// `None` for an unnamed stream.
    pub source: Option<String>,
    pub root: String,
}

impl Route {
    /// The source's record, if the root knows it, and its seed. It takes the dialect that it had before.
    pub fn recall(
        &self,
        store: &Store,
        root: &Root,
        source: &mut Source,
        options: &LoadOptions,
    ) -> Result<(Option<SourceRecord>, Option<String>)> {
        let named = self.source.as_deref().map(|name| store.sources_named(name)).transpose()?.unwrap_or_default();
        let known = named.into_iter().find(|known| known.root == root.id);
        let is_by_name = options.rules.seed_filename || (known.is_none() && root.rules.seed_filename);
        let seed = options
            .seed
            .clone()
            .or(self.source.clone().filter(|_| is_by_name))
            .or_else(|| known.as_ref()?.seed.clone());
        if let Some(known) = &known {
            source.dialect = source.dialect.clone().or(known.dialect.clone());
        }
        Ok((known, seed))
    }
}

/// Names files by their path from the database's folder, so that the working folder does not matter.
pub struct Namer {
    base: PathBuf,
}

impl Namer {
    /// With no database file, names count from the working folder.
    pub fn new(database: Option<&Path>) -> Result<Self> {
        let folder = database.and_then(Path::parent).unwrap_or(Path::new("."));
        Ok(Self { base: folder.canonicalize().unwrap_or(std::env::current_dir()?) })
    }

    /// A link such as `latest.json` keeps its own name, wherever it points tonight.
    fn file(&self, path: &Path) -> Result<String> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        Ok(self.folder(folder)? + &text_of(path.file_name().unwrap_or_default()))
    }

    /// Empty, or ending in a slash.
    fn folder(&self, path: &Path) -> Result<String> {
        let path = path.canonicalize()?;
        let shared = path.components().zip(self.base.components()).take_while(|(a, b)| a == b).count();
        let ups = self.base.components().skip(shared).map(|_| Component::ParentDir);
        Ok(ups.chain(path.components().skip(shared)).map(|part| text_of(part.as_os_str()) + "/").collect())
    }

    pub fn source(&self, source: &Source, options: &LoadOptions) -> Result<Option<String>> {
        let Some(path) = source.path.as_ref().filter(|_| options.source.is_none()) else {
            return Ok(options.source.clone());
        };
        let file = self.file(path).map_err(|error| error.about(&source.label))?;
        Ok(Some(match &options.read.selection {
            Some(Selection::Table(text) | Selection::Query(text)) => format!("{file}#{text}"),
            None => file,
        }))
    }

    /// The known sources that are, or were, data files in a folder.
    fn known_in(&self, store: &Store, folder: &Path) -> Result<Vec<SourceRecord>> {
        let prefix = self.folder(folder)?;
        let mut known = store.sources_starting_with(&prefix)?;
        known.retain(|source| {
            let inner = source.name.as_deref().and_then(|name| name.get(prefix.len()..)).unwrap_or_default();
            source.is_file
                && naming::data_extension(Path::new(inner)).is_some()
                && !inner.split('/').any(|part| part.starts_with('.'))
        });
        Ok(known)
    }

    /// The known sources of these folders whose file is no longer among `present`.
    pub fn deleted(&self, store: &Store, folders: &[PathBuf], present: &[Route]) -> Result<Vec<SourceRecord>> {
        let present: BTreeSet<&str> = present.iter().filter_map(|route| route.source.as_deref()).collect();
        let mut deleted =
            folders.iter().map(|folder| self.known_in(store, folder)).collect::<Result<Vec<_>>>()?.concat();
        deleted.retain(|source| {
            source.name.as_deref().is_some_and(|name| !present.contains(name) && !self.base.join(name).exists())
        });
        deleted.sort_by_key(|source| source.id);
        deleted.dedup_by_key(|source| source.id);
        Ok(deleted)
    }
}

/// Bytes that are not UTF-8 are spelled out, so that two such names stay two.
fn text_of(name: &std::ffi::OsStr) -> String {
    name.as_encoded_bytes()
        .utf8_chunks()
        .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
        .collect()
}

/// The root table of a source that is new to the database.
pub fn default_table(source: &Source, options: &LoadOptions) -> String {
    let by_name = || match &options.read.selection {
        Some(Selection::Table(table)) => Some(table.clone()),
        _ => source
            .path
            .as_deref()
            .and_then(naming::table_of_file)
            .or_else(|| source.folder.as_deref().and_then(naming::table_of_folder)),
    };
    options.table.clone().or_else(by_name).unwrap_or("root".into())
}

pub fn route(store: &Store, found: &Sources, options: &LoadOptions) -> Result<Vec<Route>> {
    let (namer, roots) = (Namer::new(store.path())?, store.roots()?);
    let root_name =
        |source: &SourceRecord| roots.iter().find(|root| root.id == source.root).map(|root| root.name.clone());
    let mut routes = Vec::new();
    let mut is_new = Vec::new();
    for source in &found.sources {
        let name = namer.source(source, options)?;
        let earlier =
            name.as_deref().filter(|_| options.table.is_none()).map(|name| store.sources_named(name)).transpose()?;
        let known_root = earlier.and_then(|earlier| root_name(earlier.first()?));
        is_new.push(known_root.is_none());
        routes.push(Route { source: name, root: known_root.unwrap_or_else(|| default_table(source, options)) });
    }
    if options.table.is_some() {
        return Ok(routes);
    }
    for folder in &found.folders {
        let known = namer.known_in(store, folder)?;
        let new_files =
            found.sources.iter().zip(&is_new).map(|(source, &is_new)| is_new && source.folder.as_ref() == Some(folder));
        let new_routes: Vec<&mut Route> =
            routes.iter_mut().zip(new_files).filter_map(|(route, is_new)| is_new.then_some(route)).collect();
        let names = distinct(new_routes.iter().map(|route| route.root.as_str()));
        if known.is_empty() && names.len() > 1 {
            return Err(several_tables(
                format!("the files in {} would fill several tables", folder.display()),
                &names,
                folder,
            )
            .hint("for one table each, list the files in place of the folder"));
        }
        // A folder whose files were put into one table whatever their names takes its new files there too.
        let Some(common) =
            known.first().filter(|first| known.iter().all(|source| source.root == first.root)).and_then(root_name)
        else {
            continue;
        };
        let is_by_name = |source: &SourceRecord| {
            naming::table_of_file(Path::new(source.name.as_deref().unwrap_or_default()))
                .or_else(|| naming::table_of_folder(folder))
                .is_some_and(|name| name.eq_ignore_ascii_case(&common))
        };
        if !known.iter().all(is_by_name) {
            new_routes.into_iter().for_each(|route| route.root.clone_from(&common));
        }
    }
    let new_roots = distinct(
        routes
            .iter()
            .map(|route| route.root.as_str())
            .filter(|name| !roots.iter().any(|root| root.name.eq_ignore_ascii_case(name))),
    );
    if new_roots.len() > MOST_NEW_ROOTS {
        return Err(several_tables(
            format!("these files would make {} new root tables", new_roots.len()),
            &new_roots,
            Path::new(""),
        )
        .hint(format!("for one table each, load at most {MOST_NEW_ROOTS} new names at a time")));
    }
    Ok(routes)
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut seen = BTreeSet::new();
    names.filter(|name| seen.insert(name.to_ascii_lowercase())).map(str::to_owned).collect()
}

fn several_tables(message: String, names: &[String], folder: &Path) -> Error {
    let table = naming::table_of_folder(folder).unwrap_or("root".into());
    Error::decision(format!("{message}: {}", crate::words::some_of(names)))
        .choice(&["--table", &table], "all go into one table")
}
