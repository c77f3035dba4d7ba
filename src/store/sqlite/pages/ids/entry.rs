//! An entry of an index, while it is sorted: a digest, then a rowid with its sign bit flipped. Both are big-endian,
//! so entries order as their bytes do.

use super::super::record::{push_integer, push_varint, text_type};
use crate::base::error::{Error, Result};
use crate::base::value::Value;
use crate::json::hash::{HashKind, from_hex, hex_digits};

const SIGN: u64 = 1 << 63;

/// The three lengths of an entry. That of a NULL is only its rowid.
pub const NULL_ENTRY: usize = 8;
pub const MD5_ENTRY: usize = 16 + 8;
pub const SHA256_ENTRY: usize = 32 + 8;

/// Calls a function that is generic over the length of an entry.
macro_rules! for_length {
    ($length:expr, $function:ident($($argument:expr),*)) => {
        match $length {
            8 => $function::<8>($($argument),*),
            24 => $function::<24>($($argument),*),
            _ => $function::<40>($($argument),*),
        }
    };
}
pub(super) use for_length;

/// The value of an id column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Id {
    Null,
    Md5([u8; 16]),
    Sha256([u8; 32]),
}

impl Id {
    /// Takes NULL, or a text of 32 or 64 lower-case hex digits.
    #[inline(always)]
    pub fn parse(value: Value) -> Result<Self> {
        let id = match value {
            Value::Null => Some(Self::Null),
            Value::Text(text) if text.len() == 32 => from_hex(text).map(Self::Md5),
            Value::Text(text) if text.len() == 64 => from_hex(text).map(Self::Sha256),
            _ => None,
        };
        id.ok_or_else(|| Error::internal("an id is not a hash in lower-case hex"))
    }

    /// NULL unless it has the length of one of the hashes.
    #[inline(always)]
    pub fn from_digest(digest: &[u8]) -> Self {
        match digest.try_into() {
            Ok(digest) => Self::Md5(digest),
            Err(_) => digest.try_into().map_or(Self::Null, Self::Sha256),
        }
    }

    /// NULL is of any.
    #[inline]
    pub fn is_of(&self, hash: HashKind) -> bool {
        matches!(
            (self, hash),
            (Self::Null, _) | (Self::Md5(_), HashKind::Md5) | (Self::Sha256(_), HashKind::Sha256)
        )
    }

    #[inline(always)]
    pub(super) fn entry_length(&self) -> usize {
        match self {
            Self::Null => NULL_ENTRY,
            Self::Md5(_) => MD5_ENTRY,
            Self::Sha256(_) => SHA256_ENTRY,
        }
    }

    #[inline(always)]
    pub(super) fn push_entry(&self, rowid: i64, out: &mut Vec<u8>) {
        match self {
            Self::Null => {}
            Self::Md5(digest) => out.extend_from_slice(digest),
            Self::Sha256(digest) => out.extend_from_slice(digest),
        }
        out.extend_from_slice(&(rowid as u64 ^ SIGN).to_be_bytes());
    }
}

#[inline(always)]
pub fn digest(entry: &[u8]) -> &[u8] {
    &entry[..entry.len() - 8]
}

/// Up to 64 bits of an entry, from the bit `start` on, at the top of a word.
#[inline(always)]
pub fn bits_from(entry: &[u8], start: usize) -> u64 {
    let byte = (start / 8).min(entry.len() - 8);
    u64::from_be_bytes(entry[byte..].as_chunks().0[0]) << (start - 8 * byte)
}

/// Appends the cell of an index leaf. It is too short to overflow at any page size, and its lengths take one byte.
#[inline(always)]
pub fn push_cell<const N: usize>(entry: &[u8; N], out: &mut Vec<u8>) {
    let start = out.len();
    out.extend_from_slice(&[0, 0]);
    push_varint(
        out,
        if N == NULL_ENTRY {
            0
        } else {
            text_type(2 * (N - 8))
        },
    );
    let rowid_type_at = out.len();
    out.push(0);
    for bytes in digest(entry).as_chunks().0 {
        out.extend_from_slice(&hex_digits(u32::from_be_bytes(*bytes)));
    }
    let rowid = (bits_from(entry, 8 * (N - 8)) ^ SIGN) as i64;
    out[rowid_type_at] = push_integer(out, rowid);
    out[start] = (out.len() - start - 1) as u8;
    out[start + 1] = (rowid_type_at - start) as u8;
}

/// Groups entries into `out`, keeping their order within a group. Returns where each group starts, and the end.
#[inline(always)]
pub fn deal<const N: usize>(
    entries: &[[u8; N]],
    groups: usize,
    group_of: impl Fn(&[u8; N]) -> usize,
    out: &mut [[u8; N]],
) -> Vec<u32> {
    let mut starts = vec![0u32; groups + 1];
    for entry in entries {
        starts[group_of(entry)] += 1;
    }
    let mut total = 0;
    for start in &mut starts {
        total += *start;
        *start = total;
    }
    for entry in entries.iter().rev() {
        let start = &mut starts[group_of(entry)];
        *start -= 1;
        out[*start as usize] = *entry;
    }
    starts
}

/// Dealing by the first bits leaves only neighbours to be compared.
pub fn sort<const N: usize>(entries: &[[u8; N]], out: &mut [[u8; N]]) {
    let mut least = u64::MAX;
    let mut most = 0;
    for entry in entries {
        least = least.min(bits_from(entry, 0));
        most = most.max(bits_from(entry, 0));
    }
    let group_bits = (2 * entries.len() + 2).ilog2();
    let shift = (64 - most.saturating_sub(least).leading_zeros()).saturating_sub(group_bits);
    let group_of = |entry: &[u8; N]| ((bits_from(entry, 0) - least) >> shift) as usize;
    let starts = deal(entries, 1 << group_bits, group_of, out);
    for group in starts.windows(2) {
        if group[1] - group[0] > 1 {
            let group = &mut out[group[0] as usize..group[1] as usize];
            group.sort_unstable_by(|left, right| words(left).cmp(words(right)));
        }
    }
}

#[inline(always)]
fn words(entry: &[u8]) -> impl Iterator<Item = u64> {
    entry
        .as_chunks()
        .0
        .iter()
        .map(|word| u64::from_be_bytes(*word))
}
