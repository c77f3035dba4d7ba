//! A shared object is stored once, although a batch has its rows for every link to it.

use foldhash::HashSet;

use super::batch::{Batch, RowId};
use crate::schema::plan::TableId;

/// The shared rows that have come so far, by their digests. The shorter kind is padded.
#[derive(Default)]
pub struct SharedRows(HashSet<(TableId, [u8; 32])>);

impl SharedRows {
    /// Whether the row is a shared one that has come before. It counts as having come from now on.
    #[inline]
    pub fn is_repeated(&mut self, batch: &Batch, row: RowId) -> bool {
        if !batch.row_type(row).is_shared {
            return false;
        }
        let digest = batch.content_hash(row).bytes();
        let mut padded = [0; 32];
        padded[..digest.len()].copy_from_slice(digest);
        !self.0.insert((batch.table(row), padded))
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
