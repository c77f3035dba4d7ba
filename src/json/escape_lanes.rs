//! Escapes a string with AVX-512, which takes no branch for an escape. Prose has them where no processor foresees it.

use std::arch::x86_64::*;
use std::mem::transmute;

use crate::base::value::append_block;

const LANES: usize = 32;

pub fn is_available() -> bool {
    is_x86_feature_detected!("avx512vbmi")
        && is_x86_feature_detected!("avx512vbmi2")
        && is_x86_feature_detected!("avx512vl")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt")
}

/// Writes the start of a text, and returns the rest: from a block that has a character with no letter in `letters`.
#[target_feature(enable = "avx512vbmi,avx512vbmi2,avx512vl,avx512bw,bmi2,popcnt")]
pub fn write_start<'t>(text: &'t [u8], letters: &[u8; LANES], out: &mut Vec<u8>) -> &'t [u8] {
    // SAFETY: the table is as long as a vector.
    let letters = unsafe { _mm256_loadu_epi8(letters.as_ptr().cast()) };
    for (number, block) in text.chunks(LANES).enumerate() {
        let present = u32::MAX >> (LANES - block.len());
        // SAFETY: only the lanes that the block has are read.
        let bytes = unsafe { _mm256_maskz_loadu_epi8(present, block.as_ptr().cast()) };
        let is = |byte: u8| _mm256_cmpeq_epi8_mask(bytes, _mm256_set1_epi8(byte as i8));
        let controls = _mm256_mask_cmplt_epu8_mask(present, bytes, _mm256_set1_epi8(0x20));
        let spelled = _mm256_mask_permutexvar_epi8(bytes, controls, bytes, letters);
        if _mm256_mask_testn_epi8_mask(controls, spelled, spelled) != 0 {
            return &text[number * LANES..];
        }
        // Each byte gets a backslash before it, and those that are not wanted are squeezed out.
        let shifted = _mm512_slli_epi16::<8>(_mm512_cvtepu8_epi16(spelled));
        let pairs = _mm512_or_si512(shifted, _mm512_set1_epi16(b'\\'.into()));
        let escaped = controls | is(b'"') | is(b'\\');
        let kept = _pdep_u64(escaped.into(), 0x5555_5555_5555_5555)
            | _pdep_u64(present.into(), 0xAAAA_AAAA_AAAA_AAAA);
        // SAFETY: any vector is 64 valid bytes.
        let written: [u8; 2 * LANES] =
            unsafe { transmute(_mm512_maskz_compress_epi8(kept, pairs)) };
        append_block(out, &written, kept.count_ones() as usize);
    }
    &[]
}
