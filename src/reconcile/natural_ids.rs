//! Whether a source's natural ids tell its documents apart.

use foldhash::HashSet;
use hashbrown::HashTable;

use super::contents::Contents;
use super::incoming::SourceIndex;
use super::stored::{DocumentId, Holding};
use crate::rules::document::identity::NaturalHash;

pub struct NaturalIds {
    pub count: u64,
    /// How many are that of another, different document.
    pub namesakes: u64,
    /// The ids that come more than once, also where the documents are equal.
    repeated: HashSet<NaturalHash>,
}

impl NaturalIds {
    pub fn of(contents: &Contents, source: SourceIndex) -> Self {
        let stored = contents.stored;
        let incoming = contents.incoming;
        let natural = |arrival| contents.natural(source, arrival);
        let mut ids: Vec<NaturalHash> = incoming.good(source).filter_map(natural).collect();
        let repeated = repeated_among(&mut ids);
        let mut versions = HashSet::default();
        if !repeated.is_empty() {
            for arrival in incoming.good(source) {
                let Some(id) = natural(arrival).filter(|id| repeated.contains(id)) else {
                    continue;
                };
                // Known texts that were not fetched differ if their fingerprints do.
                let content = contents
                    .of_arrival(source, arrival)
                    .ok_or(stored.fingerprint(incoming, source, arrival));
                versions.insert((id, content));
            }
        }
        Self {
            count: ids.len() as u64,
            namesakes: (versions.len() - repeated.len()) as u64,
            repeated,
        }
    }

    pub fn is_repeated(&self, id: NaturalHash) -> bool {
        self.repeated.contains(&id)
    }
}

pub fn repeated_among(ids: &mut [NaturalHash]) -> HashSet<NaturalHash> {
    ids.sort_unstable();
    ids.windows(2)
        .filter(|pair| pair[0] == pair[1])
        .map(|pair| pair[0])
        .collect()
}

/// For each natural id that a source held, the document that an edit replaces. Of several versions, as after
/// `--append`, that is the one still in the source, or else the latest.
pub struct EditableDocuments<'a> {
    held: &'a [Holding],
    /// Positions in `held`, which take a fifth of the memory of a map.
    positions: HashTable<u32>,
    /// The ids of which the source held several documents at once.
    shared: HashSet<NaturalHash>,
}

impl<'a> EditableDocuments<'a> {
    pub fn of(held: &'a [Holding]) -> Self {
        let mut positions = HashTable::with_capacity(held.len());
        let mut shared = HashSet::default();
        let id_at = |position: &u32| held[*position as usize].natural;
        let hash_at = |position: &u32| id_at(position).map_or(0, |id| id.0.get() as u64);
        for is_current in [true, false] {
            for (position, holding) in held.iter().enumerate().rev() {
                let position = position as u32;
                if let Some(id) = holding.natural
                    && holding.is_current() == is_current
                {
                    let is_same = |other: &u32| id_at(other) == Some(id);
                    let entry = positions.entry(hash_at(&position), is_same, hash_at);
                    if *entry.or_insert(position).get() != position && is_current {
                        shared.insert(id);
                    }
                }
            }
        }
        Self {
            held,
            positions,
            shared,
        }
    }

    pub fn is_shared(&self, id: NaturalHash) -> bool {
        self.shared.contains(&id)
    }

    /// `None` if the id is shared.
    pub fn get(&self, id: NaturalHash) -> Option<DocumentId> {
        let is_it = |&position: &u32| self.held[position as usize].natural == Some(id);
        let &position = self.positions.find(id.0.get() as u64, is_it)?;
        (!self.is_shared(id)).then(|| self.held[position as usize].document)
    }
}
