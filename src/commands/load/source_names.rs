//! What each source is called.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::options::LoadOptions;
use crate::base::error::Result;
use crate::input::{Selection, Source, Sources, naming, spelled_out};
use crate::reconcile::SourceId;
use crate::store::catalog::{Catalog, SourceRecord};

/// Names files by their path from the database's folder, so that the working folder does not matter.
pub struct Namer {
    base: PathBuf,
    /// The names of the archives that this load has read, each with a slash, and of the files in them.
    archives: Vec<String>,
    members: HashSet<String>,
}

impl Namer {
    /// With no database file, names count from the working folder.
    pub fn new(database: Option<&Path>) -> Result<Self> {
        let folder = database.and_then(Path::parent).unwrap_or(Path::new("."));
        Ok(Self {
            base: folder.canonicalize().unwrap_or(std::env::current_dir()?),
            archives: Vec::new(),
            members: HashSet::default(),
        })
    }

    /// Lets it tell which files have left these inputs' archives.
    pub fn with_archives(mut self, found: &Sources) -> Result<Self> {
        for (archive, members) in &found.archives {
            let prefix = self.folder(archive)?;
            for member in members {
                let names: Vec<String> = member.iter().map(text_of).collect();
                self.members.insert(prefix.clone() + &names.join("/"));
            }
            self.archives.push(prefix);
        }
        Ok(self)
    }

    /// A link such as `latest.json` keeps its own name, wherever it points tonight.
    pub fn file(&self, path: &Path) -> Result<String> {
        let folder = path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        Ok(self.folder(folder)? + &text_of(path.file_name().unwrap_or_default()))
    }

    /// Empty, or ending in a slash.
    pub fn folder(&self, path: &Path) -> Result<String> {
        if !path.is_dir() && path.file_name().is_some() {
            // An archive, or a folder in one.
            return Ok(self.file(path)? + "/");
        }
        let path = path.canonicalize()?;
        let relative = pathdiff::diff_paths(&path, &self.base).unwrap_or(path);
        Ok(relative
            .components()
            .map(|part| text_of(part.as_os_str()) + "/")
            .collect())
    }

    /// Whether the file of a source is still there. An archive that was not read is taken to have its files.
    pub fn exists(&self, name: &str) -> bool {
        let has_it = |archive: &String| name.starts_with(archive);
        if self.archives.iter().any(has_it) {
            return self.members.contains(name);
        }
        let path = self.base.join(name);
        path.exists() || path.ancestors().any(naming::is_archive)
    }

    pub fn source(&self, source: &Source, options: &LoadOptions) -> Result<Option<String>> {
        let Some(path) = source.distinct_path().filter(|_| options.source.is_none()) else {
            return Ok(options.source.clone());
        };
        let file = self
            .file(&path)
            .map_err(|error| error.about(&source.label))?;
        Ok(Some(match &options.read.selection {
            Some(Selection::Table(text) | Selection::Query(text)) => format!("{file}#{text}"),
            None => file,
        }))
    }

    /// The known sources that are, or were, data files in a folder.
    pub fn known_in(&self, db: &Catalog, folder: &Path) -> Result<Vec<SourceRecord>> {
        let prefix = self.folder(folder)?;
        let mut known = db.sources_starting_with(&prefix);
        known.retain(|source| {
            let inner = source.file_name().get(prefix.len()..).unwrap_or_default();
            source.is_file
                && naming::data_extension(Path::new(inner)).is_some()
                && !inner.split('/').any(|part| part.starts_with('.'))
        });
        Ok(known)
    }

    /// The known sources of these folders whose file is gone.
    pub fn deleted(
        &self,
        db: &Catalog,
        folders: &[PathBuf],
        present: &HashSet<SourceId>,
    ) -> Result<Vec<SourceRecord>> {
        let mut deleted = Vec::new();
        for folder in folders {
            deleted.extend(self.known_in(db, folder)?);
        }
        deleted.retain(|source| !present.contains(&source.id) && !self.exists(source.file_name()));
        deleted.sort_by_key(|source| source.id);
        deleted.dedup_by_key(|source| source.id);
        Ok(deleted)
    }
}

fn text_of(name: &std::ffi::OsStr) -> String {
    spelled_out(name.as_encoded_bytes())
}
