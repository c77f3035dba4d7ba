//! Sorts (id, rowid) pairs in bounded memory. Ids are hashes, so their first byte deals them evenly
//! into buckets, each of which is small enough to sort by itself.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};

use crate::destructure::hex_digits;
use crate::error::Result;

/// An MD5, then a rowid with its sign bit flipped, all big-endian: pairs order as their bytes do.
type Pair = [u8; 24];

const RUN_PAIRS: usize = 1 << 16;
const SIGN: u64 = 1 << 63;

#[derive(Default)]
pub struct IdSorter {
    recent: Vec<Pair>,
    /// Full runs, each dealt into buckets.
    file: Option<File>,
    /// For each run, where each of its buckets starts, and where the last one ends.
    runs: Vec<Vec<u32>>,
}

/// An id as its text, and its row.
pub struct Sorted {
    pub id: [u8; 32],
    pub rowid: i64,
}

/// Eight hex digits as a number, and whether they are all lower-case hex.
#[inline(always)]
fn decode(digits: [u8; 8]) -> (u64, bool) {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let word = u64::from_be_bytes(digits);
    let nibbles = ((word & (ONES * 15)) + (word >> 6 & ONES) * 9) & (ONES * 15);
    let bytes = (nibbles | nibbles >> 4) & 0x00FF_00FF_00FF_00FF;
    let halves = (bytes | bytes >> 8) & 0x0000_FFFF_0000_FFFF;
    let number = (halves | halves >> 16) & 0xFFFF_FFFF;
    (number, hex_digits(number as u32) == digits)
}

#[inline(always)]
fn words(pair: &Pair) -> [u64; 3] {
    let words = pair.as_chunks().0;
    [u64::from_be_bytes(words[0]), u64::from_be_bytes(words[1]), u64::from_be_bytes(words[2])]
}

/// Groups pairs into `out` by `bits` bits after the first `skipped`, and returns where each group starts.
fn deal(pairs: &[Pair], skipped: u32, bits: u32, out: &mut Vec<Pair>) -> Vec<u32> {
    let group = |pair: &Pair| (words(pair)[0] << skipped >> (64 - bits)) as usize;
    let mut starts = vec![0; (1 << bits) + 1];
    pairs.iter().for_each(|pair| starts[group(pair)] += 1);
    (1..starts.len()).for_each(|next| starts[next] += starts[next - 1]);
    out.resize(pairs.len(), [0; 24]);
    // From the back, so that equal ids stay in the order of their rowids.
    for pair in pairs.iter().rev() {
        starts[group(pair)] -= 1;
        out[starts[group(pair)] as usize] = *pair;
    }
    starts
}

impl IdSorter {
    /// Returns false, adding nothing, if the id is not an MD5 in lower-case hex.
    #[inline(always)]
    pub fn add(&mut self, id: &[u8], rowid: i64) -> Result<bool> {
        let (&[a, b, c, d], []) = id.as_chunks::<8>() else { return Ok(false) };
        let ((a, true), (b, true), (c, true), (d, true)) = (decode(a), decode(b), decode(c), decode(d)) else {
            return Ok(false);
        };
        let mut pair = [0; 24];
        for (bytes, word) in pair.as_chunks_mut().0.iter_mut().zip([a << 32 | b, c << 32 | d, rowid as u64 ^ SIGN]) {
            *bytes = word.to_be_bytes();
        }
        self.recent.push(pair);
        if self.recent.len() == RUN_PAIRS {
            self.write_run()?;
        }
        Ok(true)
    }

    #[cold]
    fn write_run(&mut self) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        let mut dealt = Vec::new();
        self.runs.push(deal(&self.recent, 0, 8, &mut dealt));
        self.recent.clear();
        Ok(file.write_all(dealt.as_flattened())?)
    }

    /// Calls `each` with stretches of the pairs, in the order of an index. Equal ids are in one stretch.
    pub fn drain(mut self, mut each: impl FnMut(Vec<Sorted>) -> Result<()>) -> Result<()> {
        let (mut recent, mut bucket, mut pairs, mut sorted) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let recent_starts = deal(&self.recent, 0, 8, &mut recent);
        for number in 0..256 {
            bucket.clear();
            for (starts, run) in self.runs.iter().zip(0u64..) {
                let (Some(file), filled) = (&mut self.file, bucket.len()) else { break };
                bucket.resize(filled + (starts[number + 1] - starts[number]) as usize, [0; 24]);
                file.seek(SeekFrom::Start(
                    (run * RUN_PAIRS as u64 + u64::from(starts[number])) * size_of::<Pair>() as u64,
                ))?;
                file.read_exact(bucket[filled..].as_flattened_mut())?;
            }
            bucket.extend_from_slice(&recent[recent_starts[number] as usize..recent_starts[number + 1] as usize]);
            // Dealing by the next bits leaves only neighbours to be compared.
            let starts = deal(&bucket, 8, (2 * bucket.len() + 2).ilog2().min(18), &mut pairs);
            for group in starts.windows(2).filter(|group| group[1] - group[0] > 1) {
                pairs[group[0] as usize..group[1] as usize].sort_unstable_by_key(words);
            }
            sorted.extend(pairs.iter().map(|pair| {
                let mut id = [0; 32];
                for (digits, bytes) in id.as_chunks_mut().0.iter_mut().zip(pair.as_chunks().0) {
                    *digits = hex_digits(u32::from_be_bytes(*bytes));
                }
                Sorted { id, rowid: (words(pair)[2] ^ SIGN) as i64 }
            }));
            if sorted.len() >= 8192 {
                each(std::mem::take(&mut sorted))?;
            }
        }
        each(sorted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs_come_out_as_their_text_and_rowid_order_them() {
        let mut random = fastrand::Rng::with_seed(1);
        // Ids repeat, so that rowids break ties.
        let id = |random: &mut fastrand::Rng| {
            format!("{:032x}", (random.u128(..3000).wrapping_mul(u128::MAX / 1009 + 12345)))
        };
        let mut expected: Vec<(String, i64)> = (0..150_000).map(|_| (id(&mut random), random.i64(..))).collect();
        let mut sorter = IdSorter::default();
        assert!(expected.iter().all(|(id, rowid)| sorter.add(id.as_bytes(), *rowid).unwrap()));
        assert!(sorter.file.is_some());
        let mut sorted = Vec::new();
        sorter
            .drain(|stretch| {
                sorted.extend(stretch.iter().map(|pair| (String::from_utf8(pair.id.into()).unwrap(), pair.rowid)));
                Ok(())
            })
            .unwrap();
        expected.sort();
        assert_eq!(sorted, expected);
    }

    #[test]
    fn only_lower_case_hex_is_taken() {
        for byte in 0..=255u8 {
            let mut id = [b'a'; 32];
            id[usize::from(byte) % 32] = byte;
            assert_eq!(IdSorter::default().add(&id, 1).unwrap(), b"0123456789abcdef".contains(&byte));
        }
        assert!(!IdSorter::default().add(&[b'a'; 64], 1).unwrap());
    }
}
