//! Finds documents by a hash of their id or natural id.

use rusqlite::params;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::base::error::Result;
use crate::base::value::Value;
use crate::json::hash::{ShortDigest, hex_digits};
use crate::reconcile::{DocumentId, SourceId};
use crate::rules::document::identity::NaturalHash;
use crate::store::catalog::{Entry, RootId};
use crate::store::sqlite::insert::Insert;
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

/// The documents that may be meant. The caller checks them against the ledger.
pub fn find(
    db: &Transaction,
    root: RootId,
    ids: &[ShortDigest],
    naturals: &[NaturalHash],
) -> Result<Vec<DocumentId>> {
    let mut hashes = Vec::from_iter(ids.iter().map(|id| id_hash(root, id)));
    hashes.extend(naturals.iter().map(|natural| natural.0.get()));
    hashes.sort_unstable();
    let [first, last] = root.documents();
    let sql =
        "SELECT document FROM main._denest_lookup WHERE hash = ? AND document BETWEEN ? AND ?";
    let mut documents = Vec::new();
    for hash in hashes {
        documents.extend(db.column::<DocumentId>(sql, params![hash, first, last])?);
    }
    Ok(documents)
}

pub fn clear(db: &Transaction, root: RootId) -> Result<()> {
    let sql = "DELETE FROM main._denest_lookup WHERE document BETWEEN ? AND ?";
    db.run(sql, root.documents())
}

/// Makes all that a source holds known by natural id.
pub fn add_natural_ids(db: &Transaction, source: SourceId) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO main._denest_lookup SELECT natural_hash, document FROM main._denest_holdings
               WHERE source = ? AND natural_hash IS NOT NULL ORDER BY 1";
    db.run(sql, [source])
}

/// Hashes are random, so changes are collected and then made in order.
#[derive(Default)]
pub struct LookupChanges {
    added: Vec<(i64, DocumentId)>,
    removed: Vec<(i64, DocumentId)>,
}

impl LookupChanges {
    #[inline]
    pub fn add(&mut self, hash: i64, document: DocumentId) {
        self.added.push((hash, document));
    }

    pub fn remove(&mut self, hash: i64, document: DocumentId) {
        self.removed.push((hash, document));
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

    /// The removals come first.
    pub fn write(mut self, db: &Transaction) -> Result<()> {
        self.removed.sort_unstable();
        for (hash, document) in self.removed {
            let sql = "DELETE FROM main._denest_lookup WHERE hash = ? AND document = ?";
            db.run(sql, params![hash, document])?;
        }
        self.added.sort_unstable();
        let sql = "INSERT OR IGNORE INTO main._denest_lookup ?ROWS";
        db.insert(Insert(sql, 2), &self.added, |binder, &(hash, document)| {
            binder.set_all(&[Value::Integer(hash), Value::Integer(document.0)]);
        })
    }
}
