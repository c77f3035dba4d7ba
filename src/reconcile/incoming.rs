//! The documents that a load brings to one root table, as pass 1 saw them.

use std::ops::Range;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use foldhash::{HashMap, HashSet};
use index_vec::{IndexVec, define_index_type};

use crate::input::TextEnd;
use crate::json::hash::ShortDigest;
use crate::rows::destructurer::LineageStamp;
use crate::rules::Path;
use crate::rules::document::Recency;
use crate::schema::survey::{FieldSet, FieldValues, Identity};

define_index_type! {
    /// A document's position among all that the load brings to its root table.
    pub struct IncomingId = u32;
}

define_index_type! {
    /// A source's position among the load's sources for its root table.
    pub struct SourceIndex = u32;
}

/// A hash of a document's raw text. While a holding has one, that text is the stored document.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fingerprint(pub [u8; 16]);

impl Fingerprint {
    /// All zeros stand for none; a text that hashes to that is just parsed every time.
    pub fn bytes(&self) -> Option<&[u8; 16]> {
        (*self != Self::default()).then_some(&self.0)
    }

    pub fn number(self) -> u128 {
        u128::from_le_bytes(self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seen {
    /// Not parsed, since its text is that of the holding at this position among its source's.
    Known(u32),
    /// Its position in `Incoming::identities`.
    Parsed(u32),
    /// Skipped.
    Bad,
}

#[derive(Clone, Debug, Default)]
pub struct IncomingSource {
    pub arrivals: Range<usize>,
    /// Of the documents that were parsed.
    pub fields: FieldSet,
    /// Of those among them that have no natural id.
    pub values: FieldValues,
    /// Where it is one document that wraps lists, a hash of what identifies each element of each.
    pub lists: Vec<Vec<u64>>,
    /// Set if its text would still make sense with its end cut off.
    pub end: Option<TextEnd>,
    /// It is a rotated log or an unnamed stream, so only its documents can show that it was loaded before.
    pub may_be_known: bool,
}

impl IncomingSource {
    pub fn ids(&self) -> impl Iterator<Item = IncomingId> + Clone + use<> {
        self.arrivals.clone().map(IncomingId::new)
    }
}

/// There may be many millions of documents, so each property has a list of its own.
#[derive(Debug, Default)]
pub struct Incoming {
    pub sources: IndexVec<SourceIndex, IncomingSource>,
    pub seen: IndexVec<IncomingId, Seen>,
    pub lines: IndexVec<IncomingId, u64>,
    /// Those that follow another value in the same frame of the input.
    pub continuations: FixedBitSet,
    /// Those that only say that their key is deleted.
    pub deletions: FixedBitSet,
    pub identities: Vec<Identity>,
    /// One for each identity.
    pub fingerprints: Vec<Fingerprint>,
    /// One for each identity, up to the last that has one.
    pub recencies: Vec<Option<Recency>>,
    /// The other ids that the table may have for the key of a document.
    pub aliases: Vec<(ShortDigest, IncomingId)>,
    /// The ids that rows get where they are not those that the keys are matched by. Sorted.
    pub own_ids: Vec<(IncomingId, ShortDigest)>,
    /// The patches, and the change events that have a placeholder for a value. Sorted.
    pub incomplete: Vec<IncomingId>,
    /// The texts that are written in place of those in the input.
    pub completed: HashMap<IncomingId, Vec<u8>>,
    /// Where `--schema ignore` dropped a value of a new type, each with how many values are left there.
    pub retyped: Vec<(IncomingId, Vec<(Path, usize)>)>,
    /// Under `--lineage`, one for each document.
    pub stamps: IndexVec<IncomingId, Arc<LineageStamp>>,
}

impl Incoming {
    /// Gives the documents of each source one stamp.
    pub fn stamp_sources(&mut self, stamp_of: impl Fn(SourceIndex) -> LineageStamp) {
        for (index, source) in self.sources.iter_enumerated() {
            let stamp = Arc::new(stamp_of(index));
            self.stamps.resize(source.arrivals.end, stamp);
        }
    }

    #[inline]
    pub fn stamp(&self, arrival: IncomingId) -> Option<&LineageStamp> {
        self.stamps.get(arrival).map(Arc::as_ref)
    }

    pub fn identity(&self, arrival: IncomingId) -> Option<&Identity> {
        Some(&self.identities[self.parsed(arrival)?])
    }

    /// The id of the first row that has the document's content or key.
    pub fn row_id(&self, arrival: IncomingId) -> Option<ShortDigest> {
        match self.own_ids.binary_search_by_key(&arrival, |&(of, _)| of) {
            Ok(position) => Some(self.own_ids[position].1),
            Err(_) => self.identity(arrival).map(|identity| identity.id),
        }
    }

    /// The identity of a document, if that has the very id of its row and the hash of its text.
    pub fn exact_identity(&self, arrival: IncomingId) -> Option<&Identity> {
        let identity = self.identity(arrival)?;
        let is_exact =
            self.row_id(arrival) == Some(identity.id) && !self.completed.contains_key(&arrival);
        is_exact.then_some(identity)
    }

    pub fn recency(&self, arrival: IncomingId) -> Option<&Recency> {
        self.recencies.get(self.parsed(arrival)?)?.as_ref()
    }

    pub fn is_deletion(&self, arrival: IncomingId) -> bool {
        self.deletions.contains(arrival.index())
    }

    /// The ids of the keys that have an incomplete version.
    pub fn incomplete_keys(&self) -> HashSet<ShortDigest> {
        let incomplete = self.incomplete.iter();
        let identities = incomplete.filter_map(|&arrival| self.identity(arrival));
        identities.map(|identity| identity.id).collect()
    }

    /// Puts another version of its key in the place of an arrival.
    pub fn substitute(
        &mut self,
        arrival: IncomingId,
        text: Vec<u8>,
        identity: Identity,
        recency: Option<Recency>,
    ) {
        let position = self.parsed(arrival).unwrap_or(self.identities.len());
        if position == self.identities.len() {
            self.identities.push(identity);
            self.fingerprints.push(Fingerprint::default());
        }
        self.seen[arrival] = Seen::Parsed(position as u32);
        self.identities[position] = identity;
        self.fingerprints[position] = Fingerprint::default();
        self.recencies.resize(self.identities.len(), None);
        self.recencies[position] = recency;
        self.completed.insert(arrival, text);
    }

    fn parsed(&self, arrival: IncomingId) -> Option<usize> {
        match self.seen[arrival] {
            Seen::Parsed(position) => Some(position as usize),
            Seen::Known(_) | Seen::Bad => None,
        }
    }

    pub fn source_of(&self, arrival: IncomingId) -> SourceIndex {
        let is_before = |source: &IncomingSource| source.arrivals.end <= arrival.index();
        SourceIndex::new(self.sources.raw.partition_point(is_before))
    }

    /// The documents of all sources, without the bad ones.
    pub fn all_good(&self) -> impl Iterator<Item = (SourceIndex, IncomingId)> + Clone + '_ {
        let of_source = |source| self.good(source).map(move |arrival| (source, arrival));
        self.sources.indices().flat_map(of_source)
    }

    /// A source's documents, without the bad ones.
    pub fn good(&self, source: SourceIndex) -> impl Iterator<Item = IncomingId> + Clone + '_ {
        self.sources[source]
            .ids()
            .filter(|&arrival| self.seen[arrival] != Seen::Bad)
    }
}
