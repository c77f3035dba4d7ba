//! What it takes all of a source to know. The numbers of its parts add up, so that each threshold stands once.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::stored::SourceId;
use crate::rules::Duplicates;

/// Numbers of one source's documents, where there is no key.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SourceCounts {
    pub with_id: u64,
    /// Their natural id is that of another, different document of the source.
    pub namesakes: u64,
    /// Added, with no natural id to vouch for them.
    pub new: u64,
    /// Held within reach of `--sync`, and not brought.
    pub missing: u64,
    /// Those of the missing ones for which no natural id vouches.
    pub gone: u64,
    /// Added, although another document has their natural id.
    pub same_id: u64,
    /// Only a partition counts the rest.
    pub documents: u64,
    pub added: u64,
    /// What it had when it was last loaded, and how many of those it lacks.
    pub held: u64,
    pub left: u64,
    pub equals: BTreeMap<Owner, Equals>,
}

/// Whose document an incoming one equals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Owner {
    /// Another file of the load, by its number.
    File(usize),
    Source(SourceId),
    /// Under `--append`, the same file as it was last loaded.
    Itself,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Equals {
    pub all: u64,
    pub without_id: u64,
}

impl SourceCounts {
    /// Whether at most one id in ten is that of another, different document. With more, the field is no id.
    pub fn has_unique_ids(&self) -> bool {
        self.namesakes * 10 <= self.with_id
    }

    #[cfg(feature = "delta")]
    pub fn add(&mut self, other: &Self) {
        self.with_id += other.with_id;
        self.namesakes += other.namesakes;
        self.new += other.new;
        self.missing += other.missing;
        self.gone += other.gone;
        self.same_id += other.same_id;
        self.documents += other.documents;
        self.added += other.added;
        self.held += other.held;
        self.left += other.left;
        for (&owner, more) in &other.equals {
            let equals = self.equals.entry(owner).or_default();
            equals.all += more.all;
            equals.without_id += more.without_id;
        }
    }
}

/// Without ids, documents that have come while others have gone could be edits of those.
pub fn could_be_edits(new: u64, gone: u64) -> bool {
    new > 0 && gone > 0
}

/// What a partition is told of a source, since it sees too little to tell.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct WholeSource {
    pub has_unique_ids: bool,
    /// It is no log that has been rotated.
    pub has_only_grown: bool,
    /// What becomes of its documents that equal those of other sources.
    pub duplicates: Duplicates,
}

/// What is assumed until the partitions have counted.
impl Default for WholeSource {
    fn default() -> Self {
        Self {
            has_unique_ids: true,
            has_only_grown: true,
            duplicates: Duplicates::Merge,
        }
    }
}
