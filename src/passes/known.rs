//! Recognises an unchanged document by its raw text, before it is parsed.

use std::sync::OnceLock;

use hashbrown::HashTable;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use crate::base::error::Result;
use crate::json::hash::{HashKind, digest};
use crate::reconcile::{Fingerprint, Holding};
use crate::rules::Rules;
use crate::rules::document::MaskKey;

/// The documents that a source held when the load began.
pub struct KnownTexts {
    pub held: Vec<Holding>,
    /// Whether the source's fields are to be compared with those of stored documents.
    pub is_compared: bool,
    /// Otherwise its documents get none.
    pub wants_fingerprints: bool,
    /// Positions in `held`. A file that has kept its order never needs it.
    by_fingerprint: OnceLock<HashTable<u32>>,
    hash: HashKind,
    seed_hash: u64,
    mask_key: Option<MaskKey>,
}

impl KnownTexts {
    pub fn new(held: Vec<Holding>, rules: &Rules, seed: Option<&str>) -> Result<Self> {
        let seed_hash = seed.map_or(0, |seed| xxh3_64(seed.as_bytes()));
        Ok(Self {
            is_compared: !held.is_empty(),
            wants_fingerprints: true,
            held,
            by_fingerprint: OnceLock::new(),
            hash: rules.hash.unwrap_or_default(),
            seed_hash,
            mask_key: MaskKey::of(rules)?,
        })
    }

    pub(super) fn fingerprint(&self, text: &[u8]) -> Fingerprint {
        let plain = match self.hash {
            HashKind::Md5 => xxh3_128_with_seed(text, self.seed_hash).to_le_bytes(),
            // Whoever chose SHA-256 fears crafted collisions, and XXH3 does not resist them.
            HashKind::Sha256 => digest(self.hash, &[&self.seed_hash.to_le_bytes(), text]).short(),
        };
        Fingerprint(
            self.mask_key
                .as_ref()
                .map_or(plain, |key| key.conceal(&plain)),
        )
    }

    /// The holding of a document with this very text.
    pub fn holding_of(&self, text: &[u8]) -> Option<&Holding> {
        Some(&self.held[self.find(self.fingerprint(text), 0)?])
    }

    /// The position in `held` of a document with this text. `likely` is tried first, because most files keep
    /// their order, and so that each of several equal lines finds its own document.
    pub(super) fn find(&self, fingerprint: Fingerprint, likely: usize) -> Option<usize> {
        fingerprint.bytes()?;
        if self
            .held
            .get(likely)
            .is_some_and(|holding| holding.fingerprint == fingerprint && holding.is_current())
        {
            return Some(likely);
        }
        let is_it = |&position: &u32| self.held[position as usize].fingerprint == fingerprint;
        let found = self
            .by_fingerprint
            .get_or_init(|| self.index())
            .find(fingerprint.number() as u64, is_it);
        found.map(|&position| position as usize)
    }

    fn index(&self) -> HashTable<u32> {
        let mut table = HashTable::with_capacity(self.held.len());
        let fingerprint = |&position: &u32| self.held[position as usize].fingerprint;
        let hash = |position: &u32| fingerprint(position).number() as u64;
        for is_current in [true, false] {
            for (holding, position) in self.held.iter().zip(0u32..) {
                if holding.is_current() == is_current && holding.fingerprint.bytes().is_some() {
                    table
                        .entry(
                            hash(&position),
                            |other| fingerprint(other) == holding.fingerprint,
                            hash,
                        )
                        .or_insert(position);
                }
            }
        }
        table
    }
}
