//! A table as the files that it has now, and what a load has done to it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::rows::columnar::{Field, Recast};

/// By column, the type as a Delta table's schema spells it.
pub type DeltaTypes = BTreeMap<String, serde_json::Value>;

/// Names of columns. They are kept as hashes, since a name may be an excluded key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HashedNames(BTreeSet<u64>);

impl HashedNames {
    pub fn has(&self, name: &str) -> bool {
        self.0.contains(&xxh3_64(name.as_bytes()))
    }

    pub fn insert(&mut self, name: &str) {
        self.0.insert(xxh3_64(name.as_bytes()));
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(&xxh3_64(name.as_bytes()));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DataFile {
    /// Its path from the table's folder.
    pub name: String,
    pub size: u64,
    /// `None` until its footer has been read.
    pub rows: Option<u64>,
}

impl DataFile {
    /// Its path from the lake.
    pub fn path_in(&self, folder: &str) -> String {
        format!("{folder}/{}", self.name)
    }
}

/// A load's change to a table, said so that it can be made again after someone else has compacted the files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub fields: Vec<Field>,
    /// Of the columns that the user has added.
    #[serde(default)]
    pub user_types: DeltaTypes,
    /// The columns of an earlier layout that a RESTORE has brought back. They go.
    #[serde(default)]
    pub dropped: HashedNames,
    /// Every earlier row goes.
    pub clears: bool,
    /// The field that says which document a row belongs to.
    pub key: String,
    /// The paths of lists of ids, a line each, whose earlier rows go.
    pub gone: Vec<String>,
    pub recasts: Vec<Recast>,
    /// The files that have the load's own rows.
    pub added: Vec<DataFile>,
}

impl Edit {
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }
}

#[derive(Clone, Debug, Default)]
pub struct FileTable {
    /// As the load found them.
    pub found: Vec<DataFile>,
    /// Those of them that stay, and what is left of the others.
    pub kept: Vec<DataFile>,
    pub edit: Edit,
    /// How many of the edit's recasts the files have been through.
    pub recasts_done: usize,
}

impl FileTable {
    pub fn new(files: Vec<DataFile>, fields: Vec<Field>) -> Self {
        Self {
            found: files.clone(),
            kept: files,
            edit: Edit {
                fields,
                ..Edit::default()
            },
            recasts_done: 0,
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &DataFile> {
        self.kept.iter().chain(&self.edit.added)
    }

    pub fn clear(&mut self, fields: Vec<Field>) {
        self.kept.clear();
        self.recasts_done = 0;
        self.edit = Edit {
            fields,
            clears: true,
            ..Edit::default()
        };
    }

    pub fn needs_recasting(&self) -> bool {
        self.recasts_done < self.edit.recasts.len() || !self.edit.dropped.is_empty()
    }

    pub fn has_other_files(&self) -> bool {
        let found = self.found.iter().map(|file| &file.name);
        self.files().map(|file| &file.name).ne(found)
    }
}
