//! A string that spells a number, such as `"10"` or `"12.50"`, and can be spelled again from that number.

use super::types::ValueType;
use crate::base::value::Value;
use crate::json::{Kind, number};

/// A double gives back any decimal of so many digits.
const SAFE_DIGITS: usize = 15;
const LONGEST: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Numeral<'a> {
    text: &'a [u8],
    pub value_type: ValueType,
    /// The digits after its point.
    pub places: u8,
}

impl<'a> Numeral<'a> {
    #[inline(always)]
    pub fn of(text: &'a [u8]) -> Option<Self> {
        match text {
            [b'-' | b'0'..=b'9', ..] if text.len() <= LONGEST => Self::read(text),
            _ => None,
        }
    }

    fn read(text: &'a [u8]) -> Option<Self> {
        if number::kind_of(text)? == Kind::Integer {
            let integer = number::to_integer(text).filter(|_| text != b"-0")?;
            return Some(Self {
                text,
                value_type: ValueType::of_integer(integer),
                places: 0,
            });
        }
        let last_mark = text.iter().rposition(|byte| !byte.is_ascii_digit())?;
        let numeral = Self {
            text,
            value_type: ValueType::Real,
            places: (text.len() - last_mark - 1) as u8,
        };
        let is_exact = text[last_mark] == b'.'
            && (text.len() <= SAFE_DIGITS
                || Self::spell(numeral.value(), numeral.places)?.as_bytes() == text);
        is_exact.then_some(numeral)
    }

    pub fn value(self) -> Value<'a> {
        match self.places {
            0 => number::to_integer(self.text).map_or(Value::Null, Value::Integer),
            _ => Value::Real(number::to_real(self.text).0),
        }
    }

    /// The string of a stored number. `None` if the user has changed it to a value that has no such spelling.
    pub fn spell(value: Value, places: u8) -> Option<String> {
        match value {
            Value::Integer(integer) => Some(integer.to_string()),
            Value::Real(real) => Some(format!("{real:.*}", usize::from(places)))
                .filter(|text| text.parse() == Ok(real)),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_numeral_is_spelled_again_as_it_came() {
        for text in [
            "0",
            "-7",
            "12.50",
            "-0.0",
            "0.30000000000000004",
            "9223372036854775807",
        ] {
            let numeral = Numeral::of(text.as_bytes()).unwrap();
            assert_eq!(
                Numeral::spell(numeral.value(), numeral.places).unwrap(),
                text
            );
        }
        for text in [
            "",
            "-",
            "-0",
            "007",
            "+1",
            "1 ",
            "1.",
            "1e3",
            "1.5e3",
            "NaN",
            "9223372036854775808",
            "0.12345678901234567890",
        ] {
            assert_eq!(Numeral::of(text.as_bytes()), None, "{text}");
        }
    }
}
