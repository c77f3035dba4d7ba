//! Gives each distinct id among the stored and incoming documents a small number.

use fixedbitset::FixedBitSet;
use hashbrown::HashTable;
use index_vec::define_index_type;

use super::ambiguity::Ambiguity;
use super::incoming::{Incoming, IncomingId, Seen, SourceIndex};
use super::stored::{DocumentId, Stored, StoredDocument};
use crate::rules::document::Recency;
use crate::rules::document::identity::NaturalHash;
use crate::schema::survey::Identity;

define_index_type! {
    /// Equal for equal documents, or where there is a key for the versions of one.
    pub struct ContentId = u32;
}

pub struct Contents<'a> {
    pub stored: &'a Stored,
    pub incoming: &'a Incoming,
    /// For the stored documents and then the identities: the position of the first with the same id.
    firsts: Vec<ContentId>,
    repeated: FixedBitSet,
}

impl<'a> Contents<'a> {
    pub fn new(stored: &'a Stored, incoming: &'a Incoming) -> Self {
        let count = stored.documents.len() + incoming.identities.len();
        let id_at = |position: usize| match position.checked_sub(stored.documents.len()) {
            Some(position) => &incoming.identities[position].id,
            None => &stored.documents[position].identity.id,
        };
        // Ids are hashes already.
        let hash_at = |position: usize| u128::from_le_bytes(*id_at(position)) as u64;
        let mut table: HashTable<ContentId> = HashTable::with_capacity(count);
        let mut firsts = Vec::with_capacity(count);
        let mut repeated = FixedBitSet::with_capacity(count);
        for position in 0..count {
            let is_same = |first: &ContentId| id_at(first.index()) == id_at(position);
            let entry = table.entry(hash_at(position), is_same, |first| hash_at(first.index()));
            let first = *entry.or_insert(ContentId::new(position)).get();
            if first.index() != position {
                repeated.insert(first.index());
            }
            firsts.push(first);
        }
        Self {
            stored,
            incoming,
            firsts,
            repeated,
        }
    }

    /// One more than the highest number.
    pub fn limit(&self) -> usize {
        self.firsts.len()
    }

    /// Of the stored document at this position of `Stored::documents`.
    pub fn at(&self, position: usize) -> ContentId {
        self.firsts[position]
    }

    /// `None` if the document was not fetched.
    #[inline]
    pub fn of_document(&self, document: DocumentId) -> Option<ContentId> {
        Some(self.firsts[self.stored.position(document)?])
    }

    /// `None` for a bad document, and for the known text of one that was not fetched.
    #[inline]
    pub fn of_arrival(&self, source: SourceIndex, arrival: IncomingId) -> Option<ContentId> {
        match self.incoming.seen[arrival] {
            Seen::Parsed(position) => {
                Some(self.firsts[self.stored.documents.len() + position as usize])
            }
            Seen::Known(position) => {
                self.of_document(self.stored.sources[source].held[position as usize].document)
            }
            Seen::Bad => None,
        }
    }

    /// The content of an arrival, if that is stored or arrives more than once.
    #[inline]
    pub fn contested(&self, source: SourceIndex, arrival: IncomingId) -> Option<ContentId> {
        let content = self.of_arrival(source, arrival)?;
        let is_stored = content.index() < self.stored.documents.len();
        (is_stored || self.repeated.contains(content.index())).then_some(content)
    }

    #[inline]
    pub fn natural(&self, source: SourceIndex, arrival: IncomingId) -> Option<NaturalHash> {
        self.stored.natural(self.incoming, source, arrival)
    }

    #[inline]
    pub fn stored_version(&self, key: ContentId) -> Option<&'a StoredDocument> {
        self.stored.documents.get(key.index())
    }

    pub fn stored_recency(&self, key: ContentId) -> Option<&'a Recency> {
        self.stored.recencies.get(&self.stored_version(key)?.id)
    }

    /// Which version of its key an arrival is. A known text is the stored version.
    #[inline]
    pub fn version(&self, arrival: IncomingId, key: ContentId) -> Option<&'a Identity> {
        let known = self.stored_version(key).map(|document| &document.identity);
        self.incoming.identity(arrival).or(known)
    }

    /// The `newest` field of that version.
    pub fn recency(&self, arrival: IncomingId, key: ContentId) -> Option<&'a Recency> {
        match self.incoming.identity(arrival) {
            Some(_) => self.incoming.recency(arrival),
            None => self.stored_recency(key),
        }
    }

    /// Whether that version takes the place of one with an `earlier` field.
    pub fn supersedes(
        &self,
        arrival: IncomingId,
        key: ContentId,
        earlier: Option<&Recency>,
    ) -> Result<bool, Ambiguity> {
        Recency::supersedes(self.recency(arrival, key), earlier)
            .map_err(|error| Ambiguity::Unordered { arrival, error })
    }
}
