//! A column's value as JSON: as a query would see it, but with booleans and every digit of a number.

use crate::base::value::Value;
use crate::json::number;
use crate::schema::plan::{Encoding, ExactNumber, ValueType};

pub fn is_rounded(encoding: Encoding, value_type: ValueType) -> bool {
    encoding == Encoding::Exact && value_type == ValueType::Real
}

/// `exact` is the value's JSON text, which is needed only where it [`is_rounded`].
pub fn write_shown(
    encoding: Encoding,
    value_type: ValueType,
    value: Value,
    exact: &[u8],
    out: &mut Vec<u8>,
) {
    if is_rounded(encoding, value_type) && number::kind_of(exact).is_some() {
        out.extend_from_slice(exact);
    } else if let ValueType::Decimal(size) = value_type
        && let Some(number) = ExactNumber::of(value)
    {
        number.write(size.scale(), out);
    } else if matches!(encoding, Encoding::Bool | Encoding::NaN) || value_type == ValueType::Digits
    {
        encoding.write(value, out);
    } else {
        Encoding::Text.write(value, out);
    }
}
