//! Finds, a block at a time, the bytes that a JSON string must escape: quotes, backslashes and control characters.

/// Counts from `skipped`. Most strings end within one block, so the processor can foresee the end of the loop.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn first_special(block: &[u8; 32], skipped: usize) -> Option<usize> {
    use std::arch::x86_64::*;
    // SAFETY: every x86-64 processor has SSE2, and each half of the block is as long as a vector.
    let in_half = |start: usize| unsafe {
        let bytes = _mm_loadu_si128(block[start..].as_ptr().cast());
        let is = |byte: u8| _mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte as i8));
        let is_control = _mm_cmpeq_epi8(bytes, _mm_min_epu8(bytes, _mm_set1_epi8(0x1F)));
        _mm_movemask_epi8(_mm_or_si128(is_control, _mm_or_si128(is(b'"'), is(b'\\')))) << start
    };
    let found = (in_half(0) | in_half(16)) as u32 >> skipped;
    (found != 0).then(|| found.trailing_zeros() as usize)
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub fn first_special(block: &[u8; 8], skipped: usize) -> Option<usize> {
    const ONES: u64 = 0x0101_0101_0101_0101;
    // The zeros that come in end the run where the block ends.
    let word = u64::from_le_bytes(*block) >> (8 * skipped);
    // Flipping bit 1 takes the quote to 0x20 and keeps the control characters below it.
    let low = (word ^ (ONES * 2)).wrapping_sub(ONES * 0x21);
    let backslash = (word ^ (ONES * u64::from(b'\\'))).wrapping_sub(ONES);
    let found = (low | backslash) & !word & (ONES * 0x80);
    (found != 0).then(|| found.trailing_zeros() as usize / 8)
}

/// How many bytes of a block come before the first of them.
#[inline(always)]
pub fn plain_length<const N: usize>(block: &[u8; N]) -> usize {
    const { assert!(N.is_multiple_of(32)) };
    for (number, part) in block.as_chunks().0.iter().enumerate() {
        if let Some(position) = first_special(part, 0) {
            return number * part.len() + position;
        }
    }
    N
}
