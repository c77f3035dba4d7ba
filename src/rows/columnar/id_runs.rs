//! A column of ids. A parent's id stands in many rows in succession, and is kept once for them.

use crate::base::value::append;
use crate::rows::destructurer::{Batch, RowId};

/// At least one id. All are equally long, and none is NULL.
pub struct IdRuns {
    digits: Vec<u8>,
    /// How many rows have each id.
    counts: Vec<u32>,
}

impl IdRuns {
    /// The hashes of these rows.
    #[inline]
    pub fn of(batch: &Batch, rows: impl ExactSizeIterator<Item = RowId>) -> Self {
        // Whether a run ends cannot be foreseen, so this counts without a branch.
        let mut counts = vec![0; rows.len()];
        let mut distinct = vec![RowId::new(0); rows.len()];
        let mut runs = 0;
        let mut previous = None;
        for row in rows {
            runs += usize::from(previous.replace(row) != Some(row));
            distinct[runs - 1] = row;
            counts[runs - 1] += 1;
        }
        counts.truncate(runs);
        let width = batch.content_hash(distinct[0]).hex().len();
        let mut digits = Vec::with_capacity(runs * width);
        for &row in &distinct[..runs] {
            append(&mut digits, batch.content_hash(row).hex());
        }
        Self { digits, counts }
    }

    /// Each id, with how many rows have it.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], usize)> {
        let ids = self
            .digits
            .chunks_exact(self.digits.len() / self.counts.len());
        ids.zip(self.counts.iter().map(|&count| count as usize))
    }

    /// The memory that it takes.
    pub fn size(&self) -> usize {
        self.digits.len() + size_of_val(&self.counts[..])
    }

    #[cfg(test)]
    pub fn from_runs(runs: &[(String, u32)]) -> Self {
        Self {
            digits: runs.iter().flat_map(|(id, _)| id.bytes()).collect(),
            counts: runs.iter().map(|&(_, count)| count).collect(),
        }
    }
}
