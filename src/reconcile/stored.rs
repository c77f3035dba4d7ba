//! As much of a root table's stored documents as a load has to do with. `wanted` says how much that is.

use std::num::NonZeroU32;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use index_vec::IndexVec;
use serde::{Deserialize, Serialize};

use super::incoming::{Fingerprint, Incoming, IncomingId, Seen, SourceIndex};
use crate::json::hash::ShortDigest;
use crate::rules::Path;
use crate::rules::document::Recency;
use crate::rules::document::identity::NaturalHash;
use crate::schema::survey::{FieldSet, Identity};

/// A document's lasting number. Those of one root table are adjacent, in stored order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DocumentId(pub i64);

impl DocumentId {
    pub const PLACE_BITS: u32 = 40;

    /// Its place among those of its root table.
    #[inline]
    pub fn place(self) -> usize {
        (self.0 & ((1 << Self::PLACE_BITS) - 1)) as usize
    }

    /// Returns this number, and moves on to the next.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self(self.0 + 1))
    }
}

/// Some of one root table's documents, a bit each.
#[derive(Clone, Debug, Default)]
pub struct DocumentSet(FixedBitSet);

impl DocumentSet {
    /// Returns whether it is new.
    #[inline]
    pub fn insert(&mut self, document: DocumentId) -> bool {
        if document.place() >= self.0.len() {
            self.0.grow(document.place() * 5 / 4 + 64);
        }
        !self.0.put(document.place())
    }

    #[inline]
    pub fn contains(&self, document: DocumentId) -> bool {
        self.0.contains(document.place())
    }

    pub fn extend(&mut self, documents: &[DocumentId]) {
        for &document in documents {
            self.insert(document);
        }
    }

    pub fn remove(&mut self, document: DocumentId) {
        if self.contains(document) {
            self.0.remove(document.place());
        }
    }

    pub fn count(&self) -> usize {
        self.0.count_ones(..)
    }

    /// In stored order. `origin` is the root's number at place 0.
    pub fn members(&self, origin: DocumentId) -> impl Iterator<Item = DocumentId> {
        self.0
            .ones()
            .map(move |place| DocumentId(origin.0 + place as i64))
    }
}

impl FromIterator<DocumentId> for DocumentSet {
    fn from_iter<I: IntoIterator<Item = DocumentId>>(documents: I) -> Self {
        let mut set = Self::default();
        for document in documents {
            set.insert(document);
        }
        set
    }
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct SourceId(pub i64);

/// That a source has brought a document.
///
/// Sent to another machine, it goes with its document, which says the rest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holding {
    #[serde(skip)]
    pub document: DocumentId,
    #[serde(skip)]
    pub natural: Option<NaturalHash>,
    #[serde(skip)]
    pub fingerprint: Fingerprint,
    /// The load that found it gone from the source, if one has.
    pub left_in: Option<NonZeroU32>,
    /// `--append` has put it out of reach of `--sync`.
    pub is_kept: bool,
}

impl Holding {
    pub fn is_current(&self) -> bool {
        self.left_in.is_none()
    }
}

/// A holding with its source, and the line at which that had the document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Membership {
    pub source: SourceId,
    pub line: u64,
    pub holding: Holding,
}

/// What some stored documents are like.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    pub fields: FieldSet,
    pub documents: u64,
    /// How many have a key or a natural id.
    pub identified: u64,
}

/// How a source ended when it was last loaded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceEnd {
    /// The bytes of its text.
    pub(super) length: u64,
    pub(super) has_line_end: bool,
    /// The numbers of its last few documents. The order in which they are stored is not that of the file.
    pub(super) last_documents: Vec<i64>,
}

#[derive(Clone, Debug, Default)]
pub struct StoredSource {
    pub id: SourceId,
    /// In stored order.
    pub held: Vec<Holding>,
    /// As last loaded, its natural ids told its documents apart.
    pub had_unique_ids: bool,
    /// Which of its documents it still had is then only a guess.
    pub is_from_format_1: bool,
    /// How it ended when it was last loaded, if that is known.
    pub end: Option<SourceEnd>,
    /// Of the documents that `wanted::sample` names.
    pub sample: Option<Sample>,
}

/// Whether the last document that a source brought came alone in the place of several, which are still stored.
/// It may be an error message, so it is looked at again before they are removed.
pub fn has_lone_newcomer(held: &[Holding]) -> bool {
    let has_left = |holding: &Holding| !holding.is_current() && !holding.is_kept;
    held.split_last().is_some_and(|(last, rest)| {
        last.is_current() && rest.len() > 1 && rest.iter().all(has_left)
    })
}

impl StoredSource {
    /// What it had when it was last loaded.
    pub fn current(&self) -> impl DoubleEndedIterator<Item = &Holding> + Clone {
        self.held.iter().filter(|holding| holding.is_current())
    }

    /// What had left it by then, and it still answers for.
    pub fn departed(&self) -> impl DoubleEndedIterator<Item = &Holding> {
        self.held.iter().filter(|holding| !holding.is_current())
    }

    pub fn position(&self, document: DocumentId) -> Option<usize> {
        self.held
            .binary_search_by_key(&document, |holding| holding.document)
            .ok()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct StoredDocument {
    pub id: DocumentId,
    pub identity: Identity,
    /// The number that tells it from equal documents.
    pub repeat: u32,
    pub is_damaged: bool,
}

/// What a source holds now, or the documents that left it in one load, as the lines of a rotated log do.
#[derive(Clone, Copy, Debug)]
pub struct StoredSnapshot {
    pub source: SourceId,
    pub is_current: bool,
    pub has_unique_ids: bool,
    pub size: usize,
    pub last: DocumentId,
}

#[derive(Debug, Default)]
pub struct Stored {
    /// The number that the next new document gets.
    pub next: DocumentId,
    /// How many documents the table has.
    pub count: u64,
    /// One for each incoming source.
    pub sources: IndexVec<SourceIndex, StoredSource>,
    /// In stored order. A document that only arrives as a known text, once, need not be here, nor one that is edited.
    pub documents: Vec<StoredDocument>,
    /// Under `--replace`, every document, in stored order.
    pub all: Vec<DocumentId>,
    pub snapshots: Vec<StoredSnapshot>,
    /// For the documents of `wanted::holders`, the position of each snapshot that has them; sorted.
    pub holders: Vec<(DocumentId, usize)>,
    /// Those are only the snapshots of one source, which is not in the load.
    pub lacks_other_holders: bool,
    /// For the documents of `wanted::versions`, under a `newest` rule.
    pub recencies: HashMap<DocumentId, Recency>,
    /// For the incoming keys that earlier loads have deleted, by their ids: the `newest` field of the deletion.
    pub deletions: HashMap<ShortDigest, Recency>,
    /// For the documents of `wanted::erasable`, and those of a change feed that lack a value or may have to give one.
    pub texts: HashMap<DocumentId, Vec<u8>>,
    /// For the fields of `wanted::key_fields`, the hashes of their values in the latest documents.
    pub key_values: Vec<(Path, Vec<u64>)>,
    /// Of the last document, as `IncomingSource::lists`.
    pub lists: Vec<Vec<u64>>,
}

impl Stored {
    pub fn position(&self, document: DocumentId) -> Option<usize> {
        self.documents
            .binary_search_by_key(&document, |stored| stored.id)
            .ok()
    }

    /// `None` if it was not fetched.
    #[inline]
    pub fn document(&self, document: DocumentId) -> Option<&StoredDocument> {
        Some(&self.documents[self.position(document)?])
    }

    pub fn is_damaged(&self, document: DocumentId) -> bool {
        self.document(document).is_some_and(|own| own.is_damaged)
    }

    /// The snapshots that have a document.
    pub fn holders_of(&self, document: DocumentId) -> impl Iterator<Item = &StoredSnapshot> {
        let first = self.holders.partition_point(|&(held, _)| held < document);
        let holders = self.holders[first..]
            .iter()
            .take_while(move |&&(held, _)| held == document);
        holders.map(|&(_, snapshot)| &self.snapshots[snapshot])
    }

    /// The holding whose text an arrival has.
    #[inline]
    pub fn known(
        &self,
        incoming: &Incoming,
        source: SourceIndex,
        arrival: IncomingId,
    ) -> Option<&Holding> {
        match incoming.seen[arrival] {
            Seen::Known(position) => Some(&self.sources[source].held[position as usize]),
            Seen::Parsed(_) | Seen::Bad => None,
        }
    }

    /// Only where there is no key.
    #[inline]
    pub fn natural(
        &self,
        incoming: &Incoming,
        source: SourceIndex,
        arrival: IncomingId,
    ) -> Option<NaturalHash> {
        match self.known(incoming, source, arrival) {
            Some(holding) => holding.natural,
            None => incoming.identity(arrival)?.natural(),
        }
    }

    pub fn fingerprint(
        &self,
        incoming: &Incoming,
        source: SourceIndex,
        arrival: IncomingId,
    ) -> Fingerprint {
        match incoming.seen[arrival] {
            Seen::Known(position) => self.sources[source].held[position as usize].fingerprint,
            Seen::Parsed(position) => incoming.fingerprints[position as usize],
            Seen::Bad => Fingerprint::default(),
        }
    }

    /// Whether a source starts with the very texts that it had when it was last loaded.
    pub fn has_only_grown(&self, incoming: &Incoming, source: SourceIndex) -> bool {
        let mut arrivals = incoming.good(source);
        let mut difference = 0u128;
        for holding in self.sources[source].current() {
            let arrival = arrivals.next();
            let Some(known) = arrival.and_then(|arrival| self.known(incoming, source, arrival))
            else {
                return false;
            };
            difference = difference
                .wrapping_add(holding.fingerprint.number())
                .wrapping_sub(known.fingerprint.number());
        }
        difference == 0
    }
}
