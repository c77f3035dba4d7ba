//! Finds documents by a hash of their id or natural id.
//!
//! A load's own entries stay in memory, and go into the table at its end, sorted.

use hashbrown::HashTable;
use rusqlite::params;
use rusqlite::types::ValueRef;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::ledger::document_range;
use super::{DocumentNumber, Store};
use crate::error::Result;

pub(super) fn id_hash(root: i64, id: &[u8]) -> i64 {
    xxh3_64_with_seed(id, root as u64) as i64
}

/// Never 0. Under different seeds, one natural id belongs to different documents.
pub fn natural_hash(natural_id: &[u8], seed: Option<&str>) -> i64 {
    xxh3_64_with_seed(natural_id, seed.map_or(0, |seed| xxh3_64(seed.as_bytes()))).max(1) as i64
}

pub(super) struct Lookup {
    root: i64,
    /// Whether the table can hold anything for this root.
    is_stored: bool,
    recent: Vec<(i64, DocumentNumber)>,
    /// Positions in `recent`, up to `indexed`. Entries that nobody asks for are never indexed.
    index: HashTable<u32>,
    indexed: usize,
    searches: u64,
    /// A bit for each stretch of hashes, set if the table has one in it. Empty until it pays.
    sieve: Vec<u64>,
}

impl Lookup {
    pub fn new(root: i64, is_stored: bool) -> Self {
        Self {
            root,
            is_stored,
            recent: Vec::new(),
            index: HashTable::new(),
            indexed: 0,
            searches: 0,
            sieve: Vec::new(),
        }
    }

    pub fn add(&mut self, hash: i64, document: DocumentNumber) {
        self.recent.push((hash, document));
    }

    pub fn add_all(&mut self, entries: Vec<(i64, DocumentNumber)>) {
        if self.recent.is_empty() {
            self.recent = entries;
        } else {
            self.recent.extend(entries);
        }
    }

    /// The documents that may be meant. The caller checks them against the ledger.
    pub fn candidates(&mut self, store: &Store, hash: i64) -> Result<Vec<DocumentNumber>> {
        let recent = &self.recent;
        let hash_at = |&position: &u32| recent[position as usize].0 as u64;
        for position in std::mem::replace(&mut self.indexed, recent.len()) as u32..recent.len() as u32 {
            self.index.insert_unique(hash_at(&position), position, hash_at);
        }
        let mut found = Vec::new();
        if self.may_be_stored(store, hash)? {
            let [first, last] = document_range(self.root);
            found = store.column(
                "SELECT document FROM main._denest_lookup WHERE hash = ? AND document BETWEEN ? AND ?",
                [hash, first, last],
            )?;
        }
        let entries = self.index.iter_hash(hash as u64).map(|&position| self.recent[position as usize]);
        found.extend(entries.filter(|entry| entry.0 == hash).map(|entry| entry.1));
        Ok(found)
    }

    /// Once a load has searched the table often, one pass over it answers most searches for new documents.
    fn may_be_stored(&mut self, store: &Store, hash: i64) -> Result<bool> {
        if !self.is_stored {
            return Ok(false);
        }
        let bit = |hash: i64, sieve: &[u64]| ((hash as u64 >> 6) as usize % sieve.len(), 1 << (hash & 63));
        self.searches += 1;
        if self.searches.is_power_of_two() && self.searches >= 1024 && self.sieve.is_empty() {
            let [first, last] = document_range(self.root);
            let documents = store.one::<i64>(
                "SELECT coalesce(max(document), ?1) - ?1 FROM main._denest_ledger WHERE document BETWEEN ?1 AND ?2",
                [first, last],
            )? as u64;
            if self.searches >= documents / 20 {
                self.sieve = vec![0; documents as usize / 2 + 1];
                store.all(
                    "SELECT hash FROM main._denest_lookup WHERE document BETWEEN ? AND ?",
                    [first, last],
                    |row| {
                        let (word, mask) = bit(row.get(0)?, &self.sieve);
                        self.sieve[word] |= mask;
                        Ok(())
                    },
                )?;
            }
        }
        Ok(self.sieve.is_empty() || {
            let (word, mask) = bit(hash, &self.sieve);
            self.sieve[word] & mask != 0
        })
    }

    pub fn remove(&self, store: &Store, hash: i64, document: DocumentNumber) -> Result<()> {
        store.run("DELETE FROM main._denest_lookup WHERE hash = ? AND document = ?", params![hash, document]).map(drop)
    }

    fn take_sorted(&mut self) -> Vec<(i64, DocumentNumber)> {
        let mut recent = std::mem::replace(self, Self::new(self.root, true)).recent;
        recent.sort_unstable();
        recent
    }

    /// Writes the entries of both, as one sorted run.
    pub fn write_with(&mut self, other: &mut Lookup, store: &Store) -> Result<()> {
        let (ours, theirs) = (self.take_sorted(), other.take_sorted());
        let (mut ours, mut theirs) = (ours.as_slice(), theirs.as_slice());
        store.insert_all("INSERT OR IGNORE INTO main._denest_lookup", 2, ours.len() + theirs.len(), |binder, _| {
            let lower = if theirs.is_empty() || ours.first().is_some_and(|first| *first < theirs[0]) {
                &mut ours
            } else {
                &mut theirs
            };
            binder.push_all(
                lower
                    .split_off_first()
                    .into_iter()
                    .flat_map(|&(hash, document)| [hash, document])
                    .map(ValueRef::Integer),
            )
        })
    }
}
