//! What a lake needs of the place that it is in. Paths count from the lake, and are joined with `/`.

use std::ops::Range;
use std::path::PathBuf;

use bytes::Bytes;

use crate::base::error::Result;

/// The folder of all that is not a table.
pub const CATALOG: &str = "_denest";

/// Whether a folder is that of one of the catalog's lists.
pub fn is_list(folder: &str) -> bool {
    folder
        .strip_prefix(CATALOG)
        .is_some_and(|rest| rest.starts_with('/'))
}

pub struct Listed {
    pub name: String,
    /// `None` for a folder.
    pub size: Option<u64>,
}

pub trait Storage: Send + Sync {
    /// A path as messages show it.
    fn label(&self, path: &str) -> String;

    /// How it spells the name of a partition's folder.
    fn folder_name(&self, name: String) -> String {
        name
    }

    /// In order of name. A folder that is not there is empty.
    fn list(&self, folder: &str) -> Result<Vec<Listed>>;

    /// `None` if there is no such file.
    fn read(&self, path: &str) -> Result<Option<Bytes>>;

    fn read_ranges(&self, path: &str, ranges: &[Range<u64>]) -> Result<Vec<Bytes>>;

    /// Makes a file whole or not at all. Returns false if there is one already, which is how writers find each other.
    fn create(&self, path: &str, content: &[u8]) -> Result<bool>;

    /// Where on this machine to write a large file, which `keep` then makes last.
    fn draft(&self, path: &str) -> Result<PathBuf>;

    fn keep(&self, path: &str) -> Result<()>;

    /// For files that nothing refers to, so a failure costs only room.
    fn discard(&self, path: &str);
}
