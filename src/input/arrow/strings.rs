//! The strings of Arrow's arrays, in each of their layouts.

use std::hint::select_unpredictable;
use std::ops::Range;

use arrow_array::{GenericStringArray, OffsetSizeTrait, StringViewArray};
use arrow_buffer::{Buffer, ScalarBuffer};

use super::prefetch::{prefetch_after, prefetch_text};
use crate::json::TreeBuilder;

/// The longest string that a view holds itself.
const INLINE_BYTES: usize = 12;

#[inline(always)]
pub fn write_string<O: OffsetSizeTrait>(
    strings: &GenericStringArray<O>,
    at: usize,
    out: &mut TreeBuilder,
) {
    let (offsets, bytes) = (strings.value_offsets(), strings.value_data());
    let range = offsets[at].as_usize()..offsets[at + 1].as_usize();
    prefetch_after(offsets, at);
    if let Some(next_end) = offsets.get(at + 2) {
        // Its first bytes come with this one's last.
        prefetch_text(
            bytes,
            range.end + 32,
            next_end.as_usize().wrapping_sub(range.end),
        );
    }
    out.string(bytes, range);
}

/// A short string is in its view, and a longer one in one of the buffers.
pub struct ViewedStrings {
    views: ScalarBuffer<u128>,
    /// The bytes of the views, and then the array's own buffers.
    buffers: Vec<Buffer>,
}

impl ViewedStrings {
    pub fn of(strings: &StringViewArray) -> Self {
        let views = strings.views().clone();
        let buffers = [views.inner()]
            .into_iter()
            .chain(strings.data_buffers().iter());
        let buffers = buffers.cloned().collect();
        Self { views, buffers }
    }

    #[inline(always)]
    pub fn write(&self, at: usize, out: &mut TreeBuilder) {
        prefetch_after(&self.views, at);
        // Strings that repeat are shared, so the next one may be anywhere.
        if let Some((bytes, next)) = self.find(at + 1) {
            prefetch_text(bytes, next.start, next.end - next.start);
        }
        let (bytes, range) = self
            .find(at)
            .expect("a view points into its array's buffers");
        out.string(bytes, range);
    }

    /// With no branch, since the processor cannot foresee whether a string is short.
    #[inline(always)]
    fn find(&self, at: usize) -> Option<(&[u8], Range<usize>)> {
        let view = self.views.get(at)?;
        let [length, _, buffer, offset] = [0, 32, 64, 96].map(|bit| (view >> bit) as u32 as usize);
        let is_inline = length <= INLINE_BYTES;
        let buffer = select_unpredictable(is_inline, 0, buffer + 1);
        let start =
            select_unpredictable(is_inline, size_of::<u128>() * at + size_of::<u32>(), offset);
        Some((self.buffers.get(buffer)?, start..start + length))
    }
}
