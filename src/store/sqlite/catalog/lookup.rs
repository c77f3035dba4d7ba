//! Finds documents by a hash of their id or natural id.

use rusqlite::params;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::bucket::{self, ListedKey};
use crate::base::error::Result;
use crate::json::hash::{ShortDigest, hex_digits};
use crate::reconcile::{DocumentId, SourceId};
use crate::rules::document::identity::NaturalHash;
use crate::store::catalog::{Entry, RootId};
use crate::store::sql::holdings;
use crate::store::sqlite::sql::blob_in;
use crate::store::sqlite::transaction::Transaction;

pub fn hash_digits(root: RootId, digits: &[u8]) -> i64 {
    xxh3_64_with_seed(digits, root.0 as u64) as i64
}

#[inline]
pub fn id_hash(root: RootId, id: &ShortDigest) -> i64 {
    let words = id.as_chunks().0;
    let digits = [0, 1, 2, 3].map(|word| hex_digits(u32::from_be_bytes(words[word])));
    hash_digits(root, digits.as_flattened())
}

/// The hash of the id that a document has in the ledger.
pub fn entry_hash(entry: &Entry) -> i64 {
    id_hash(RootId::of(entry.document), &entry.identity().id)
}

#[inline]
pub fn listing(hash: i64, document: DocumentId) -> ListedKey {
    [bucket::key(RootId::of(document), hash), document.0]
}

/// A row of `_denest_lookup_buckets`.
struct LookupBucket {
    last_key: i64,
    listings: Vec<ListedKey>,
}

impl LookupBucket {
    /// The one in which a key belongs. After the last there is an empty one.
    fn read(db: &Transaction, key: i64) -> Result<Self> {
        let root = bucket::root_of(key);
        let [_, last_key] = bucket::keys_of(root);
        let sql = "SELECT last_key, listings FROM main._denest_lookup_buckets
                   WHERE last_key BETWEEN ? AND ? ORDER BY last_key LIMIT 1";
        let mut found = db.all(sql, [key, last_key], |row| {
            Ok(Self {
                last_key: row.get(0)?,
                listings: bucket::decode(root, blob_in(row, 1)?)?,
            })
        })?;
        let listings = Vec::new();
        Ok(found.pop().unwrap_or(Self { last_key, listings }))
    }

    /// One that has grown large becomes several.
    fn write(&self, db: &Transaction) -> Result<()> {
        if self.listings.is_empty() {
            let sql = "DELETE FROM main._denest_lookup_buckets WHERE last_key = ?";
            return db.run(sql, [self.last_key]);
        }
        let root = bucket::root_of(self.last_key);
        let mut rest = &self.listings[..];
        while !rest.is_empty() {
            let first;
            (first, rest) = rest.split_at(bucket::first_size(rest));
            let last_key = match rest {
                [] => self.last_key,
                _ => first[first.len() - 1][0],
            };
            let sql = "INSERT INTO main._denest_lookup_buckets VALUES (?, ?)
                       ON CONFLICT DO UPDATE SET listings = excluded.listings";
            db.run(sql, params![last_key, bucket::encode(root, first)?])?;
        }
        Ok(())
    }
}

/// Visits each bucket that some sorted listings belong in, with those listings.
fn each_bucket(
    db: &Transaction,
    mut listings: &[ListedKey],
    mut visit: impl FnMut(LookupBucket, &[ListedKey]) -> Result<()>,
) -> Result<()> {
    /// A first load has one bucket for all, and should not copy them all into it.
    const AT_ONCE: usize = 1 << 16;

    while let Some(&[key, _]) = listings.first() {
        db.monitor.check()?;
        let bucket = LookupBucket::read(db, key)?;
        let [far_key, _] = listings[AT_ONCE.min(listings.len() - 1)];
        let last_key = bucket.last_key.min(far_key);
        let own;
        (own, listings) = listings.split_at(listings.partition_point(|&[key, _]| key <= last_key));
        visit(bucket, own)?;
    }
    Ok(())
}

/// The documents that may be meant. The caller checks them against the ledger.
pub fn find(
    db: &Transaction,
    root: RootId,
    ids: &[ShortDigest],
    naturals: &[NaturalHash],
) -> Result<Vec<DocumentId>> {
    let of_ids = ids.iter().map(|id| id_hash(root, id));
    let hashes = of_ids.chain(naturals.iter().map(|natural| natural.0.get()));
    let mut wanted = Vec::from_iter(hashes.map(|hash| [bucket::key(root, hash), 0]));
    wanted.sort_unstable();
    let mut documents = Vec::new();
    each_bucket(db, &wanted, |bucket, wanted| {
        for [key, document] in bucket.listings {
            if wanted.binary_search(&[key, 0]).is_ok() {
                documents.push(DocumentId(document));
            }
        }
        Ok(())
    })?;
    Ok(documents)
}

/// `listings` are sorted. Those that are there already are passed over.
pub fn add(db: &Transaction, listings: &[ListedKey]) -> Result<()> {
    each_bucket(db, listings, |mut bucket, new| {
        let size = bucket.listings.len();
        bucket.listings.extend_from_slice(new);
        bucket.listings.sort();
        bucket.listings.dedup();
        if bucket.listings.len() == size {
            return Ok(());
        }
        bucket.write(db)
    })
}

pub fn clear(db: &Transaction, root: RootId) -> Result<()> {
    let sql = "DELETE FROM main._denest_lookup_buckets WHERE last_key BETWEEN ? AND ?";
    db.run(sql, bucket::keys_of(root))
}

/// Hashes are random, so changes are collected and then made in order.
#[derive(Default)]
pub struct LookupChanges {
    added: Vec<ListedKey>,
    removed: Vec<ListedKey>,
}

impl LookupChanges {
    #[inline]
    pub fn add(&mut self, hash: i64, document: DocumentId) {
        self.added.push(listing(hash, document));
    }

    pub fn remove(&mut self, hash: i64, document: DocumentId) {
        self.removed.push(listing(hash, document));
    }

    /// Makes all that a source holds known by natural id.
    pub fn add_natural_ids(&mut self, db: &Transaction, source: SourceId) -> Result<()> {
        for holding in holdings::of_source(db, source)? {
            if let Some(natural) = holding.natural {
                self.add(natural.0.get(), holding.document);
            }
        }
        Ok(())
    }

    /// The document is no longer to be found by the id that it has in the ledger.
    pub fn remove_id(&mut self, entry: &Entry) {
        self.remove(entry_hash(entry), entry.document);
    }

    /// The document is no longer to be found by its id or its natural id.
    pub fn remove_entry(&mut self, entry: &Entry) {
        self.remove_id(entry);
        if let Some(natural) = entry.natural_hash() {
            self.remove(natural.0.get(), entry.document);
        }
    }

    pub fn count(&self) -> usize {
        self.added.len() + self.removed.len()
    }

    /// The removals come first.
    pub fn write(mut self, db: &Transaction) -> Result<()> {
        self.removed.sort_unstable();
        each_bucket(db, &self.removed, |mut bucket, removed| {
            let stays = |listing: &ListedKey| removed.binary_search(listing).is_err();
            bucket.listings.retain(stays);
            bucket.write(db)
        })?;
        self.added.sort_unstable();
        add(db, &self.added)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::num::NonZeroI64;

    use rusqlite::Connection;

    use super::*;
    use crate::base::monitor::Monitor;
    use crate::store::sqlite::begin_writing;

    #[test]
    fn buckets_that_split_and_empty_find_what_a_set_would() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let connection = Connection::open_in_memory().unwrap();
        let db = begin_writing(&connection, &Monitor::default(), 1).unwrap();
        let mut hashes = vec![1, -1, i64::MIN, i64::MAX];
        hashes.extend((0..300).map(|_| rng.i64(..)));
        let mut model = BTreeSet::new();
        for round in 0..30 {
            let mut changes = LookupChanges::default();
            let percent = [1, 10, 60, 100][round % 4];
            for (hash, document) in model.clone() {
                if rng.u8(..100) < percent {
                    changes.remove(hash, document);
                    model.remove(&(hash, document));
                }
            }
            for _ in 0..rng.usize(..1500) {
                // The first few hashes have more documents than a bucket usually does.
                let range = if rng.bool() { 2 } else { hashes.len() };
                let hash = hashes[rng.usize(..range)];
                let document = DocumentId(RootId(rng.i64(1..3)).documents()[0].0 + rng.i64(1..900));
                changes.add(hash, document);
                model.insert((hash, document));
            }
            changes.write(&db).unwrap();
            for root in [RootId(1), RootId(2)] {
                let wanted = BTreeSet::from_iter(hashes.iter().copied().filter(|_| rng.bool()));
                let naturals = wanted.iter().copied().filter_map(NonZeroI64::new);
                let naturals = Vec::from_iter(naturals.map(NaturalHash));
                let mut found = find(&db, root, &[], &naturals).unwrap();
                let listed = model.iter().filter(|(hash, _)| wanted.contains(hash));
                let mut expected = Vec::from_iter(listed.map(|&(_, document)| document));
                expected.retain(|&document| RootId::of(document) == root);
                found.sort();
                expected.sort();
                assert_eq!(found, expected, "round {round}");
            }
        }
    }
}
