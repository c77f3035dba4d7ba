//! Counts that say what a load without a key means. Each partition makes its own, and the driver adds them up.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::reconcile::{SourceId, are_ids_unique};

/// Whose document an incoming one equals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Owner {
    /// Another file of the load, by its position in `Job::names`.
    File(usize),
    Source(SourceId),
    /// Under `--append`, the same file as it was last loaded.
    Itself,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Equals {
    pub with_id: u64,
    pub without_id: u64,
}

/// Numbers of one file's documents.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FileEvidence {
    pub documents: u64,
    pub with_id: u64,
    /// Their id is that of another, different document of the file.
    pub namesakes: u64,
    pub added: u64,
    pub added_without_id: u64,
    /// New ones with the id of a stored document, or of one in another file.
    pub same_id: u64,
    /// Stored ones that it held and no longer brings, even if another file does.
    pub left: u64,
    /// The same, if its ids repeated when it was last loaded, so that any new document could be an edit.
    pub left_with_repeats: u64,
    pub equals: BTreeMap<Owner, Equals>,
}

impl FileEvidence {
    pub fn has_unique_ids(&self) -> bool {
        are_ids_unique(self.with_id, self.namesakes)
    }

    fn add(&mut self, other: &Self) {
        self.documents += other.documents;
        self.with_id += other.with_id;
        self.namesakes += other.namesakes;
        self.added += other.added;
        self.added_without_id += other.added_without_id;
        self.same_id += other.same_id;
        self.left += other.left;
        self.left_with_repeats += other.left_with_repeats;
        for (&owner, more) in &other.equals {
            let equals = self.equals.entry(owner).or_default();
            equals.with_id += more.with_id;
            equals.without_id += more.without_id;
        }
    }
}

/// Numbers of the documents that one source had when it was last loaded.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct SourceEvidence {
    pub held: u64,
    /// The load has the source, which has not brought them.
    pub gone: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MatchCounts {
    /// By the position in `Job::names`.
    pub files: BTreeMap<usize, FileEvidence>,
    pub sources: BTreeMap<SourceId, SourceEvidence>,
    /// The stored documents that the input lacks, and those among them that a source of the load holds.
    pub absent: u64,
    pub left_source: u64,
}

impl MatchCounts {
    pub fn add(&mut self, other: &Self) {
        for (&name, file) in &other.files {
            self.files.entry(name).or_default().add(file);
        }
        for (&id, more) in &other.sources {
            let source = self.sources.entry(id).or_default();
            source.held += more.held;
            source.gone += more.gone;
        }
        self.absent += other.absent;
        self.left_source += other.left_source;
    }

    pub fn source(&self, id: SourceId) -> SourceEvidence {
        self.sources.get(&id).copied().unwrap_or_default()
    }
}
