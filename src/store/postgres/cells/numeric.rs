//! The binary form of `numeric`: groups of four digits on each side of the point.

use crate::schema::plan::MOST_NUMERIC_DIGITS;

const MOST_PLACES: usize = 16_383;

/// The digits before and after the point of a number with no sign and no exponent.
fn sides(digits: &[u8]) -> (&[u8], &[u8]) {
    match memchr::memchr(b'.', digits) {
        Some(point) => (&digits[..point], &digits[point + 1..]),
        None => (digits, &[]),
    }
}

/// Whether `numeric` holds a number that has no exponent.
pub fn fits(number: &[u8]) -> bool {
    let (whole, fraction) = sides(number.strip_prefix(b"-").unwrap_or(number));
    // The count of groups must fit 15 bits, too.
    whole.len() + fraction.len() <= MOST_NUMERIC_DIGITS - 8 && fraction.len() <= MOST_PLACES
}

/// Takes a number that `fits`, or `inf` with any sign.
pub fn write(number: &[u8], out: &mut Vec<u8>) {
    let digits = number.strip_prefix(b"-").unwrap_or(number);
    let is_negative = digits.len() < number.len();
    let mut put = |word: u16| out.extend_from_slice(&word.to_be_bytes());
    if digits == b"inf" {
        let sign = if is_negative { 0xF000 } else { 0xD000 };
        return [0, 0, sign, 0].into_iter().for_each(put);
    }
    let (whole, fraction) = sides(digits);
    let group = |digits: &[u8]| {
        digits
            .iter()
            .fold(0, |sum, digit| sum * 10 + u16::from(digit - b'0'))
    };
    let whole_groups = whole.len().div_ceil(4);
    put((whole_groups + fraction.len().div_ceil(4)) as u16);
    put((whole_groups as u16).wrapping_sub(1));
    put(if is_negative { 0x4000 } else { 0 });
    put(fraction.len() as u16);
    whole.rchunks(4).rev().for_each(|digits| put(group(digits)));
    for digits in fraction.chunks(4) {
        put(group(digits) * 10_u16.pow(4 - digits.len() as u32));
    }
}
