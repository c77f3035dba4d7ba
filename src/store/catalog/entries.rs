//! The ledger's entries for the documents of a batch.

use crate::json::hash::{Digest, HashKind};
use crate::reconcile::{DocumentId, SourceId};
use crate::rows::destructurer::{Batch, Document};
use crate::rules::document::identity::first_copy_id;

/// A row of the ledger as it is written.
pub struct NewEntry<'a> {
    pub document: DocumentId,
    pub id: &'a [u8],
    pub digest: Option<&'a [u8]>,
    pub natural_id: Option<&'a [u8]>,
    pub seed: Option<&'a str>,
    pub repeat: u32,
    pub row_count: u64,
    pub source: SourceId,
    pub line: u64,
    pub load: i64,
}

/// What the ledger is to say of a document in a batch.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub document: DocumentId,
    /// It takes the place of the document's stored rows.
    pub is_update: bool,
    pub repeat: u32,
    pub source: SourceId,
    pub seed: Option<&'a str>,
    pub line: u64,
    pub load: i64,
}

/// For each document, what the ledger's column `digest` has.
pub fn digests(batch: &Batch, versions: &[Version], hash: HashKind) -> Vec<Option<Digest>> {
    let digest = |(document, version): (&Document, &Version)| match version.repeat {
        0 => document.digest,
        _ => Some(first_copy_id(
            hash,
            batch.canonical_text(document),
            version.seed,
        )),
    };
    batch.documents.iter().zip(versions).map(digest).collect()
}

pub fn new_entry<'b>(
    batch: &'b Batch,
    document: &Document,
    version: &Version<'b>,
    digest: Option<&'b Digest>,
) -> NewEntry<'b> {
    let Version {
        repeat,
        source,
        seed,
        line,
        load,
        ..
    } = *version;
    NewEntry {
        document: version.document,
        id: batch.content_hash(document.root).hex(),
        digest: digest.map(Digest::bytes),
        natural_id: batch.natural_id(document),
        seed,
        repeat,
        row_count: document.own_rows,
        source,
        line,
        load,
    }
}
