//! The files and streams that have been loaded into each root table.

use serde::{Deserialize, Serialize};

use super::roots::RootId;
use crate::base::error::Result;
use crate::input::Dialect;
use crate::reconcile::{SourceEnd, SourceId};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SourceRecord {
    pub id: SourceId,
    /// `None` for an unnamed stream.
    pub name: Option<String>,
    pub root: RootId,
    /// The name is a path, not one that `--source` gave.
    pub is_file: bool,
    pub seed: Option<String>,
    pub dialect: Dialect,
    /// As last loaded, its natural ids told its documents apart.
    pub ids_unique: bool,
    /// As last loaded, the `records` rule found nothing but arrays.
    pub had_lists: bool,
    pub last_load: i64,
    /// A hash of the file's absolute path.
    pub location: Option<i64>,
    pub size: Option<i64>,
    /// It was last loaded in format 1, which kept no size.
    pub is_from_format_1: bool,
    /// Its documents are rows.
    pub is_table: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end: Option<SourceEnd>,
}

pub trait SourceList {
    /// The sources of this name, one a root, the last loaded first.
    fn sources_named(&self, name: &str) -> Result<Vec<SourceRecord>>;

    fn sources_starting_with(&self, prefix: &str) -> Result<Vec<SourceRecord>>;

    /// The sources that are files, the last loaded first.
    fn file_sources(&self) -> Result<Vec<SourceRecord>>;

    /// The sources that hold any of a root's documents.
    fn sources_holding(&self, root: RootId) -> Result<Vec<SourceRecord>>;

    /// Whether a source with a seed holds any of a root's documents.
    fn has_seeded_source(&self, root: RootId) -> Result<bool>;

    fn has_other_sources(&self, root: RootId, source: SourceId) -> Result<bool>;

    /// As messages show it.
    fn source_label(&self, source: SourceId) -> Result<String>;

    fn create_source(
        &self,
        root: RootId,
        name: Option<&str>,
        is_file: bool,
    ) -> Result<SourceRecord>;

    fn save_source(&self, source: &SourceRecord) -> Result<()>;
}
