//! The files and streams that have been loaded into each root table.

use super::roots::RootId;
use crate::base::error::Result;
use crate::reconcile::SourceId;
pub use crate::reconcile::records::SourceRecord;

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
