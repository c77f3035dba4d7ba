//! A shared object is stored once, although a batch has its rows for every link to it.

use foldhash::HashSet;

use super::batch::{Batch, RowId};
use crate::schema::plan::TableId;

/// What a shared row is recognised by.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SharedKey {
    pub table: TableId,
    /// The shorter kind is padded.
    pub digest: [u8; 32],
}

impl SharedKey {
    #[inline]
    pub fn of(batch: &Batch, row: RowId) -> Self {
        let bytes = batch.content_hash(row).bytes();
        let mut digest = [0; 32];
        digest[..bytes.len()].copy_from_slice(bytes);
        let table = batch.table(row);
        Self { table, digest }
    }
}

/// The shared rows that have come so far.
#[derive(Default)]
pub struct SharedRows(HashSet<SharedKey>);

impl SharedRows {
    /// Whether the row is a shared one that has come before. It counts as having come from now on.
    #[inline]
    pub fn is_repeated(&mut self, batch: &Batch, row: RowId) -> bool {
        batch.row_type(row).is_shared && !self.0.insert(SharedKey::of(batch, row))
    }

    /// The batch's rows in order, without the repeated shared ones and all that is below those.
    #[inline]
    pub fn rows_to_write(&mut self, batch: &Batch) -> impl Iterator<Item = RowId> {
        let mut next_wanted = RowId::new(0);
        batch.new_rows().filter(move |&row| {
            if row >= next_wanted && self.is_repeated(batch, row) {
                next_wanted = batch.end(row);
            }
            row >= next_wanted
        })
    }
}
