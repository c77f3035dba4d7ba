//! Counts a column's values by kind, for destinations whose columns have one type.

use serde::{Deserialize, Serialize};

use super::numeral::Numeral;
use super::time::{TimeTally, TimeTypes};
use super::types::{StoredType, ValueType, ValueTypes};
use crate::rules::{ColumnType, EpochUnit};

const LONGEST_CODE: usize = 10;

/// What is stored as NULL, such as `NaN`, is not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Census {
    /// The types of the values other than numerals.
    pub types: ValueTypes,
    /// The types of the numbers that the numerals spell.
    pub numeral_types: ValueTypes,
    pub times: TimeTally,
    booleans: u64,
    numbers: u64,
    /// The texts that are no numerals.
    texts: u64,
    numerals: u64,
    /// The texts that are digits with a leading zero.
    padded: u64,
    /// The other short texts with a digit, such as `"SW1A"` and `"1.2.3"`.
    codes: u64,
    /// The texts that are JSON which is kept as it is.
    kept_as_json: u64,
    /// A bit for each number of digits that a numeral has after its point.
    places: u64,
    /// The same for the shorter spellings of those numerals, as `"1.1"` is one of `"1.10"`.
    shorter_places: u64,
}

impl Census {
    pub fn of(value_type: ValueType, count: u64) -> Self {
        let mut census = Self::default();
        census.add(value_type, count);
        census
    }

    pub fn of_json(count: u64) -> Self {
        Self {
            kept_as_json: count,
            ..Self::of(ValueType::Text, count)
        }
    }

    #[cfg(feature = "postgres")]
    pub fn is_all_json(&self) -> bool {
        self.kept_as_json > 0 && self.kept_as_json == self.total()
    }

    #[inline(always)]
    pub fn add(&mut self, value_type: ValueType, count: u64) {
        self.types = self.types.with(value_type);
        match value_type {
            ValueType::Nothing => {}
            ValueType::Boolean => self.booleans += count,
            ValueType::Text => {
                self.texts += count;
                self.times.add_other();
            }
            ValueType::Time(_) => self.texts += count,
            ValueType::Digits
            | ValueType::Integer
            | ValueType::WideInteger
            | ValueType::Real
            | ValueType::Decimal(_) => self.numbers += count,
        }
    }

    /// Also looks whether it is a time of a wanted kind.
    #[inline(always)]
    pub fn add_string(&mut self, text: &[u8], wanted: TimeTypes) {
        if wanted == TimeTypes::None {
            self.times.add_other();
        } else {
            self.times.add(text, wanted);
        }
        if let Some(numeral) = Numeral::of(text) {
            self.numeral_types = self.numeral_types.with(numeral.value_type);
            self.numerals += 1;
            let fraction = &text[text.len() - usize::from(numeral.places)..];
            let needed = fraction.iter().rposition(|&digit| digit != b'0');
            self.places |= 1 << numeral.places;
            self.shorter_places |= (1 << numeral.places) - (1 << needed.map_or(0, |last| last + 1));
            return;
        }
        self.types = self.types.with(ValueType::Text);
        self.texts += 1;
        if text.starts_with(b"0") && text.iter().all(u8::is_ascii_digit) {
            self.padded += 1;
        } else if text.len() <= LONGEST_CODE {
            self.codes += u64::from(has_digit(text));
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.types = self.types.union(other.types);
        self.numeral_types = self.numeral_types.union(other.numeral_types);
        self.times.merge(other.times);
        self.booleans += other.booleans;
        self.numbers += other.numbers;
        self.texts += other.texts;
        self.numerals += other.numerals;
        self.padded += other.padded;
        self.codes += other.codes;
        self.kept_as_json += other.kept_as_json;
        self.places |= other.places;
        self.shorter_places |= other.shorter_places;
    }

    pub fn total(&self) -> u64 {
        self.booleans + self.numbers + self.texts + self.numerals
    }

    /// The types of all the values, with numerals as the texts that they are.
    pub fn plain_types(&self) -> ValueTypes {
        match self.numerals {
            0 => self.types,
            _ => self.types.with(ValueType::Text),
        }
    }

    /// The same values under a `type` rule.
    pub fn converted(&self, to: ColumnType) -> Self {
        if to == ColumnType::TryTimestamp {
            let types = self.types.with(to.into());
            return Self { types, ..*self };
        }
        let mut census = Self::of(to.into(), self.total());
        census.times.has_nanoseconds =
            self.times.has_nanoseconds || to == ColumnType::Epoch(EpochUnit::Nanoseconds);
        census
    }

    /// The types of a column that had `earlier` and gets these values. Only its first values can make it one of times.
    pub fn added_to(&self, earlier: ValueTypes, detects_times: bool) -> ValueTypes {
        let types = self.plain_types();
        let is_open =
            detects_times && earlier.is_empty() && types.without(ValueType::Text).is_empty();
        let detected = self.times.only_kind().filter(|_| is_open);
        earlier.union(match earlier.time_kind().or(detected) {
            Some(kind) if self.times.fits(kind) => {
                types.without(ValueType::Text).with(ValueType::Time(kind))
            }
            _ => types,
        })
    }

    /// The values that need plain fields, where the column's own field has this rich type or none.
    pub fn beside(mut self, rich: Option<StoredType>) -> Self {
        match rich {
            Some(StoredType::Time(kind)) => {
                self.types = self.types.without(ValueType::Time(kind));
                if self.times.fits(kind) {
                    self.types = self.types.without(ValueType::Text);
                }
            }
            Some(StoredType::Decimal(size))
                if self.types.decimal().is_some_and(|own| own.is_within(size)) =>
            {
                self.types = self.types.without(ValueType::Decimal(size));
            }
            _ => {}
        }
        self.types = self.types.plain();
        self
    }

    /// With the numerals of this type as texts.
    pub fn without_numerals(mut self, value_type: ValueType) -> Self {
        if self.numeral_types.has(value_type) {
            self.numeral_types = self.numeral_types.without(value_type);
            self.types = self.types.with(ValueType::Text);
        }
        self
    }

    /// Whether the numerals are codes that only look like numbers. Where they outnumber the numbers, one leading zero
    /// shows that, and so does a chance that two of them spell one number.
    pub fn has_codes(&self) -> bool {
        let is_spelling_significant = self.padded > 0 || self.places & self.shorter_places != 0;
        self.codes > self.numbers
            || (is_spelling_significant && self.numerals + self.padded > self.numbers)
    }

    /// Whether the numerals belong among the numbers.
    pub fn has_quantities(&self) -> bool {
        let numeric = [ValueType::Integer, ValueType::WideInteger, ValueType::Real];
        numeric
            .into_iter()
            .any(|value_type| self.types.has(value_type))
            && !self.has_codes()
    }

    /// Whether the strings, numerals included, are at least as many as the values of any other kind.
    pub fn has_mostly_strings(&self) -> bool {
        self.texts + self.numerals >= self.numbers.max(self.booleans)
    }

    /// How many values are of the same kind as this type. Numerals side with the numbers if they are quantities.
    pub fn votes(&self, value_type: ValueType) -> u64 {
        let are_numbers = self.has_quantities();
        match value_type {
            ValueType::Nothing => 0,
            ValueType::Boolean => self.booleans,
            ValueType::Text | ValueType::Time(_) if are_numbers => self.texts,
            ValueType::Text | ValueType::Time(_) => self.texts + self.numerals,
            ValueType::Digits
            | ValueType::Integer
            | ValueType::WideInteger
            | ValueType::Real
            | ValueType::Decimal(_) => self.numbers + if are_numbers { self.numerals } else { 0 },
        }
    }

    /// A type of the kind that most values have. Of equals, numbers win, and then texts.
    pub fn usual(&self) -> Option<ValueType> {
        self.plain_types()
            .iter()
            .max_by_key(|&value_type| match value_type {
                ValueType::Nothing | ValueType::Boolean => (self.votes(value_type), 0),
                // Integers past 64 bits count as numbers, and are stored as text.
                ValueType::Text | ValueType::Digits | ValueType::Time(_) => {
                    (self.votes(ValueType::Text), 1)
                }
                ValueType::Integer
                | ValueType::WideInteger
                | ValueType::Real
                | ValueType::Decimal(_) => (self.votes(value_type), 2),
            })
    }
}

/// For a text as short as a code. It looks at the last byte again in place of those that a text lacks,
/// since its length cannot be foreseen.
#[inline(always)]
fn has_digit(text: &[u8]) -> bool {
    let Some(last) = text.len().checked_sub(1) else {
        return false;
    };
    let mut least = u8::MAX;
    for at in 0..LONGEST_CODE {
        least = least.min(text[at.min(last)].wrapping_sub(b'0'));
    }
    least <= 9
}
