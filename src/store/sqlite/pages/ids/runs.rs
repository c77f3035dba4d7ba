//! The temporary file. A run in it is a table of where each bucket starts, then entries dealt into those buckets.
//! The tables stay in the file, since a thousand indexes make many small runs.

use std::fs::File;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::super::positioned::{read_at, write_at};
use super::entry::{bits_from, deal, for_length};
use crate::base::error::{Error, Result};

const BUCKET_BITS: u32 = 9;
pub const BUCKETS: usize = 1 << BUCKET_BITS;
const TABLE_BYTES: usize = 4 * (BUCKETS + 1);

/// A run's offset in the file.
#[derive(Clone, Copy)]
pub struct Run(u64);

pub struct RunFile {
    file: File,
    length: AtomicU64,
}

impl RunFile {
    pub fn new() -> Result<Self> {
        Ok(Self {
            file: tempfile::tempfile().map_err(temporary_error)?,
            length: AtomicU64::new(0),
        })
    }

    pub fn reserve(&self, entry_bytes: usize) -> Run {
        Run(self
            .length
            .fetch_add((TABLE_BYTES + entry_bytes) as u64, Relaxed))
    }

    /// Deals by the bits from `first_bit` on.
    pub fn write(
        &self,
        run: Run,
        entries: &[u8],
        entry_length: usize,
        first_bit: usize,
        scratch: &mut Vec<u8>,
    ) -> Result<()> {
        scratch.resize(TABLE_BYTES + entries.len(), 0);
        for_length!(entry_length, lay_out(entries, first_bit, scratch));
        write_at(&self.file, scratch, run.0).map_err(temporary_error)
    }

    /// The bytes of each bucket, in all these runs together.
    pub fn bucket_sizes(&self, runs: &[Run]) -> Result<Vec<usize>> {
        let mut sizes = vec![0; BUCKETS];
        for &run in runs {
            let starts = self.table(run, 0..BUCKETS)?;
            for (size, bucket) in sizes.iter_mut().zip(starts.windows(2)) {
                *size += bucket[1] - bucket[0];
            }
        }
        Ok(sizes)
    }

    /// Appends the entries of some buckets to `out`.
    pub fn read(&self, run: Run, buckets: Range<usize>, out: &mut Vec<u8>) -> Result<()> {
        let starts = self.table(run, buckets)?;
        let filled = out.len();
        out.resize(filled + starts[starts.len() - 1] - starts[0], 0);
        let offset = run.0 + (TABLE_BYTES + starts[0]) as u64;
        read_at(&self.file, &mut out[filled..], offset).map_err(temporary_error)
    }

    /// Where each of these buckets starts, and where the last ends.
    fn table(&self, run: Run, buckets: Range<usize>) -> Result<Vec<usize>> {
        let mut table = vec![[0; 4]; buckets.len() + 1];
        let offset = run.0 + 4 * buckets.start as u64;
        read_at(&self.file, table.as_flattened_mut(), offset).map_err(temporary_error)?;
        Ok(table
            .into_iter()
            .map(|start| u32::from_ne_bytes(start) as usize)
            .collect())
    }
}

fn lay_out<const N: usize>(entries: &[u8], first_bit: usize, run: &mut [u8]) {
    let (table, dealt) = run.split_at_mut(TABLE_BYTES);
    let bucket_of = |entry: &[u8; N]| (bits_from(entry, first_bit) >> (64 - BUCKET_BITS)) as usize;
    let starts = deal(
        entries.as_chunks().0,
        BUCKETS,
        bucket_of,
        dealt.as_chunks_mut().0,
    );
    for (bytes, start) in table.as_chunks_mut().0.iter_mut().zip(starts) {
        *bytes = (start * N as u32).to_ne_bytes();
    }
}

fn temporary_error(error: std::io::Error) -> Error {
    Error::from(error)
        .about("cannot use a temporary file")
        .hint("the temporary folder (TMPDIR) needs room")
}
