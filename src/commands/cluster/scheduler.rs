//! What a scheduler must do.

use std::path::Path;

use crate::base::error::Result;
use crate::input::naming;

/// Runs tasks on many machines, and gives back their results in any order. Each task gets `job`.
pub trait Cluster {
    /// How many tasks can run at once.
    fn cores(&self) -> usize;

    /// Gives every chunk of the input to [`Reader::survey`](super::Reader::survey).
    fn survey(&mut self, job: &[u8]) -> Result<Vec<Vec<u8>>>;

    /// Gives every chunk to [`Reader::deal`](super::Reader::deal), and each number below `stored_files` to
    /// [`deal_stored`](super::deal_stored). Shuffles their bundles by bucket into `partitions`, and gives each of
    /// those to [`write_partition`](super::write_partition).
    fn write(&mut self, job: &[u8], stored_files: usize, partitions: usize)
    -> Result<Vec<Vec<u8>>>;

    /// Gives each number below `tasks` to [`rewrite_files`](super::rewrite_files).
    fn rewrite(&mut self, job: &[u8], tasks: usize) -> Result<Vec<Vec<u8>>>;
}

/// What the driver knows of the input. Later versions add fields, so end a literal with `..ClusterInput::default()`.
#[derive(Clone, Debug, Default)]
#[expect(clippy::exhaustive_structs, reason = "built by literal")]
pub struct ClusterInput {
    /// What it is remembered by, unless the options name a source.
    pub name: Option<String>,
    /// The paths or addresses of its files. They give the root table its name, unless the options do.
    pub files: Vec<String>,
    /// For [`Content::Rows`](super::Content::Rows): the other columns, as an Arrow IPC stream with no rows.
    pub other_columns: Option<Vec<u8>>,
    /// Keeps them even if the table's documents were loaded without them.
    pub other_columns_are_meant: bool,
}

/// Whether a load of a folder reads a file of this name.
pub fn is_data_file(path: &Path) -> bool {
    naming::data_extension(path).is_some()
}
