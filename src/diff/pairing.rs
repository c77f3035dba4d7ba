//! Which old and new documents are versions of each other, by their hashes.

use std::hash::Hash;

use foldhash::HashMap;

use crate::json::hash::ShortDigest;

/// Where the two sides come as an array, these are their positions.
pub const OLD: usize = 0;
pub const NEW: usize = 1;

/// The position of a document on each side that has it.
pub type DocumentPair = [Option<u32>; 2];

/// A document on one side.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub position: u32,
    pub content: ShortDigest,
    /// A hash of its key or its natural id.
    pub name: Option<ShortDigest>,
}

pub struct Pairing {
    pub unpaired: [Vec<Candidate>; 2],
    pairs: Vec<DocumentPair>,
}

impl Pairing {
    /// Drops the documents that both sides have, each as often as both have it.
    pub fn new([mut old, mut new]: [Vec<Candidate>; 2]) -> Self {
        let mut surplus: HashMap<ShortDigest, u32> = HashMap::default();
        surplus.reserve(old.len());
        for candidate in &old {
            *surplus.entry(candidate.content).or_default() += 1;
        }
        let mut take_one = |candidate: &Candidate| {
            let count = surplus.get_mut(&candidate.content);
            count.filter(|count| **count > 0).map(|count| *count -= 1)
        };
        new.retain(|candidate| take_one(candidate).is_none());
        old.retain(|candidate| take_one(candidate).is_some());
        Self {
            unpaired: [old, new],
            pairs: Vec::new(),
        }
    }

    /// Pairs the documents for which `mark_of` gives a value that no other on either side has.
    pub fn pair_by<M: Hash + Eq>(&mut self, mark_of: impl Fn(usize, &Candidate) -> Option<M>) {
        const NONE: u32 = u32::MAX;
        const SEVERAL: u32 = u32::MAX - 1;
        let mut bearers: HashMap<M, [u32; 2]> = HashMap::default();
        bearers.reserve(self.unpaired[OLD].len().max(self.unpaired[NEW].len()));
        for (side, candidates) in self.unpaired.iter().enumerate() {
            for candidate in candidates {
                if let Some(mark) = mark_of(side, candidate) {
                    let bearer = &mut bearers.entry(mark).or_insert([NONE; 2])[side];
                    *bearer = match *bearer {
                        NONE => candidate.position,
                        _ => SEVERAL,
                    };
                }
            }
        }
        bearers.retain(|_, positions| positions.iter().all(|&position| position < SEVERAL));
        for (side, candidates) in self.unpaired.iter_mut().enumerate() {
            let is_paired = |mark| bearers.contains_key(&mark);
            candidates.retain(|candidate| !mark_of(side, candidate).is_some_and(is_paired));
        }
        let pairs = bearers.into_values().map(|positions| positions.map(Some));
        self.pairs.extend(pairs);
    }

    /// Where each side is just one document, as a file of settings is, that needs no id.
    pub fn pair_only_documents(&mut self) {
        self.pair_by(|_, candidate| candidate.name.is_none().then_some(()));
    }

    /// Whether a removed document and an added one could be one that was edited, since neither has an id.
    pub fn may_hide_edits(&self) -> bool {
        let has_nameless = |side: &Vec<Candidate>| side.iter().any(|one| one.name.is_none());
        self.unpaired.iter().all(has_nameless)
    }

    /// In the order of the new side, and then the removed documents.
    pub fn finish(mut self) -> Vec<DocumentPair> {
        let [old, new] = self.unpaired;
        let added = new.into_iter().map(|new| [None, Some(new.position)]);
        let removed = old.into_iter().map(|old| [Some(old.position), None]);
        self.pairs.extend(added.chain(removed));
        let order = |&[old, new]: &DocumentPair| (new.is_none(), new, old);
        self.pairs.sort_unstable_by_key(order);
        self.pairs
    }
}
