//! The hashes behind row ids.

use md5::{Digest as _, Md5};
use sha2::Sha256;

use super::md5_lanes::{self, LANES};
use crate::rules::HashKind;

/// A text to hash, in pieces.
pub type Message<'a> = [&'a [u8]; 3];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest {
    bytes: [u8; 32],
    length: u8,
}

impl Digest {
    #[inline]
    fn new(bytes: &[u8]) -> Self {
        let mut digest = Self { bytes: [0; 32], length: bytes.len() as u8 };
        digest.bytes[..bytes.len()].copy_from_slice(bytes);
        digest
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }

    /// Arithmetic that the compiler turns into vector code; `hex` goes a byte at a time.
    #[inline]
    pub(super) fn write_hex(&self, out: &mut [u8]) {
        let digit = |nibble: u8| nibble + if nibble < 10 { b'0' } else { b'a' - 10 };
        for (bytes, out) in self.bytes.as_chunks::<16>().0.iter().zip(out.as_chunks_mut::<32>().0) {
            for (position, byte) in bytes.iter().enumerate() {
                (out[2 * position], out[2 * position + 1]) = (digit(byte >> 4), digit(byte & 15));
            }
        }
    }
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
        HashKind::Sha256 => Digest::new(&pieces.iter().fold(Sha256::new(), Sha256::chain_update).finalize()),
    }
}

pub fn digest_all(kind: HashKind, messages: &[Message]) -> Vec<Digest> {
    if kind != HashKind::Md5 || messages.len() < LANES / 2 {
        return messages.iter().map(|message| digest(kind, message)).collect();
    }
    // A message far longer than the others would run on with every other lane idle.
    let longest = messages.iter().map(|message| message[0].len()).sum::<usize>() / (LANES / 4) + 256;
    let mut digests = vec![Digest::default(); messages.len()];
    let mut short = messages.iter().enumerate().filter(|(_, message)| message[0].len() <= longest);
    md5_lanes::digest_each(&mut short, |number, bytes| digests[number] = Digest::new(&bytes));
    for (number, message) in messages.iter().enumerate().filter(|(_, message)| message[0].len() > longest) {
        digests[number] = digest(kind, message);
    }
    digests
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_agree_with_the_md5_crate_at_every_length() {
        let text: Vec<u8> = (0..90_000u32).map(|n| (n * 31 % 251) as u8).collect();
        let mut messages: Vec<Message> =
            (0..300).map(|n| [&text[n..2 * n], &text[..n % 2 * 33], &text[7..7 + n % 150]]).collect();
        messages.push([&text, b"", b"\n1"]);
        let expected: Vec<Digest> = messages.iter().map(|message| digest(HashKind::Md5, message)).collect();
        assert_eq!(digest_all(HashKind::Md5, &messages), expected);
    }
}
