//! The strings of Arrow's arrays, in each of their layouts.

use arrow_array::{GenericStringArray, OffsetSizeTrait, StringViewArray};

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
        prefetch_text(bytes, range.end + 32, next_end.as_usize() - range.end);
    }
    out.string(bytes, range);
}

#[inline(always)]
pub fn write_viewed(strings: &StringViewArray, at: usize, out: &mut TreeBuilder) {
    let (views, buffers) = (strings.views(), strings.data_buffers());
    prefetch_after(views, at);
    // Strings that repeat are shared, so the next one may be anywhere.
    if let Some([length, _, buffer, offset]) = views.get(at + 1).map(parts_of)
        && let Some(bytes) = buffers.get(buffer)
    {
        prefetch_text(bytes, offset, length);
    }
    let [length, _, buffer, offset] = parts_of(&views[at]);
    if length > INLINE_BYTES {
        return out.string(&buffers[buffer], offset..offset + length);
    }
    out.packed_string(views[at] >> 32, length);
}

/// Its length, and then a short string itself, or else that one's start, its buffer and its offset there.
#[inline(always)]
fn parts_of(view: &u128) -> [usize; 4] {
    [0, 32, 64, 96].map(|bit| (view >> bit) as u32 as usize)
}
