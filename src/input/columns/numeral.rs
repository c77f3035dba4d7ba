//! Numbers as people and spreadsheets write them: `1,200.50`, `1.200,50`, `1'200`.

use crate::input::options::Decimal;
use crate::json::{Kind, number};

const CURRENCIES: &str = "$€£¥₹";

/// What a number's spelling says about the decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalSign {
    /// Nothing, and it does not matter: `1200`.
    Whole,
    /// `1.5` or `1,200.50`.
    Point,
    /// `1,5` or `1.200,50`.
    Comma,
    /// `1.200`.
    UnclearPoint,
    /// `1,200`; also `192.168.100.200`, which is a number only beside decimal commas.
    Unclear,
}

impl DecimalSign {
    /// `None` if the text is no number with either mark.
    pub fn of(text: &[u8]) -> Option<Self> {
        let text = text.trim_ascii();
        if number::kind_of(text) == Some(Kind::Integer) {
            return Some(Self::Whole);
        }
        let has_comma = text.contains(&b',');
        let has_point = text.contains(&b'.');
        match (
            NumeralParts::of(text, Decimal::Point).is_some(),
            NumeralParts::of(text, Decimal::Comma).is_some(),
        ) {
            (false, false) => None,
            (true, false) => Some(Self::Point),
            (false, true) if has_comma => Some(Self::Comma),
            (false, true) => Some(Self::Unclear),
            (true, true) if has_comma => Some(Self::Unclear),
            (true, true) if has_point => Some(Self::UnclearPoint),
            (true, true) => Some(Self::Whole),
        }
    }
}

/// Writes a text as a JSON number. Returns false, having written nothing, if it is none with this mark.
pub fn write_number(text: &[u8], decimal: Decimal, out: &mut Vec<u8>) -> bool {
    let Some(parts) = NumeralParts::of(text.trim_ascii(), decimal) else {
        return false;
    };
    if parts.is_negative {
        out.push(b'-');
    }
    if parts.whole.is_empty() {
        out.push(b'0');
    }
    out.extend(parts.whole.iter().filter(|byte| byte.is_ascii_digit()));
    if !parts.fraction.is_empty() {
        out.push(b'.');
        out.extend_from_slice(parts.fraction);
    }
    out.extend_from_slice(parts.exponent);
    true
}

/// A cell's value with a decimal point and with a decimal comma, or twice the one that it has. A currency's sign is
/// passed over.
pub fn values_of(text: &[u8]) -> Option<[f64; 2]> {
    let text = str::from_utf8(text).ok()?;
    let is_plain = matches!(
        text.as_bytes(),
        [b'-' | b'0'..=b'9', .., b'0'..=b'9'] | [b'0'..=b'9']
    ) && !matches!(text.as_bytes(), [.., b'.', _, _, _]);
    if is_plain && let Ok(value) = text.parse() {
        return Some([value; 2]);
    }
    let bare = text.trim_matches(|character: char| {
        character.is_whitespace() || CURRENCIES.contains(character)
    });
    let [point, comma] = [Decimal::Point, Decimal::Comma].map(|decimal| {
        let mut number = Vec::new();
        write_number(bare.as_bytes(), decimal, &mut number);
        str::from_utf8(&number).ok()?.parse::<f64>().ok()
    });
    Some([point.or(comma)?, comma.or(point)?])
}

/// Whether a text is no number only for lack of more digits, as `12.` is.
pub fn is_half_a_number(text: &[u8]) -> bool {
    DecimalSign::of(text).is_none() && DecimalSign::of(&[text, b"0"].concat()).is_some()
}

/// Whether a text is a number with a sign that a JSON number has no place for: `$5`, `5 %`, `(5)` or `5-`.
pub fn is_decorated_number(text: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(text) else {
        return false;
    };
    let bare = text.trim_matches(|character: char| {
        character.is_whitespace() || CURRENCIES.contains(character) || "%()-".contains(character)
    });
    DecimalSign::of(bare.as_bytes()).is_some()
}

/// Whether a text is a number in the one spelling that ids are made from.
pub fn is_canonical(text: &[u8]) -> bool {
    let Some(kind) = number::kind_of(text) else {
        return false;
    };
    let mut canonical = Vec::new();
    number::write_canonical(text, kind, &mut canonical);
    canonical == text
}

struct NumeralParts<'a> {
    is_negative: bool,
    /// With the marks between its thousands.
    whole: &'a [u8],
    fraction: &'a [u8],
    /// With its `e`.
    exponent: &'a [u8],
}

impl<'a> NumeralParts<'a> {
    fn of(text: &'a [u8], decimal: Decimal) -> Option<Self> {
        let unsigned = text
            .strip_prefix(b"-")
            .or_else(|| text.strip_prefix("−".as_bytes()))
            .unwrap_or(text);
        if !matches!(unsigned.first(), Some(b'0'..=b'9' | b'.')) {
            return None;
        }
        let (mantissa, exponent) =
            unsigned.split_at(memchr::memchr2(b'e', b'E', unsigned).unwrap_or(unsigned.len()));
        if !exponent.is_empty() && !is_exponent(&exponent[1..]) {
            return None;
        }
        let mark = if decimal == Decimal::Point {
            b'.'
        } else {
            b','
        };
        let (whole, fraction) = match mantissa.iter().position(|&byte| byte == mark) {
            Some(at) if is_digits(&mantissa[at + 1..]) => (&mantissa[..at], &mantissa[at + 1..]),
            Some(_) => return None,
            None => (mantissa, &[][..]),
        };
        // A zero in front marks a code, such as a postal one.
        let is_good = match whole {
            [] | [b'0'] => true,
            [b'0', ..] => false,
            _ => {
                is_digits(whole)
                    || (exponent.is_empty() && is_grouped(whole, decimal, !fraction.is_empty()))
            }
        };
        is_good.then_some(Self {
            is_negative: unsigned.len() < text.len(),
            whole,
            fraction,
            exponent,
        })
    }
}

fn is_digits(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}

fn is_exponent(text: &[u8]) -> bool {
    match text {
        [b'+' | b'-', digits @ ..] => is_digits(digits),
        digits => is_digits(digits),
    }
}

/// Digits in groups of three, with one kind of mark between them.
fn is_grouped(whole: &[u8], decimal: Decimal, has_fraction: bool) -> bool {
    let Ok(whole) = str::from_utf8(whole) else {
        return false;
    };
    let Some(separator) = whole.chars().find(|character| !character.is_ascii_digit()) else {
        return false;
    };
    let is_separator = match separator {
        ',' => decimal == Decimal::Point,
        '.' => decimal == Decimal::Comma,
        // Without a fraction, `555 123 456` is more likely a telephone number.
        ' ' => has_fraction,
        _ => matches!(separator, '\'' | '’' | '\u{a0}' | '\u{202f}'),
    };
    let mut groups = whole.split(separator);
    is_separator
        && groups
            .next()
            .is_some_and(|first| (1..=3).contains(&first.len()))
        && groups.all(|group| group.len() == 3 && is_digits(group.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spelling_has_a_value_with_one_mark_or_both() {
        for (text, numeral, with_point, with_comma) in [
            (" 5 ", DecimalSign::Whole, "5", "5"),
            ("1'200", DecimalSign::Whole, "1200", "1200"),
            ("-1,200.50", DecimalSign::Point, "-1200.50", ""),
            ("1,200,300", DecimalSign::Point, "1200300", ""),
            ("0.125", DecimalSign::Point, "0.125", ""),
            ("1.250e3", DecimalSign::Point, "1.250e3", ""),
            (".5", DecimalSign::Point, "0.5", ""),
            ("−1,99", DecimalSign::Comma, "", "-1.99"),
            ("1234,567", DecimalSign::Comma, "", "1234.567"),
            ("1.200,5", DecimalSign::Comma, "", "1200.5"),
            ("1 200,5", DecimalSign::Comma, "", "1200.5"),
            ("1,5E+03", DecimalSign::Comma, "", "1.5E+03"),
            ("1.200", DecimalSign::UnclearPoint, "1.200", "1200"),
            ("1,200", DecimalSign::Unclear, "1200", "1.200"),
            ("192.168.100.200", DecimalSign::Unclear, "", "192168100200"),
        ] {
            assert_eq!(DecimalSign::of(text.as_bytes()), Some(numeral), "{text}");
            for (decimal, expected) in [(Decimal::Point, with_point), (Decimal::Comma, with_comma)]
            {
                let mut out = Vec::new();
                write_number(text.as_bytes(), decimal, &mut out);
                assert_eq!(out, expected.as_bytes(), "{text}");
            }
        }
    }

    #[test]
    fn codes_and_lists_are_no_numbers() {
        for text in [
            "",
            "-",
            ".",
            "007",
            "+1",
            "1.",
            "1,",
            "1,2,3",
            "1.2.3",
            "555 123 456",
            "1e",
            ".e1",
            "01,5",
            ".200,5",
        ] {
            assert_eq!(DecimalSign::of(text.as_bytes()), None, "{text}");
        }
    }
}
