//! Recognises an unchanged document by its raw text, before it is parsed.

use hashbrown::HashTable;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use crate::destructure::digest;
use crate::rules::HashKind;
use crate::store::{Fingerprint, Held};

/// The documents that a source held when the load began.
pub struct Known {
    pub held: Vec<Held>,
    by_fingerprint: HashTable<u32>,
    hash: HashKind,
    seed_hash: u64,
}

fn bucket(fingerprint: &Fingerprint) -> u64 {
    u128::from_le_bytes(*fingerprint) as u64
}

impl Known {
    pub fn new(held: Vec<Held>, hash: HashKind, seed: Option<&str>) -> Self {
        let mut by_fingerprint = HashTable::with_capacity(held.len());
        let bucket_at = |&position: &u32| held[position as usize].fingerprint().map_or(0, bucket);
        for position in (0..held.len() as u32).filter(|&position| held[position as usize].fingerprint().is_some()) {
            by_fingerprint.insert_unique(bucket_at(&position), position, bucket_at);
        }
        Self { held, by_fingerprint, hash, seed_hash: seed.map_or(0, |seed| xxh3_64(seed.as_bytes())) }
    }

    pub(super) fn fingerprint(&self, text: &[u8]) -> Fingerprint {
        match self.hash {
            HashKind::Md5 => xxh3_128_with_seed(text, self.seed_hash).to_le_bytes(),
            // Whoever chose SHA-256 fears crafted collisions, and XXH3 does not resist them.
            HashKind::Sha256 => {
                *digest(self.hash, &[&self.seed_hash.to_le_bytes(), text]).bytes().first_chunk().unwrap_or(&[0; 16])
            }
        }
    }

    /// The position in `held` of the document with this text. `likely` is tried first, because
    /// most files keep their order, and a look at the next one spares two cache misses.
    pub(super) fn find(&self, fingerprint: &Fingerprint, likely: usize) -> Option<usize> {
        let is_it = |position: usize| self.held.get(position).and_then(Held::fingerprint) == Some(fingerprint);
        if is_it(likely) {
            return Some(likely);
        }
        self.by_fingerprint
            .find(bucket(fingerprint), |&position| is_it(position as usize))
            .map(|&position| position as usize)
    }
}
