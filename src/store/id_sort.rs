//! Sorts (id, rowid) pairs in bounded memory. Ids are hashes, so their first byte deals them evenly
//! into buckets, each of which is small enough to sort by itself.

use std::fs::File;
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};

use crate::error::Result;

/// An MD5 in two halves, and a rowid with its sign bit flipped so that it orders as the others do.
type Pair = [u64; 3];

const PAIR_BYTES: usize = size_of::<Pair>();
const BLOCK_BYTES: usize = 256 * PAIR_BYTES;
const SIGN: u64 = 1 << 63;

#[derive(Clone, Default)]
struct Bucket {
    /// Where its full blocks start in the file.
    blocks: Vec<u64>,
    rest: Vec<u8>,
}

pub struct IdSorter {
    buckets: Vec<Bucket>,
    file: Option<BufWriter<File>>,
    file_length: u64,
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
    (number, crate::destructure::hex_digits(number as u32) == digits)
}

impl IdSorter {
    pub fn new() -> Self {
        Self { buckets: vec![Bucket::default(); 256], file: None, file_length: 0 }
    }

    /// Returns false, adding nothing, if the id is not an MD5 in lower-case hex.
    #[inline]
    pub fn add(&mut self, id: &[u8], rowid: i64) -> Result<bool> {
        let (&[a, b, c, d], []) = id.as_chunks::<8>() else { return Ok(false) };
        let [(a, true), (b, true), (c, true), (d, true)] = [a, b, c, d].map(decode) else { return Ok(false) };
        let bucket = &mut self.buckets[(a >> 24) as usize];
        bucket
            .rest
            .extend_from_slice([a << 32 | b, c << 32 | d, rowid as u64 ^ SIGN].map(u64::to_ne_bytes).as_flattened());
        if bucket.rest.len() == BLOCK_BYTES {
            let file = match &mut self.file {
                Some(file) => file,
                none => none.insert(BufWriter::with_capacity(1 << 18, tempfile::tempfile()?)),
            };
            file.write_all(&bucket.rest)?;
            bucket.rest.clear();
            bucket.blocks.push(self.file_length);
            self.file_length += BLOCK_BYTES as u64;
        }
        Ok(true)
    }

    /// Calls `each` with stretches of the pairs, in the order of an index. Equal ids are in one stretch.
    pub fn drain(mut self, mut each: impl FnMut(&[Sorted]) -> Result<()>) -> Result<()> {
        let (mut pairs, mut sorted) = (Vec::new(), Vec::new());
        for Bucket { blocks, rest: mut bytes } in self.buckets {
            for offset in blocks {
                let (Some(file), start) = (&mut self.file, bytes.len()) else { break };
                bytes.resize(start + BLOCK_BYTES, 0);
                file.seek(SeekFrom::Start(offset)).and_then(|_| file.get_mut().read_exact(&mut bytes[start..]))?;
            }
            sort(
                bytes.as_chunks::<8>().0.as_chunks::<3>().0.iter().map(|pair| pair.map(u64::from_ne_bytes)),
                &mut pairs,
            );
            sorted.clear();
            sorted.extend(pairs.iter().map(|&[high, low, rowid]| {
                let digits = [high >> 32, high, low >> 32, low].map(|part| crate::destructure::hex_digits(part as u32));
                Sorted {
                    id: std::array::from_fn(|position| digits[position / 8][position % 8]),
                    rowid: (rowid ^ SIGN) as i64,
                }
            }));
            each(&sorted)?;
        }
        Ok(())
    }
}

/// Deals one bucket out by its next bits, which leaves only neighbours to be compared.
fn sort(pairs: impl ExactSizeIterator<Item = Pair> + Clone, out: &mut Vec<Pair>) {
    let bits = pairs.len().next_power_of_two().ilog2().clamp(1, 16);
    let slot = |pair: &Pair| (pair[0] << 8 >> (64 - bits)) as usize;
    let mut starts = vec![0; (1 << bits) + 1];
    pairs.clone().for_each(|pair| starts[slot(&pair) + 1] += 1);
    (1..starts.len()).for_each(|next| starts[next] += starts[next - 1]);
    out.resize(pairs.len(), [0; 3]);
    for pair in pairs {
        out[starts[slot(&pair)]] = pair;
        starts[slot(&pair)] += 1;
    }
    out.chunk_by_mut(|a, b| slot(a) == slot(b)).for_each(<[Pair]>::sort_unstable);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs_come_out_as_their_text_and_rowid_order_them() {
        let mut random = fastrand::Rng::with_seed(1);
        // Few first bytes and repeated ids, so that blocks reach the file and rowids break ties.
        let id = |random: &mut fastrand::Rng| {
            format!("{:032x}", (random.u128(..3000).wrapping_mul(u128::MAX / 7 + 12345)) >> 6)
        };
        let mut expected: Vec<(String, i64)> = (0..20_000).map(|_| (id(&mut random), random.i64(..))).collect();
        let mut sorter = IdSorter::new();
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
            assert_eq!(IdSorter::new().add(&id, 1).unwrap(), b"0123456789abcdef".contains(&byte));
        }
        assert!(!IdSorter::new().add(&[b'a'; 64], 1).unwrap());
    }
}
