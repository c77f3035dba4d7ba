//! An exact number of up to 38 digits.

use crate::base::value::Value;
use crate::json::number;
use crate::rules::DecimalSize;

/// `units` ÷ 10^`scale`, with no zero at the end of its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExactNumber {
    units: i128,
    scale: u8,
}

fn power_of_ten(exponent: u8) -> Option<i128> {
    10_i128.checked_pow(exponent.into())
}

impl ExactNumber {
    /// A double gives back any decimal of so many digits.
    pub const DIGITS_OF_A_DOUBLE: u8 = 15;

    pub fn new(mut units: i128, mut scale: u8) -> Self {
        while scale > 0 && units % 10 == 0 {
            units /= 10;
            scale -= 1;
        }
        Self { units, scale }
    }

    /// `None` unless the text is a JSON number of a size that a column could hold.
    pub fn parse(text: &[u8]) -> Option<Self> {
        number::kind_of(text)?;
        let text = str::from_utf8(text).ok()?;
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let fraction = fraction.trim_end_matches('0');
        let mut units = 0_i128;
        for digit in whole
            .bytes()
            .chain(fraction.bytes())
            .filter(u8::is_ascii_digit)
        {
            units = units.checked_mul(10)?.checked_add((digit - b'0').into())?;
        }
        if text.starts_with('-') {
            units = -units;
        }
        let scale = fraction.len() as i64 - i64::from(exponent.parse::<i32>().ok()?);
        let shift = u8::try_from(scale.abs()).ok()?;
        Some(match scale {
            0.. => Self::new(units, shift),
            _ => Self::new(units.checked_mul(power_of_ten(shift)?)?, 0),
        })
    }

    /// The number that a column's value stands for.
    pub fn of(value: Value) -> Option<Self> {
        match value {
            Value::Integer(integer) => Some(Self::new(integer.into(), 0)),
            Value::Real(real) => Self::parse(zmij::Buffer::new().format(real).as_bytes()),
            Value::Text(text) => Self::parse(text),
            Value::Null | Value::Blob(_) => None,
        }
    }

    /// The digits that it needs after its point.
    pub fn scale(self) -> u8 {
        self.scale
    }

    /// The number times 10^`scale`, rounded down.
    pub fn floor_at(self, scale: u8) -> Option<i128> {
        let factor = power_of_ten(scale.abs_diff(self.scale))?;
        if scale >= self.scale {
            self.units.checked_mul(factor)
        } else {
            Some(self.units.div_euclid(factor))
        }
    }

    /// The integer that a column of this size has for it. `None` unless that is exact.
    pub fn units_in(self, size: DecimalSize) -> Option<i128> {
        let units = self.floor_at(size.scale())?;
        let limit = power_of_ten(size.precision())?.unsigned_abs();
        (self.scale <= size.scale() && units.unsigned_abs() < limit).then_some(units)
    }

    /// The double that stands for it in a row. A number with more digits is a text there.
    pub fn as_real(self) -> Option<f64> {
        let limit = power_of_ten(Self::DIGITS_OF_A_DOUBLE)?.unsigned_abs();
        if self.units.unsigned_abs() >= limit {
            return None;
        }
        // Up to 10^22 both are exact doubles, so their quotient is the nearest one.
        match self.scale {
            0..=22 => Some(self.units as f64 / power_of_ten(self.scale)? as f64),
            scale => format!("{}e-{scale}", self.units).parse().ok(),
        }
    }

    /// Writes it with at least so many digits after its point.
    pub fn write(self, places: u8, out: &mut Vec<u8>) {
        let mut printer = itoa::Buffer::new();
        let digits = printer.format(self.units.unsigned_abs()).as_bytes();
        let scale = usize::from(self.scale);
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
        if self.units < 0 {
            out.push(b'-');
        }
        out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
        if places.max(self.scale) > 0 {
            out.push(b'.');
            out.resize(out.len() + scale - fraction.len(), b'0');
            out.extend_from_slice(fraction);
            out.resize(out.len() + usize::from(places).saturating_sub(scale), b'0');
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_fits_only_if_no_digit_is_lost() {
        let size = DecimalSize::new(5, 2).unwrap();
        for (text, units) in [
            ("0", Some(0)),
            ("-0.05", Some(-5)),
            ("999.99", Some(99_999)),
            ("1.2300000000000000000000000000000000000000000", Some(123)),
            ("1.5E+2", Some(15_000)),
            ("1200e-4", Some(12)),
            ("1000", None),
            ("-1000", None),
            ("0.001", None),
            ("1e400", None),
            ("1e-400", None),
            ("NaN", None),
        ] {
            let found =
                ExactNumber::parse(text.as_bytes()).and_then(|number| number.units_in(size));
            assert_eq!(found, units, "{text}");
        }
    }

    #[test]
    fn its_double_or_its_text_gives_it_back() {
        for text in [
            "0",
            "-0.007",
            "19.9",
            "999999999999999",
            "0.000000000000000000000000123",
            "-12345678901234567.89",
        ] {
            let number = ExactNumber::parse(text.as_bytes()).unwrap();
            let mut out = Vec::new();
            number.write(0, &mut out);
            assert_eq!(out, text.as_bytes());
            let stored = number.as_real().map_or(Value::Text(&out), Value::Real);
            assert_eq!(ExactNumber::of(stored), Some(number), "{text}");
        }
    }
}
