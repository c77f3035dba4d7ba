//! The hashes behind row ids.

use md5::{Digest as _, Md5};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

/// The hash behind the row ids.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display,
)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum HashKind {
    /// 32 hex digits
    #[default]
    Md5,
    /// 64 hex digits, for input from someone who might craft a collision
    Sha256,
}

/// A text to hash, in pieces.
pub type Message<'a> = [&'a [u8]; 3];

/// The first 128 bits of a digest. In memory they stand for all of it.
pub type ShortDigest = [u8; 16];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest {
    bytes: [u8; 32],
    length: u8,
}

impl Digest {
    #[inline]
    pub fn new(bytes: &[u8]) -> Self {
        let mut digest = Self {
            bytes: [0; 32],
            length: bytes.len() as u8,
        };
        digest.bytes[..bytes.len()].copy_from_slice(bytes);
        digest
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }

    pub fn short(&self) -> ShortDigest {
        self.bytes.as_chunks().0[0]
    }

    #[inline]
    pub fn write(&self, out: &mut [u8]) {
        for (half, out) in self
            .bytes
            .as_chunks::<16>()
            .0
            .iter()
            .zip(out.as_chunks_mut().0)
        {
            *out = *half;
        }
    }

    /// It compiles to a few vector instructions; the hex crate goes a byte at a time, and there are millions of ids.
    #[inline]
    pub fn write_hex(&self, out: &mut [u8]) {
        let digit = |nibble: u8| nibble + if nibble < 10 { b'0' } else { b'a' - 10 };
        let halves = self.bytes.as_chunks::<16>().0;
        for (bytes, out) in halves.iter().zip(out.as_chunks_mut::<32>().0) {
            let pairs = bytes.map(|byte| [digit(byte >> 4), digit(byte & 15)]);
            out.copy_from_slice(pairs.as_flattened());
        }
    }
}

/// Eight lower-case hex digits at once.
#[inline(always)]
pub fn hex_digits(number: u32) -> [u8; 8] {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let halves = (u64::from(number) | u64::from(number) << 16) & 0x0000_FFFF_0000_FFFF;
    let bytes = (halves | halves << 8) & 0x00FF_00FF_00FF_00FF;
    let nibbles = (bytes | bytes << 4) & (ONES * 15);
    let is_letter = (nibbles + ONES * 6) >> 4 & ONES;
    (nibbles + ONES * u64::from(b'0') + is_letter * u64::from(b'a' - b'9' - 1)).to_be_bytes()
}

/// The bytes of `2 * N` lower-case hex digits. Eight go at a time; writing them again shows whether they were hex.
#[inline(always)]
pub fn from_hex<const N: usize>(text: &[u8]) -> Option<[u8; N]> {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let mut digest = [0; N];
    let mut is_hex = text.len() == 2 * N;
    for (out, digits) in digest.as_chunks_mut().0.iter_mut().zip(text.as_chunks().0) {
        let word = u64::from_be_bytes(*digits);
        let nibbles = ((word & (ONES * 15)) + (word >> 6 & ONES) * 9) & (ONES * 15);
        let bytes = (nibbles | nibbles >> 4) & 0x00FF_00FF_00FF_00FF;
        let halves = (bytes | bytes >> 8) & 0x0000_FFFF_0000_FFFF;
        let number = (halves | halves >> 16) as u32;
        is_hex &= hex_digits(number) == *digits;
        *out = number.to_be_bytes();
    }
    is_hex.then_some(digest)
}

#[inline]
pub fn digest_length(kind: HashKind) -> usize {
    match kind {
        HashKind::Md5 => 16,
        HashKind::Sha256 => 32,
    }
}

pub fn digest(kind: HashKind, pieces: &[&[u8]]) -> Digest {
    match kind {
        HashKind::Md5 => Digest::new(&pieces.iter().fold(Md5::new(), Md5::chain_update).finalize()),
        HashKind::Sha256 => Digest::new(
            &pieces
                .iter()
                .fold(Sha256::new(), Sha256::chain_update)
                .finalize(),
        ),
    }
}

pub fn digest_all(kind: HashKind, messages: &[Message]) -> Vec<Digest> {
    #[cfg(target_arch = "x86_64")]
    if kind == HashKind::Md5 && messages.len() >= 4 && is_x86_feature_detected!("avx2") {
        // A message far longer than the others would run on with every other lane idle.
        let longest = messages
            .iter()
            .map(|message| message[0].len())
            .sum::<usize>()
            / 4
            + 256;
        let mut digests = vec![Digest::default(); messages.len()];
        let mut short = messages
            .iter()
            .enumerate()
            .filter(|(_, message)| message[0].len() <= longest);
        let done = |number: usize, bytes: [u8; 16]| digests[number] = Digest::new(&bytes);
        // SAFETY: the processor has AVX2, as was just checked.
        unsafe { super::md5_lanes::digest_each(&mut short, done) };
        for (number, message) in messages
            .iter()
            .enumerate()
            .filter(|(_, message)| message[0].len() > longest)
        {
            digests[number] = digest(kind, message);
        }
        return digests;
    }
    messages
        .iter()
        .map(|message| digest(kind, message))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_agree_with_the_md5_crate_at_every_length() {
        let text: Vec<u8> = (0..90_000u32).map(|n| (n * 31 % 251) as u8).collect();
        let mut messages: Vec<Message> = (0..300)
            .map(|n| [&text[n..2 * n], &text[..n % 2 * 33], &text[7..7 + n % 150]])
            .collect();
        messages.push([&text, b"", b"\n1"]);
        let expected: Vec<Digest> = messages
            .iter()
            .map(|message| digest(HashKind::Md5, message))
            .collect();
        assert_eq!(digest_all(HashKind::Md5, &messages), expected);
    }
}
