//! Numbers as decimal text. The canonical form never passes through a double.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

use super::limits::SHORT_NUMBER;
use super::tree::Kind;

#[inline(always)]
fn digits_end(text: &[u8], from: usize) -> Option<usize> {
    let rest = text.get(from..)?;
    let count = match rest.first_chunk().map(leading_digits) {
        Some(count @ ..8) => count,
        _ => rest.iter().take_while(|byte| byte.is_ascii_digit()).count(),
    };
    (count > 0).then_some(from + count)
}

/// Counts with no loop, since the processor cannot foresee how long a number is.
#[inline(always)]
fn leading_digits(bytes: &[u8; 8]) -> usize {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let values = u64::from_le_bytes(*bytes) ^ (ONES * u64::from(b'0'));
    // A value above 9 gets its high bit. Only such a one can carry into the bytes after it.
    let others = (values.wrapping_add(ONES * (0x80 - 10)) | values) & (ONES * 0x80);
    others.trailing_zeros() as usize / 8
}

/// The kind and length of the JSON number that `text` starts with.
#[inline(always)]
pub fn scan(text: &[u8]) -> Option<(Kind, usize)> {
    scan_with_exponent(text).map(|(kind, length, _)| (kind, length))
}

/// Like `scan`, and tells whether it has an exponent.
#[inline(always)]
pub(super) fn scan_with_exponent(text: &[u8]) -> Option<(Kind, usize, bool)> {
    let first = usize::from(*text.first()? == b'-');
    let whole_end = if *text.get(first)? == b'0' {
        first + 1
    } else {
        digits_end(text, first)?
    };
    let mut end = whole_end;
    if text.get(end) == Some(&b'.') {
        end = digits_end(text, end + 1)?;
    }
    let has_exponent = matches!(text.get(end), Some(b'e' | b'E'));
    if has_exponent {
        end = digits_end(
            text,
            end + 1 + usize::from(matches!(text.get(end + 1), Some(b'+' | b'-'))),
        )?;
    }
    Some((
        if end == whole_end {
            Kind::Integer
        } else {
            Kind::Decimal
        },
        end,
        has_exponent,
    ))
}

/// The kind of a text that is one JSON number and nothing else.
pub fn kind_of(text: &[u8]) -> Option<Kind> {
    scan(text)
        .filter(|&(_, length)| length == text.len())
        .map(|(kind, _)| kind)
}

/// Whether a text is one JSON number, `NaN` or an infinity.
pub fn is_any_number(text: &[u8]) -> bool {
    kind_of(text).is_some() || matches!(text, b"NaN" | b"Infinity" | b"-Infinity")
}

/// A valid number as `0.digits × 10^(exponent + point)`, with no zero at either end of the digits.
struct NumberParts<'a> {
    negative: bool,
    digits: Vec<u8>,
    point: i128,
    exponent_negative: bool,
    exponent: &'a [u8],
}

/// More digits than this may overflow an `i128`.
const SHORT_EXPONENT: usize = 36;

impl<'a> NumberParts<'a> {
    fn of(number: &'a [u8]) -> Self {
        let (mantissa, exponent) =
            number.split_at(memchr::memchr2(b'e', b'E', number).unwrap_or(number.len()));
        let negative = mantissa[0] == b'-';
        let mantissa = &mantissa[usize::from(negative)..];
        let whole = memchr::memchr(b'.', mantissa).unwrap_or(mantissa.len());
        let mut digits: Vec<u8> = mantissa
            .iter()
            .copied()
            .filter(u8::is_ascii_digit)
            .collect();
        let zeros = digits.iter().take_while(|&&digit| digit == b'0').count();
        digits.drain(..zeros);
        digits.truncate(
            digits
                .iter()
                .rposition(|&digit| digit != b'0')
                .map_or(0, |last| last + 1),
        );
        let significant = exponent
            .iter()
            .position(|byte| (b'1'..=b'9').contains(byte))
            .unwrap_or(exponent.len());
        Self {
            negative,
            digits,
            point: whole as i128 - zeros as i128,
            exponent_negative: exponent.contains(&b'-'),
            exponent: &exponent[significant..],
        }
    }

    /// How many digits stand before the decimal point; saturated for an absurd exponent.
    fn magnitude(&self) -> i128 {
        let size = match self.exponent.len() {
            0..=SHORT_EXPONENT => self
                .exponent
                .iter()
                .fold(0, |sum, &digit| sum * 10 + i128::from(digit - b'0')),
            _ => i128::MAX / 2,
        };
        self.point + if self.exponent_negative { -size } else { size }
    }

    /// The size of the exponent in scientific notation, by long addition so that any length works.
    fn scientific_exponent(&self) -> Vec<u8> {
        if self.exponent.len() <= SHORT_EXPONENT {
            return (self.magnitude() - 1).abs().to_string().into_bytes();
        }
        let mut carry = if self.exponent_negative {
            1 - self.point
        } else {
            self.point - 1
        };
        let mut sum = [b"0", self.exponent].concat();
        for digit in sum.iter_mut().rev() {
            let total = i128::from(*digit - b'0') + carry;
            *digit = b'0' + total.rem_euclid(10) as u8;
            carry = total.div_euclid(10);
        }
        sum.into_iter().skip_while(|&digit| digit == b'0').collect()
    }

    fn sign(&self) -> i8 {
        if self.digits.is_empty() {
            0
        } else if self.negative {
            -1
        } else {
            1
        }
    }
}

/// Whether a valid number is plainly in ECMAScript's layout already.
#[inline(always)]
fn is_canonical(number: &[u8], kind: Kind) -> bool {
    is_canonical_without_exponent(number, kind) && number.iter().all(|&byte| byte <= b'9')
}

#[inline(always)]
pub(super) fn is_canonical_without_exponent(number: &[u8], kind: Kind) -> bool {
    if kind == Kind::Integer {
        return number.len() <= 21 && number != b"-0";
    }
    let unsigned = number.strip_prefix(b"-").unwrap_or(number);
    number.len() <= 21 && !unsigned.starts_with(b"0.000000") && !number.ends_with(b"0")
}

/// Writes a valid JSON number in ECMAScript's layout, from its exact digits.
pub fn write_canonical(number: &[u8], kind: Kind, out: &mut Vec<u8>) {
    if is_canonical(number, kind) {
        out.extend_from_slice(number);
    } else {
        lay_out(&NumberParts::of(number), out);
    }
}

fn lay_out(parts: &NumberParts, out: &mut Vec<u8>) {
    let digits = parts.digits.as_slice();
    match parts.sign() {
        0 => return out.push(b'0'),
        -1 => out.push(b'-'),
        _ => {}
    }
    match parts.magnitude() {
        whole @ 1..=21 => {
            let whole = whole as usize;
            let (before, after) = digits.split_at(whole.min(digits.len()));
            out.extend_from_slice(before);
            out.extend(std::iter::repeat_n(b'0', whole - before.len()));
            write_fraction(after, out);
        }
        zeros @ -5..=0 => {
            out.extend_from_slice(&b"0.00000"[..2 + -zeros as usize]);
            out.extend_from_slice(digits);
        }
        magnitude => {
            out.push(digits[0]);
            write_fraction(&digits[1..], out);
            out.extend_from_slice(if magnitude > 0 { b"e+" } else { b"e-" });
            out.extend_from_slice(&parts.scientific_exponent());
        }
    }
}

fn write_fraction(digits: &[u8], out: &mut Vec<u8>) {
    if !digits.is_empty() {
        out.push(b'.');
        out.extend_from_slice(digits);
    }
}

/// Orders two valid JSON numbers by their exact values.
pub fn compare(a: &[u8], b: &[u8]) -> Ordering {
    let (a, b) = (NumberParts::of(a), NumberParts::of(b));
    let by_size = || {
        a.magnitude()
            .cmp(&b.magnitude())
            .then_with(|| a.digits.cmp(&b.digits))
    };
    match (a.sign(), b.sign()) {
        (1, 1) => by_size(),
        (-1, -1) => by_size().reverse(),
        (a, b) => a.cmp(&b),
    }
}

/// An integer literal's value, if it fits 64 signed bits.
#[inline]
pub fn to_integer(literal: &[u8]) -> Option<i64> {
    if literal.len() <= 18 {
        return Some(short_to_integer(literal));
    }
    let (sign, digits) = sign_and_digits(literal);
    digits.iter().try_fold(0i64, |sum, &digit| {
        sum.checked_mul(10)?
            .checked_add(sign * i64::from(digit - b'0'))
    })
}

/// Up to 18 digits cannot overflow.
#[inline(always)]
pub fn short_to_integer(literal: &[u8]) -> i64 {
    let (sign, digits) = sign_and_digits(literal);
    let add = |sum: i64, digit: &u8| sum * 10 + i64::from(digit - b'0');
    sign * digits.iter().fold(0, add)
}

#[inline(always)]
fn sign_and_digits(literal: &[u8]) -> (i64, &[u8]) {
    let unsigned = literal.strip_prefix(b"-");
    unsigned.map_or((1, literal), |digits| (-1, digits))
}

/// The value of a valid number in any spelling, if it is whole and fits 64 signed bits.
pub fn to_whole(number: &[u8]) -> Option<i64> {
    let mut canonical = Vec::new();
    write_canonical(number, Kind::Decimal, &mut canonical);
    (kind_of(&canonical) == Some(Kind::Integer)).then(|| to_integer(&canonical))?
}

/// The nearest double to a valid number, and whether printing that gives the same number back.
#[inline]
pub fn to_real(number: &[u8]) -> (f64, bool) {
    if number.len() <= SHORT_NUMBER && number.iter().all(|&byte| byte <= b'9') {
        return (short_to_real(number), true);
    }
    parse_real(number)
}

/// The digits of a short number and a power of ten are both exact doubles, so their quotient is the nearest one.
#[inline(always)]
pub fn short_to_real(number: &[u8]) -> f64 {
    const POWERS: [f64; 16] = [
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
    ];
    let digits = number.strip_prefix(b"-").unwrap_or(number);
    let mut whole = 0;
    let mut fraction_length = 0;
    for (position, &byte) in digits.iter().enumerate() {
        let is_point = byte == b'.';
        let longer = whole * 10 + i64::from(byte & 15);
        whole = select_unpredictable(is_point, whole, longer);
        fraction_length =
            select_unpredictable(is_point, digits.len() - position - 1, fraction_length);
    }
    let size = whole as f64 / POWERS[fraction_length % POWERS.len()];
    if digits.len() < number.len() {
        -size
    } else {
        size
    }
}

fn parse_real(number: &[u8]) -> (f64, bool) {
    let real: f64 = str::from_utf8(number)
        .ok()
        .and_then(|text| text.parse().ok())
        .unwrap_or(f64::NAN);
    // A double holds any 15 digits.
    let exact = (number.len() <= 15 && real.is_normal())
        || (real.is_finite() && {
            let mut printer = zmij::Buffer::new();
            let printed = printer.format_finite(real).as_bytes();
            printed == number || compare(printed, number).is_eq()
        });
    (real, exact)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn canonical(number: &str) -> String {
        let mut out = Vec::new();
        write_canonical(
            number.as_bytes(),
            kind_of(number.as_bytes()).unwrap(),
            &mut out,
        );
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn numbers_are_laid_out_from_their_digits() {
        for (number, expected) in [
            ("1.0", "1"),
            ("1e0", "1"),
            ("-0", "0"),
            ("-0.0e5", "0"),
            ("9007199254740993", "9007199254740993"),
            ("1e20", "100000000000000000000"),
            ("1e21", "1e+21"),
            ("0.000001", "0.000001"),
            ("0.0000001", "1e-7"),
            ("-0.00000012", "-1.2e-7"),
            ("12.50", "12.5"),
            ("1234567890123456789012", "1.234567890123456789012e+21"),
            (
                "12e999999999999999999999999999999",
                "1.2e+1000000000000000000000000000000",
            ),
            (
                "12e9999999999999999999999999999999999999999",
                "1.2e+10000000000000000000000000000000000000000",
            ),
            (
                "100e-10000000000000000000000000000000000000000",
                "1e-9999999999999999999999999999999999999998",
            ),
        ] {
            assert_eq!(canonical(number), expected, "{number}");
        }
    }

    #[test]
    fn a_double_is_exact_only_if_it_prints_the_same_number() {
        for (number, exact) in [
            ("0.1", true),
            ("0.0", true),
            ("0.30000000000000004", true),
            ("0.10000000000000001", false),
            ("1e400", false),
            ("1e-400", false),
            ("4e-324", false),
        ] {
            assert_eq!(to_real(number.as_bytes()).1, exact, "{number}");
        }
    }

    #[test]
    fn short_decimals_read_as_the_standard_library_reads_them() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let bound = 10_i64.pow(random.u32(0..8));
            let (whole, fraction) = (random.i64(-bound..bound), random.i64(0..bound));
            let number = format!("{whole}.{fraction:0width$}", width = random.usize(1..8));
            assert_eq!(
                to_real(number.as_bytes()),
                parse_real(number.as_bytes()),
                "{number}"
            );
        }
        assert!(to_real(b"-0.0").0.is_sign_negative());
    }

    #[test]
    fn numbers_order_by_value() {
        let ascending = [
            "-1e3",
            "-9.5",
            "0",
            "1e-9",
            "9",
            "10",
            "9007199254740992",
            "9007199254740993",
        ];
        assert!(ascending.is_sorted_by(|a, b| compare(a.as_bytes(), b.as_bytes()).is_lt()));
    }
}
