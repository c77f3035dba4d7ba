//! Integers and doubles as JSON text.

use crate::base::value::append_block;

const EIGHT_DIGITS: u32 = 100_000_000;
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

#[inline(always)]
pub fn write_integer(integer: impl itoa::Integer + TryInto<u32>, out: &mut Vec<u8>) {
    match integer.try_into() {
        Ok(small @ ..EIGHT_DIGITS) => write_small(small, out),
        _ => out.extend_from_slice(itoa::Buffer::new().format(integer).as_bytes()),
    }
}

/// Writes a double in the fewest digits that read back as it. Ids follow from this text, so its exponent has no plus.
pub fn write_real(real: f64, out: &mut Vec<u8>) {
    let mut printer = zmij::Buffer::new();
    match real {
        f64::INFINITY => out.extend_from_slice(b"Infinity"),
        f64::NEG_INFINITY => out.extend_from_slice(b"-Infinity"),
        ..=-1e16 | 1e16.. => out.extend(printer.format(real).bytes().filter(|&byte| byte != b'+')),
        _ => out.extend_from_slice(printer.format(real).as_bytes()),
    }
}

/// Whether `write_real` gives a finite double an exponent.
pub fn has_exponent(real: f64) -> bool {
    real != 0.0 && !(1e-5..1e16).contains(&real.abs())
}

/// Like `write_real`, but far sooner, for a double such as a price. Returns false, and writes nothing, for any other.
///
/// No two decimals of up to 15 digits are the same double, so one that reads back as it is its shortest.
#[inline(always)]
pub fn write_short_real(real: f64, out: &mut Vec<u8>) -> bool {
    let size = real.abs();
    let millionths = (size * 1e6 + 0.5) as i64;
    let is_in_range = (1e-4..1e8).contains(&size) || size == 0.0;
    if !is_in_range || millionths as f64 / 1e6 != size {
        return false;
    }
    if real.is_sign_negative() {
        out.push(b'-');
    }
    write_small((millionths / 1_000_000) as u32, out);
    // The first of these seven digits is a zero, in whose place the point comes.
    let digits = digits_of((millionths % 1_000_000) as u32) >> 8;
    let length = 8 - (digits | 1 << 8).leading_zeros() as usize / 8;
    let mut text = (digits | ZEROS).to_le_bytes();
    text[0] = b'.';
    append_block(out, &text, length);
    true
}

/// With no loop and no branch, since the processor cannot foresee how long a number is.
#[inline(always)]
fn write_small(number: u32, out: &mut Vec<u8>) {
    let digits = digits_of(number);
    let zeros = (digits | 1 << 56).trailing_zeros() as usize / 8;
    append_block(
        out,
        &(digits >> (8 * zeros) | ZEROS).to_le_bytes(),
        8 - zeros,
    );
}

/// The last eight digits of a number, with zeros before them.
#[inline(always)]
pub fn eight_digits(number: u32) -> [u8; 8] {
    (digits_of(number % EIGHT_DIGITS) | ZEROS).to_le_bytes()
}

/// Eight digits, the first in the lowest byte. Each step divides all the parts at once, by multiplying.
#[inline(always)]
fn digits_of(number: u32) -> u64 {
    let fours = u64::from(number / 10_000) | u64::from(number % 10_000) << 32;
    let hundreds = ((fours * 10_486) >> 20) & 0x7F_0000_007F;
    let twos = hundreds | (fours - 100 * hundreds) << 16;
    let tens = ((twos * 103) >> 10) & 0x000F_000F_000F_000F;
    tens | (twos - 10 * tens) << 8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_have_their_digits() {
        let edges = (0..19).flat_map(|power| [-1, 0, 1].map(|step| 10i64.pow(power) + step));
        for integer in edges.chain((-9..100_000_009).step_by(997)).chain(0..10_001) {
            let mut out = Vec::new();
            write_integer(integer, &mut out);
            assert_eq!(out, integer.to_string().as_bytes());
        }
    }

    /// Stored ids were hashed from the text that ryu gives.
    #[test]
    fn doubles_keep_their_spelling() {
        let random = &mut fastrand::Rng::with_seed(1);
        let mut reals = vec![0.0, f64::NAN, f64::MAX, f64::MIN_POSITIVE, 5e-324];
        for power in -30..30 {
            let round: f64 = format!("1e{power}").parse().unwrap();
            reals.extend([round.next_down(), round, round.next_up()]);
        }
        for _ in 0..40_000 {
            let digits = random.u64(..) >> random.u32(..64);
            reals.push(digits as f64 / 10f64.powi(random.i32(0..12)));
            reals.push(f64::from(f32::from_bits(random.u32(..))));
            reals.push(f64::from_bits(random.u64(..)));
        }
        let mut short_count = 0;
        let finite = reals.into_iter().filter(|real| !real.is_infinite());
        for real in finite.flat_map(|real| [real, -real]) {
            let (mut any, mut short) = (Vec::new(), Vec::new());
            write_real(real, &mut any);
            assert_eq!(str::from_utf8(&any), Ok(ryu::Buffer::new().format(real)));
            assert!(real.is_nan() || has_exponent(real) == any.contains(&b'e'));
            if write_short_real(real, &mut short) {
                assert_eq!(short, any);
                short_count += 1;
            } else {
                assert!(short.is_empty());
            }
        }
        assert!(short_count > 10_000);
    }
}
