//! Counts equal documents in a source, where there is no ledger to tell which have been seen.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_128;

use crate::destructure::Rows;

#[derive(Default)]
pub struct Twins(HashMap<[u8; 16], u32>);

impl Twins {
    /// Gives a document the ids that its place among its equals calls for.
    pub fn number(&mut self, rows: &mut Rows, document: usize) {
        let id = rows.root_id(document);
        let repeat = *self.0.entry(xxh3_128(id).to_le_bytes()).and_modify(|count| *count += 1).or_default();
        if repeat > 0 && rows.document(document).digest.is_none() {
            rows.set_repeat(document, repeat.into());
        }
    }
}
