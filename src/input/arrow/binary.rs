//! The bytes of Arrow's strings and binary values, and how the latter are spelled.

use arrow_array::cast::AsArray;
use arrow_array::{Array, downcast_dictionary_array};
use arrow_schema::DataType;

/// `None` for null, and unless the array has strings or binary values, by itself or in a dictionary.
pub fn bytes_at(array: &dyn Array, at: usize) -> Option<&[u8]> {
    if array.is_null(at) {
        return None;
    }
    Some(match array.data_type() {
        DataType::Utf8 => array.as_string::<i32>().value(at).as_bytes(),
        DataType::LargeUtf8 => array.as_string::<i64>().value(at).as_bytes(),
        DataType::Utf8View => array.as_string_view().value(at).as_bytes(),
        DataType::Binary => array.as_binary::<i32>().value(at),
        DataType::LargeBinary => array.as_binary::<i64>().value(at),
        DataType::BinaryView => array.as_binary_view().value(at),
        DataType::FixedSizeBinary(_) => array.as_fixed_size_binary().value(at),
        _ => downcast_dictionary_array!(
            array => bytes_at(array.values(), array.key(at)?)?,
            _ => return None
        ),
    })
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
