//! What a file of the ledger or of the holdings has, so that a look-up opens only the files that can answer it.
//!
//! A file of the ledger also has a Bloom filter of its documents' ids, between its last row group and its footer.
//! Parquet's own filters would not do: they are of one column's text, and finding them takes the footer.

use std::ops::Range;

use arrow_array::RecordBatch;
use serde::{Deserialize, Serialize};

use super::storage::Storage;
use crate::base::error::Result;
use crate::json::hash::{ShortDigest, from_hex};
use crate::rows::columnar::Cells;
use crate::rules::document::identity::NaturalHash;
use crate::store::catalog::short;

/// Each hash sets one bit in each of the eight words of one block.
const BLOCK_BYTES: usize = 64;
/// About one look-up in ten thousand then opens a file in vain.
const HASHES_A_BLOCK: usize = 21;
/// For more hashes than this, a filter is read whole.
const MOST_SEEKS: usize = 16;

/// The columns of the ledger that `lookup_hashes` takes.
pub const LOOKUP_COLUMNS: [&str; 5] = ["__id__", "digest", "natural_id", "seed", "repeat"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListContents {
    /// The lowest and the highest of the documents' numbers, and of their sources.
    pub numbers: [i64; 2],
    pub sources: [i64; 2],
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filter: Option<Range<u64>>,
}

/// The contents of some rows, before they are in a file.
pub struct RowSummary {
    pub contents: ListContents,
    hashes: Vec<u64>,
}

pub fn id_hash(id: &ShortDigest) -> u64 {
    u128::from_le_bytes(*id) as u64
}

pub fn natural_hash(natural: NaturalHash) -> u64 {
    natural.0.get() as u64
}

/// The hashes of the id and the natural id in a row's `Entry::identity`.
pub fn lookup_hashes(columns: &[Cells; 5], row: usize) -> impl Iterator<Item = u64> + use<> {
    let [ids, digests, natural_ids, seeds, repeats] = columns;
    let id = match digests.get(row).bytes() {
        Some(first_copy) if repeats.integer(row) > 0 => short(first_copy),
        _ => (ids.bytes(row).get(..32).and_then(from_hex)).unwrap_or_default(),
    };
    let natural = natural_ids.get(row).bytes().map(|natural_id| {
        let seed = seeds.get(row).bytes();
        NaturalHash::of(natural_id, seed.and_then(|seed| str::from_utf8(seed).ok()))
    });
    [id_hash(&id)].into_iter().chain(natural.map(natural_hash))
}

fn widen(bounds: &mut [i64; 2], [lowest, highest]: [i64; 2]) {
    *bounds = [bounds[0].min(lowest), bounds[1].max(highest)];
}

fn block_of(hash: u64, filter_bytes: usize) -> Range<usize> {
    let blocks = (filter_bytes / BLOCK_BYTES) as u64;
    let start = (((hash >> 32) * blocks) >> 32) as usize * BLOCK_BYTES;
    start..start + BLOCK_BYTES
}

/// A hash's bits in its block, each as a byte's position and a mask.
fn bits_of(hash: u64) -> [(usize, u8); 8] {
    let mixed = hash.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    std::array::from_fn(|word| {
        let bit = (mixed >> (16 + 6 * word)) as usize % 64;
        (8 * word + bit / 8, 1 << (bit % 8))
    })
}

fn has_bits(block: &[u8], hash: u64) -> bool {
    bits_of(hash)
        .iter()
        .all(|&(at, mask)| block[at] & mask != 0)
}

impl RowSummary {
    /// `None` for the rows of a list that is not looked up.
    pub fn of(batches: &[RecordBatch]) -> Result<Option<Self>> {
        let mut contents = ListContents {
            numbers: [i64::MAX, i64::MIN],
            sources: [i64::MAX, i64::MIN],
            filter: None,
        };
        let mut hashes = Vec::new();
        for batch in batches {
            if batch.column_by_name("source").is_none() {
                return Ok(None);
            }
            let [numbers, sources] = Cells::of_each(batch, ["number", "source"])?;
            for row in 0..batch.num_rows() {
                widen(&mut contents.numbers, [numbers.integer(row); 2]);
                widen(&mut contents.sources, [sources.integer(row); 2]);
            }
            if batch.column_by_name("__id__").is_some() {
                let columns = Cells::of_each(batch, LOOKUP_COLUMNS)?;
                hashes.extend((0..batch.num_rows()).flat_map(|row| lookup_hashes(&columns, row)));
            }
        }
        Ok(Some(Self { contents, hashes }))
    }

    pub fn add(&mut self, more: Self) {
        widen(&mut self.contents.numbers, more.contents.numbers);
        widen(&mut self.contents.sources, more.contents.sources);
        self.hashes.extend(more.hashes);
    }

    /// Empty if the rows have no ids.
    pub fn filter(&self) -> Vec<u8> {
        let bytes = self.hashes.len().div_ceil(HASHES_A_BLOCK) * BLOCK_BYTES;
        let mut filter = vec![0; bytes];
        for &hash in &self.hashes {
            let block = &mut filter[block_of(hash, bytes)];
            for (at, mask) in bits_of(hash) {
                block[at] |= mask;
            }
        }
        filter
    }
}

impl ListContents {
    /// `numbers` are sorted.
    pub fn may_have_number(&self, numbers: &[i64]) -> bool {
        let next = numbers.get(numbers.partition_point(|&number| number < self.numbers[0]));
        next.is_some_and(|&number| number <= self.numbers[1])
    }

    pub fn may_have_hash(&self, storage: &dyn Storage, path: &str, hashes: &[u64]) -> Result<bool> {
        let Some(filter) = &self.filter else {
            return Ok(true);
        };
        let bytes = (filter.end - filter.start) as usize;
        let mut blocks = hashes.iter().map(|&hash| (block_of(hash, bytes), hash));
        if hashes.len() > MOST_SEEKS {
            let whole = storage.read_ranges(path, std::slice::from_ref(filter))?;
            return Ok(blocks.any(|(block, hash)| has_bits(&whole[0][block], hash)));
        }
        let in_file = |at: usize| filter.start + at as u64;
        let ranges = blocks.map(|(block, _)| in_file(block.start)..in_file(block.end));
        let read = storage.read_ranges(path, &Vec::from_iter(ranges))?;
        let mut pairs = read.iter().zip(hashes);
        Ok(pairs.any(|(block, &hash)| has_bits(block, hash)))
    }
}
