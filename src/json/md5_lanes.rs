//! MD5 (RFC 1321) of many messages at once. One message's steps depend on each other, so the only
//! way to fill a vector unit is to give each lane a message of its own.

use std::arch::x86_64::*;
use std::hint::select_unpredictable;

const LANES: usize = u32::BITS as usize;
/// The lanes are so many vectors, of which some can go on while others wait for a result.
const GROUPS: usize = LANES / 8;

type LaneMessage<'a> = [&'a [u8]; 3];
type Words = [u32; LANES];

const INITIAL: [u32; 4] = [0x6745_2301, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476];

/// The whole part of `2^32 × |sin(step + 1)|`.
const SINES: [u32; 64] = [
    0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613, 0xfd469501,
    0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193, 0xa679438e, 0x49b40821,
    0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d, 0x02441453, 0xd8a1e681, 0xe7d3fbc8,
    0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed, 0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a,
    0xfffa3942, 0x8771f681, 0x6d9d6122, 0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70,
    0x289b7ec6, 0xeaa127fa, 0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665,
    0xf4292244, 0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
    0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb, 0xeb86d391,
];

/// One lane's message.
#[derive(Default)]
struct Lane<'a> {
    number: usize,
    /// Whole blocks, read in place.
    blocks: &'a [[u8; 64]],
    /// The rest with its padding.
    rest: Vec<u8>,
    blocks_read: usize,
}

impl<'a> Lane<'a> {
    #[inline]
    fn start(&mut self, number: usize, [head, middle, tail]: &LaneMessage<'a>) {
        let (blocks, remainder) = head.as_chunks();
        self.rest.clear();
        self.rest.extend_from_slice(remainder);
        // A parent's line nearly always is this long, and a known length takes no call.
        match <&[u8; 33]>::try_from(*middle) {
            Ok(line) => self.rest.extend_from_slice(line),
            Err(_) => self.rest.extend_from_slice(middle),
        }
        self.rest.extend_from_slice(tail);
        let padded = (self.rest.len() + 9).next_multiple_of(64) - 8;
        self.rest.push(0x80);
        self.rest.extend_from_slice(&[0; 64]);
        self.rest.truncate(padded);
        self.rest.extend_from_slice(
            &((head.len() + middle.len() + tail.len()) as u64 * 8).to_le_bytes(),
        );
        (self.number, self.blocks, self.blocks_read) = (number, blocks, 0);
    }

    #[inline]
    fn has_ended(&self) -> bool {
        self.blocks_read >= self.blocks.len() + self.rest.len() / 64
    }

    #[inline]
    fn next_block(&mut self) -> &[u8; 64] {
        let in_rest = self.blocks_read.wrapping_sub(self.blocks.len());
        let (blocks, position) = select_unpredictable(
            self.blocks_read < self.blocks.len(),
            (self.blocks, self.blocks_read),
            (self.rest.as_chunks().0, in_rest),
        );
        self.blocks_read += 1;
        blocks.get(position).unwrap_or(&[0; 64])
    }
}

/// Calls `done` with the number and the digest of every message, in any order.
#[target_feature(enable = "avx2")]
pub fn digest_each<'m, 'a: 'm>(
    messages: &mut impl Iterator<Item = (usize, &'m LaneMessage<'a>)>,
    mut done: impl FnMut(usize, [u8; 16]),
) {
    let has_avx512 = is_x86_feature_detected!("avx512vl");
    let mut lanes: [Lane; LANES] = std::array::from_fn(|_| Lane {
        rest: Vec::with_capacity(256),
        ..Lane::default()
    });
    let mut state: [Words; 4] = Default::default();
    // A bit for each lane, since no branch could foresee which of them have ended.
    let mut busy = 0_u32;
    let mut ended = u32::MAX;
    loop {
        while ended != 0 {
            let position = ended.trailing_zeros() as usize;
            let bit = 1 << position;
            ended ^= bit;
            if busy & bit != 0 {
                let words = state.each_ref().map(|words| words[position].to_le_bytes());
                done(
                    lanes[position].number,
                    words.as_flattened().as_chunks().0[0],
                );
            }
            busy &= !bit;
            if let Some((number, message)) = messages.next() {
                busy |= bit;
                lanes[position].start(number, message);
                for (words, initial) in state.iter_mut().zip(INITIAL) {
                    words[position] = initial;
                }
            }
        }
        if busy == 0 {
            return;
        }
        let mut blocks = [&[0; 64]; LANES];
        for (block, lane) in blocks.iter_mut().zip(&mut lanes) {
            *block = lane.next_block();
        }
        if has_avx512 {
            // SAFETY: the processor has it, as was checked above.
            unsafe { compress_with_avx512(&mut state, &blocks) };
        } else {
            compress::<false>(&mut state, &blocks);
        }
        let add_bit = |bits, lane: &Lane| bits << 1 | u32::from(lane.has_ended());
        ended = busy & lanes.iter().rfold(0, add_bit);
    }
}

#[target_feature(enable = "avx2")]
fn vector(bytes: [u8; 32]) -> __m256i {
    // SAFETY: both are 32 bytes in which every bit pattern is valid.
    unsafe { std::mem::transmute(bytes) }
}

/// Turns eight vectors, one a lane, into eight vectors, one a word.
#[target_feature(enable = "avx2")]
fn transposed(rows: [__m256i; 8]) -> [__m256i; 8] {
    let low = [0, 2, 4, 6].map(|row| _mm256_unpacklo_epi32(rows[row], rows[row + 1]));
    let high = [0, 2, 4, 6].map(|row| _mm256_unpackhi_epi32(rows[row], rows[row + 1]));
    let [first, second] = [0, 2].map(|pair| {
        [
            _mm256_unpacklo_epi64(low[pair], low[pair + 1]),
            _mm256_unpackhi_epi64(low[pair], low[pair + 1]),
            _mm256_unpacklo_epi64(high[pair], high[pair + 1]),
            _mm256_unpackhi_epi64(high[pair], high[pair + 1]),
        ]
    });
    let mut words = rows;
    for word in 0..4 {
        words[word] = _mm256_permute2x128_si256::<0x20>(first[word], second[word]);
        words[word + 4] = _mm256_permute2x128_si256::<0x31>(first[word], second[word]);
    }
    words
}

/// A third quicker, since the compiler has one instruction for each rotation and each mix.
#[target_feature(enable = "avx512vl")]
fn compress_with_avx512(state: &mut [Words; 4], blocks: &[&[u8; 64]; LANES]) {
    compress::<true>(state, blocks);
}

/// The parameter gives each caller a copy of its own, which is inlined there and gets that caller's instructions.
#[inline]
#[target_feature(enable = "avx2")]
fn compress<const HAS_AVX512: bool>(state: &mut [Words; 4], blocks: &[&[u8; 64]; LANES]) {
    let mut words = [[_mm256_setzero_si256(); 16]; GROUPS];
    for (words, blocks) in words.iter_mut().zip(blocks.as_chunks::<8>().0) {
        for (half, words) in words.as_chunks_mut().0.iter_mut().enumerate() {
            let mut rows = *words;
            for (row, block) in rows.iter_mut().zip(blocks) {
                *row = vector(block.as_chunks().0[half]);
            }
            *words = transposed(rows);
        }
    }
    // SAFETY: both are equally long, and every bit pattern is valid.
    let before: [[__m256i; GROUPS]; 4] = unsafe { std::mem::transmute(*state) };
    let [mut a, mut b, mut c, mut d] = before;
    macro_rules! step {
        ($a:ident, $b:ident, $c:ident, $d:ident, $mix:expr, $step:expr, $word:expr, $shift:literal) => {
            for group in 0..GROUPS {
                let input = _mm256_add_epi32(
                    words[group][$word($step) % 16],
                    _mm256_set1_epi32(SINES[$step] as i32),
                );
                let sum = _mm256_add_epi32(
                    _mm256_add_epi32($a[group], input),
                    $mix($b[group], $c[group], $d[group]),
                );
                let rotated = _mm256_or_si256(
                    _mm256_slli_epi32::<$shift>(sum),
                    _mm256_srli_epi32::<{ 32 - $shift }>(sum),
                );
                $a[group] = _mm256_add_epi32(rotated, $b[group]);
            }
        };
    }
    macro_rules! round {
        ($round:literal, $mix:expr, $word:expr, [$s0:literal, $s1:literal, $s2:literal, $s3:literal]) => {
            for quarter in 0..4 {
                let first = 16 * $round + 4 * quarter;
                step!(a, b, c, d, $mix, first, $word, $s0);
                step!(d, a, b, c, $mix, first + 1, $word, $s1);
                step!(c, d, a, b, $mix, first + 2, $word, $s2);
                step!(b, c, d, a, $mix, first + 3, $word, $s3);
            }
        };
    }
    let choose =
        |by, set, unset| _mm256_or_si256(_mm256_and_si256(by, set), _mm256_andnot_si256(by, unset));
    let not = |x| _mm256_xor_si256(x, _mm256_set1_epi32(-1));
    round!(0, choose, |step: usize| step, [7, 12, 17, 22]);
    round!(
        1,
        |b, c, d| choose(d, b, c),
        |step: usize| 5 * step + 1,
        [5, 9, 14, 20]
    );
    round!(
        2,
        |b, c, d| _mm256_xor_si256(b, _mm256_xor_si256(c, d)),
        |step: usize| 3 * step + 5,
        [4, 11, 16, 23]
    );
    round!(
        3,
        |b, c, d| _mm256_xor_si256(c, _mm256_or_si256(b, not(d))),
        |step: usize| 7 * step,
        [6, 10, 15, 21]
    );
    let mut after = [a, b, c, d];
    for (after, before) in after
        .as_flattened_mut()
        .iter_mut()
        .zip(before.as_flattened())
    {
        *after = _mm256_add_epi32(*after, *before);
    }
    // SAFETY: as above.
    *state = unsafe { std::mem::transmute::<[[__m256i; GROUPS]; 4], [Words; 4]>(after) };
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Other tests reach only the better of the two that the processor has.
    #[test]
    fn the_avx2_steps_give_the_digest_of_the_empty_message() {
        if !is_x86_feature_detected!("avx2") {
            return;
        }
        let mut block = [0; 64];
        block[0] = 0x80;
        let mut state = INITIAL.map(|word| [word; LANES]);
        // SAFETY: the processor has AVX2, as was just checked.
        unsafe { compress::<false>(&mut state, &[&block; LANES]) };
        let expected = [0xd41d_8cd9_u32, 0x8f00_b204, 0xe980_0998, 0xecf8_427e];
        assert_eq!(state, expected.map(|word| [word.swap_bytes(); LANES]));
    }
}
