//! The catalog of a lake, as it is stored.
//!
//! `_denest/loads/N.json` decides load N: whoever makes that file has won, and it names the state. For Delta,
//! `_denest/versions/N.json` follows once every table has its commit.

use std::collections::{BTreeMap, BTreeSet};

use index_vec::IndexVec;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::files::{DataFile, Edit, HashedNames, Storage};
use crate::base::error::{Error, Result};
use crate::rows::columnar::{Field, FieldLayout};
use crate::schema::plan::{Schema, TableId};
use crate::store::catalog::{LoadRecord, Root, SourceRecord};

pub const FORMAT: u32 = 2;
pub const LOADS: &str = "_denest/loads";
pub const STATES: &str = "_denest/states";
pub const GONE: &str = "_denest/gone";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
pub enum LakeFormat {
    Parquet,
    Delta,
}

pub fn load_path(load: i64) -> String {
    format!("{LOADS}/{load:010}.json")
}

pub fn versions_path(load: i64) -> String {
    format!("_denest/versions/{load:010}.json")
}

/// The file that decides a load. It is small, and stays for ever, so that no number is given twice.
#[derive(Serialize, Deserialize)]
pub struct Decided {
    pub format: u32,
    pub to: LakeFormat,
    pub record: LoadRecord,
    /// The path of the state.
    pub state: String,
}

/// The version of each Delta table after a load.
pub type TableVersions = BTreeMap<String, u64>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LakeState {
    pub roots: Vec<RootState>,
    /// In the order of their numbers, from 1. A Delta lake stores them in its journal, from format 2 on.
    pub sources: Vec<SourceRecord>,
    /// The tables that others read, with their fields.
    pub tables: BTreeMap<String, Vec<Field>>,
    /// For those of them that have partitions, the column.
    #[serde(default)]
    pub partitions: BTreeMap<String, Field>,
    /// The files of the catalog's own lists, by folder.
    pub lists: BTreeMap<String, Vec<DataFile>>,
    /// What the load does to each Delta table.
    pub edits: BTreeMap<String, Edit>,
    /// Each Delta table as the load found it. Another program's commit may come before the load's own, so the next
    /// command looks at all that follow this version.
    #[serde(default)]
    pub seen: BTreeMap<String, SeenVersion>,
    /// The Delta tables that are back at an earlier version, and may still have the columns of that.
    #[serde(default)]
    pub restored: BTreeSet<String>,
    /// By Delta table, the columns that have been denest's. They are not the user's if a RESTORE brings them back.
    #[serde(default)]
    pub retired: BTreeMap<String, HashedNames>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SeenVersion {
    pub table_id: String,
    pub number: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct RootState {
    pub root: Root,
    pub schema: Schema,
    pub layouts: IndexVec<TableId, FieldLayout>,
    /// The number that the next new document gets in the ledger.
    pub next_number: i64,
    /// The load that last wrote the holdings. They know no text of a document that has changed since.
    pub holdings_load: i64,
    /// Their list has every holding and no other, which a load on many machines does not see to.
    #[serde(default)]
    pub has_whole_holdings: bool,
    /// Another program has changed rows; or damage has been found, and not all of it mended.
    pub needs_audit: bool,
    /// The root table has been restored, so until all is mended a missing root row is damage, and no deletion.
    #[serde(default)]
    pub was_restored: bool,
}

impl RootState {
    pub fn new(root: &Root) -> Self {
        Self {
            root: root.clone(),
            schema: Schema::new(&root.name),
            layouts: IndexVec::new(),
            next_number: 0,
            holdings_load: 0,
            has_whole_holdings: true,
            needs_audit: false,
            was_restored: false,
        }
    }
}

pub fn to_json(value: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value)
        .map_err(|error| Error::internal("the catalog cannot be written").caused_by(error))
}

pub fn read_json<T: DeserializeOwned>(storage: &dyn Storage, path: &str) -> Result<Option<T>> {
    let parse = |bytes: bytes::Bytes| {
        serde_json::from_slice(&bytes).map_err(|error| damaged(storage, path, &error.to_string()))
    };
    storage.read(path)?.map(parse).transpose()
}

pub fn require_json<T: DeserializeOwned>(storage: &dyn Storage, path: &str) -> Result<T> {
    read_json(storage, path)?.ok_or_else(|| damaged(storage, path, "it is missing"))
}

fn damaged(storage: &dyn Storage, path: &str, cause: &str) -> Error {
    Error::database(format!(
        "this file of the catalog has been changed by something else: {cause}"
    ))
    .about(storage.label(path))
}

/// The number of the last load that is decided; 0 before the first.
pub fn last_decided(storage: &dyn Storage) -> Result<i64> {
    let listed = storage.list(LOADS)?;
    let numbers = listed
        .iter()
        .filter_map(|file| file.name.strip_suffix(".json")?.parse().ok());
    Ok(numbers.max().unwrap_or(0))
}

pub fn read_decided(storage: &dyn Storage, load: i64) -> Result<Decided> {
    #[derive(Deserialize)]
    struct FormatOnly {
        format: u32,
    }
    let FormatOnly { format } = require_json(storage, &load_path(load))?;
    if format > FORMAT {
        let message = format!("it has format {format}, and this denest knows only {FORMAT}");
        let error = Error::database(message).about(storage.label(""));
        return Err(error.hint("upgrade denest"));
    }
    require_json(storage, &load_path(load))
}
