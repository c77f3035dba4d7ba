//! Text and bytes as JSON strings.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::ByteArrayType;
use arrow_buffer::ArrowNativeType;

use crate::base::value::{SHORT_TEXT, append_range};
use crate::json::string;

/// A short string is searched and copied as one block, together with the text that follows it in the array.
pub fn texts<T: ByteArrayType>(array: &dyn Array) -> impl Fn(usize, &mut Vec<u8>) {
    let texts = array.as_bytes::<T>();
    let (offsets, bytes) = (texts.value_offsets(), texts.value_data());
    move |at, out| {
        let range = offsets[at].as_usize()..offsets[at + 1].as_usize();
        let searched = range.end.max(range.start + SHORT_TEXT / 2).min(bytes.len());
        if string::plain_run_end(&bytes[..searched], range.start) < range.end {
            return write_text(&bytes[range], out);
        }
        quoted(out, |out| append_range(out, bytes, range));
    }
}

#[inline]
pub fn quoted(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    out.push(b'"');
    write(out);
    out.push(b'"');
}

#[inline]
pub fn write_text(text: &[u8], out: &mut Vec<u8>) {
    quoted(out, |out| string::write_escaped(text, out));
}

pub fn write_hex(bytes: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + 2 * bytes.len(), 0);
    hex::encode_to_slice(bytes, &mut out[start..]).expect("there is room for two digits a byte");
}

pub fn write_uuid(bytes: &[u8], out: &mut Vec<u8>) {
    for group in [0..4, 4..6, 6..8, 8..10] {
        write_hex(&bytes[group], out);
        out.push(b'-');
    }
    write_hex(&bytes[10..], out);
}
