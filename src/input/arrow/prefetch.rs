//! Asks the processor for the next row's values. A row has them in more places than it could follow by itself.

const CACHE_LINE: usize = 64;
/// Within a longer text the processor reads ahead unasked.
const MOST_BYTES: usize = 4096;

#[inline(always)]
pub fn prefetch_after<T>(values: &[T], at: usize) {
    prefetch(
        values
            .as_ptr()
            .wrapping_add(at)
            .cast::<u8>()
            .wrapping_add(CACHE_LINE),
    );
}

#[inline(always)]
pub fn prefetch_text(bytes: &[u8], start: usize, length: usize) {
    let text = bytes.as_ptr().wrapping_add(start);
    prefetch(text);
    prefetch(text.wrapping_add(CACHE_LINE));
    if length > 2 * CACHE_LINE {
        for line in 2..=length.min(MOST_BYTES) / CACHE_LINE + 1 {
            prefetch(text.wrapping_add(line * CACHE_LINE));
        }
    }
}

#[inline(always)]
fn prefetch(_address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch of any address is harmless.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
}
