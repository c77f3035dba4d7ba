//! The value of one column in one row.

use std::ops::Range;

/// A value as a destination stores it. It borrows its bytes from the batch or row that it is in.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(clippy::exhaustive_enums, reason = "SQLite's storage classes")]
pub enum Value<'a> {
    /// SQL's NULL.
    Null,
    /// A whole number; also `true` and `false`, as 1 and 0.
    Integer(i64),
    /// A double.
    Real(f64),
    /// UTF-8, unless the user has stored something else.
    Text(&'a [u8]),
    /// denest makes none from a document, but the user may have stored one.
    Blob(&'a [u8]),
}

impl<'a> Value<'a> {
    /// The bytes of a text; empty for any other value.
    #[inline]
    pub fn text(self) -> &'a [u8] {
        match self {
            Self::Text(text) => text,
            _ => &[],
        }
    }

    /// The number, if this is a whole one.
    #[inline]
    pub fn integer(self) -> Option<i64> {
        match self {
            Self::Integer(integer) => Some(integer),
            _ => None,
        }
    }
}

/// Most texts in our tables are ids of this length. Copying a known length takes no call.
type IdText = [u8; 32];

#[inline(always)]
pub fn append(out: &mut Vec<u8>, text: &[u8]) {
    match <&IdText>::try_from(text) {
        Ok(id) => out.extend_from_slice(id),
        Err(_) => out.extend_from_slice(text),
    }
}

/// The most bytes that `append_range` copies as one block.
pub const SHORT_TEXT: usize = 64;

/// Most stretches are short. Copying a fixed length takes no call, and no branch that is hard to foresee.
#[inline(always)]
pub fn append_range(out: &mut Vec<u8>, bytes: &[u8], range: Range<usize>) {
    match bytes[range.start..].first_chunk::<SHORT_TEXT>() {
        Some(block) if range.len() <= SHORT_TEXT => append_block(out, block, range.len()),
        _ => out.extend_from_slice(&bytes[range]),
    }
}

/// Appends the first `length` bytes of a block, by copying all of it.
#[inline(always)]
pub fn append_block<const N: usize>(out: &mut Vec<u8>, block: &[u8; N], length: usize) {
    let start = out.len();
    assert!(length <= N);
    out.reserve(N);
    // SAFETY: there is room for the block, which has the bytes that are added.
    unsafe {
        out.as_mut_ptr().add(start).cast::<[u8; N]>().write(*block);
        out.set_len(start + length);
    }
}

/// Compares ids, and texts as short as most keys, with no call.
#[inline(always)]
pub fn is_same(left: &[u8], right: &[u8]) -> bool {
    /// The two ends may overlap.
    #[inline(always)]
    fn have_same_ends<const N: usize>(left: &[u8], right: &[u8]) -> bool {
        left.first_chunk::<N>() == right.first_chunk()
            && left.last_chunk::<N>() == right.last_chunk()
    }

    left.len() == right.len()
        && match left.len() {
            0 => true,
            2..4 => have_same_ends::<2>(left, right),
            4..8 => have_same_ends::<4>(left, right),
            8..16 => have_same_ends::<8>(left, right),
            16..=32 => have_same_ends::<16>(left, right),
            // Longer texts mostly differ at one end.
            _ => have_same_ends::<16>(left, right) && left == right,
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_of_any_length_differ_by_any_one_byte() {
        for length in 0..40 {
            let text = vec![b'a'; length];
            assert!(is_same(&text, &text.clone()));
            assert!(!is_same(&text, &vec![b'a'; length + 1]));
            for at in 0..length {
                let mut other = text.clone();
                other[at] = b'b';
                assert!(!is_same(&text, &other), "byte {at} of {length}");
            }
        }
    }
}
