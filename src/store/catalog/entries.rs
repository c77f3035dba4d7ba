//! The ledger's entries for the documents of a batch.

use super::ledger::Entry;
use crate::json::hash::{Digest, HashKind};
use crate::reconcile::Origin;
use crate::rows::destructurer::{Batch, Document};
use crate::rules::document::identity::first_copy_id;

/// A row of the ledger as it is written.
pub struct NewEntry<'a> {
    pub origin: Origin,
    /// The document's hash in hex, and as bytes.
    pub id: &'a [u8],
    pub packed_id: &'a [u8],
    /// Under `--ids integer`. It is 0 until the row has its number.
    pub root_row: Option<i64>,
    pub digest: Option<Digest>,
    pub natural_id: Option<&'a [u8]>,
    pub seed: Option<&'a str>,
    pub row_count: u64,
}

/// What the ledger is to say of a document in a batch.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub origin: Origin,
    /// It takes the place of the document's stored rows.
    pub is_update: bool,
    pub seed: Option<&'a str>,
}

impl<'a> Version<'a> {
    #[inline]
    pub fn entry(&self, batch: &'a Batch, document: &Document, hash: HashKind) -> NewEntry<'a> {
        let mut digest = document.digest;
        if self.origin.repeat > 0 {
            let text = batch.canonical_text(document);
            digest = Some(first_copy_id(hash, text, self.seed));
        }
        NewEntry {
            origin: self.origin,
            id: batch.content_hash(document.root).hex(),
            packed_id: batch.content_hash(document.root).bytes(),
            root_row: batch.is_numbered.then_some(0),
            digest,
            natural_id: batch.natural_id(document),
            seed: self.seed,
            row_count: document.own_rows,
        }
    }
}

impl NewEntry<'_> {
    /// Whether it is of the version that is stored, whose rows are to be mended. It then keeps that version's load.
    pub fn mends(&mut self, old: &Entry, document: &Document) -> bool {
        let is_keyed = document.digest.is_some();
        let is_same =
            old.id.as_bytes() == self.id && (!is_keyed || old.digest.as_deref() == self.digest());
        if is_same {
            self.origin.changed_load = old.changed_load;
        }
        is_same
    }

    #[inline]
    pub fn digest(&self) -> Option<&[u8]> {
        self.digest.as_ref().map(Digest::bytes)
    }
}
