//! Why a load cannot go on without the user. `load` looks the documents up, and words the question.

use super::incoming::{IncomingId, SourceIndex};
use super::stored::DocumentId;
use crate::base::error::Error;
use crate::rules::Path;

/// A document that a question shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Example {
    Stored(DocumentId),
    Incoming(IncomingId),
}

#[derive(Debug)]
pub enum Ambiguity {
    /// Documents with no natural id have left a source, and others have come.
    EditsOrBatch {
        gone: u64,
        /// All that `--sync` would release, with ids or without; sorted.
        missing: Vec<DocumentId>,
        new: u64,
        ids_repeat: bool,
        first_gone: DocumentId,
        first_new: IncomingId,
    },
    /// New documents have the natural id of others, from another source. `pairs` are the first few.
    SameId {
        count: u64,
        pairs: Vec<(Example, IncomingId)>,
        could_be_key: bool,
    },
    /// New documents share the value of a unique field with earlier ones.
    SameKey {
        field: Path,
        count: u64,
        first: IncomingId,
    },
    /// Documents equal those of another source, and nothing says that they are the same ones.
    EqualDocuments {
        count: u64,
        earlier: Example,
        first: IncomingId,
    },
    /// A new wrapper has mostly the list of the one before. `list` is a position in `IncomingSource::lists`.
    SameList { arrival: IncomingId, list: usize },
    /// Most updates by a natural id or a guessed key keep none of their other values.
    IdsRestart {
        count: u64,
        pair: (DocumentId, IncomingId),
    },
    /// A source has shrunk and lost its final line end, and the load would take that for its content.
    CutOff { source: SourceIndex },
    /// A source lacks the end of what it last held, and has nothing new.
    EndMissing {
        source: SourceIndex,
        gone: u64,
        held: u64,
    },
    /// A source's documents would take the place of others with which they share almost no field.
    OtherFields {
        source: SourceIndex,
        earlier: DocumentId,
        lost: u64,
    },
    /// A source that would remove documents is one value, unlike what it held.
    FailedDownload { arrival: IncomingId },
    /// `--sync` would leave less than half of the table.
    MassRemoval { removed: u64, stored: u64 },
    /// An ignored value would take a stored one with it.
    Erasure { arrival: IncomingId, path: Path },
    /// Two different documents of one source share a key that the user has not declared.
    GuessedKeyRepeats {
        first: IncomingId,
        second: IncomingId,
    },
    /// Two different rows in the snapshot of a change feed share a key that the user has not declared.
    SnapshotKeyRepeats {
        earlier: Example,
        second: IncomingId,
    },
    /// A source that only adds has another document with a key that the user has not declared, so it is no key.
    GuessedKeyFails,
    /// No question: only one source's holdings were fetched, and those do not explain an equal document.
    OtherHoldersMatter,
    /// Only the order of their files decides between two versions of a key, and the names do not tell it.
    FileOrder {
        earlier: IncomingId,
        later: IncomingId,
    },
    /// `--newest` cannot compare two versions.
    Unordered { arrival: IncomingId, error: Error },
}

impl Ambiguity {
    pub(super) fn same_id(mut pairs: Vec<(Example, IncomingId)>, could_be_key: bool) -> Self {
        let count = pairs.len() as u64;
        pairs.truncate(2);
        Self::SameId {
            count,
            pairs,
            could_be_key,
        }
    }
}
