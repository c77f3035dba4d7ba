//! Gives each distinct id among the stored and incoming documents a small number.

use fixedbitset::FixedBitSet;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use index_vec::define_index_type;

use super::incoming::{Incoming, IncomingId, Seen, SourceIndex};
use super::stored::{DocumentId, Stored};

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
            firsts.push(
                match table.entry(hash_at(position), is_same, |first| hash_at(first.index())) {
                    Entry::Vacant(vacant) => *vacant.insert(ContentId::new(position)).get(),
                    Entry::Occupied(first) => {
                        repeated.insert(first.get().index());
                        *first.get()
                    }
                },
            );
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
        self.stored
            .position(document)
            .map(|position| self.firsts[position])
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

    /// Whether it is stored, or arrives more than once.
    #[inline]
    pub fn is_contested(&self, content: ContentId) -> bool {
        content.index() < self.stored.documents.len() || self.repeated.contains(content.index())
    }
}
