//! A table as the files that it has now, and what a load has done to it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::contents::ListContents;
use super::span::SerialSpan;
use super::storage::Storage;
use crate::base::error::Result;
use crate::base::parallel::map_waiting;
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

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DataFile {
    /// Its path from the table's folder.
    pub name: String,
    pub size: u64,
    /// `None` until its footer has been read.
    pub rows: Option<u64>,
    /// In a Delta table with partitions, the value that all its rows have, unless that is NULL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partition: Option<String>,
    /// `None` if it may have rows of any document.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub span: Option<SerialSpan>,
    /// Only in the ledger and the holdings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contents: Option<ListContents>,
}

impl DataFile {
    /// Its path from the lake.
    pub fn path_in(&self, folder: &str) -> String {
        format!("{folder}/{}", self.name)
    }

    /// Its name up to and with the last `/`.
    pub fn subfolder(&self) -> &str {
        &self.name[..self.name.rfind('/').map_or(0, |slash| slash + 1)]
    }

    /// `numbers` are sorted.
    pub fn may_have_number(&self, numbers: &[i64]) -> bool {
        (self.contents.as_ref()).is_none_or(|contents| contents.may_have_number(numbers))
    }
}

/// The names of all that is in the folders of these files of a table.
pub fn names_present(
    storage: &dyn Storage,
    table: &str,
    files: &[DataFile],
) -> Result<BTreeSet<String>> {
    let subfolders = BTreeSet::from_iter(files.iter().map(DataFile::subfolder));
    let listed = map_waiting(subfolders.into_iter().collect(), |subfolder| {
        let found = storage.list(format!("{table}/{subfolder}").trim_end_matches('/'))?;
        Ok(Vec::from_iter(
            found.iter().map(|file| format!("{subfolder}{}", file.name)),
        ))
    })?;
    Ok(listed.into_iter().flatten().collect())
}

/// A load's change to a table, said so that it can be made again after someone else has compacted the files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub fields: Vec<Field>,
    /// The column that the table is partitioned by. It is in no file, and so not among the fields.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partition: Option<Field>,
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
            partition: self.edit.partition.take(),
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
