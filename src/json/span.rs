//! A range in half the room.

use std::ops::Range;

#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub fn new(start: usize, end: usize) -> Self {
        Self {
            start: start as u32,
            end: end as u32,
        }
    }

    /// For a node that keeps a number in the room of a span.
    #[inline]
    pub fn from_bits(bits: u64) -> Self {
        Self::new(bits as u32 as usize, (bits >> 32) as usize)
    }

    #[inline]
    pub fn to_bits(self) -> u64 {
        u64::from(self.start) | u64::from(self.end) << 32
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}
