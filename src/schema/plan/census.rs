//! Counts a column's values by kind, for destinations whose columns have one type.

use serde::{Deserialize, Serialize};

use super::numeral::Numeral;
use super::types::{ValueType, ValueTypes};

/// What is stored as NULL, such as `NaN`, is not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Census {
    /// Of the values other than numerals.
    pub types: ValueTypes,
    /// Of the numbers that the numerals spell.
    pub numeral_types: ValueTypes,
    booleans: u64,
    numbers: u64,
    /// Numerals aside.
    texts: u64,
    numerals: u64,
    /// The texts that are digits with a leading zero.
    codes: u64,
}

impl Census {
    pub fn of(value_type: ValueType, count: u64) -> Self {
        let mut census = Self::default();
        census.add(value_type, count);
        census
    }

    #[inline(always)]
    pub fn add(&mut self, value_type: ValueType, count: u64) {
        self.types = self.types.with(value_type);
        match value_type {
            ValueType::Nothing => {}
            ValueType::Boolean => self.booleans += count,
            ValueType::Text => self.texts += count,
            ValueType::Digits | ValueType::Integer | ValueType::WideInteger | ValueType::Real => {
                self.numbers += count
            }
        }
    }

    #[inline(always)]
    pub fn add_string(&mut self, text: &[u8]) {
        if let Some(numeral) = Numeral::of(text) {
            self.numeral_types = self.numeral_types.with(numeral.value_type);
            self.numerals += 1;
            return;
        }
        self.add(ValueType::Text, 1);
        if let [b'0', rest @ ..] = text {
            self.codes += u64::from(rest.iter().all(u8::is_ascii_digit));
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.types = self.types.union(other.types);
        self.numeral_types = self.numeral_types.union(other.numeral_types);
        self.booleans += other.booleans;
        self.numbers += other.numbers;
        self.texts += other.texts;
        self.numerals += other.numerals;
        self.codes += other.codes;
    }

    pub fn total(&self) -> u64 {
        self.booleans + self.numbers + self.texts + self.numerals
    }

    /// With numerals as the texts that they are.
    pub fn plain_types(&self) -> ValueTypes {
        match self.numerals {
            0 => self.types,
            _ => self.types.with(ValueType::Text),
        }
    }

    /// How many values are of the same kind as this type. Numerals side with the numbers, unless there are none, or
    /// more codes such as `"01234"`: one stray number does not make quantities of postcodes.
    pub fn votes(&self, value_type: ValueType) -> u64 {
        let are_numbers = self.numbers > 0 && self.numbers >= self.codes;
        match value_type {
            ValueType::Nothing => 0,
            ValueType::Boolean => self.booleans,
            ValueType::Text if are_numbers => self.texts,
            ValueType::Text => self.texts + self.numerals,
            ValueType::Digits | ValueType::Integer | ValueType::WideInteger | ValueType::Real => {
                self.numbers + if are_numbers { self.numerals } else { 0 }
            }
        }
    }

    /// A type of the kind that most values have. Of equals, numbers win, and then texts.
    pub fn usual(&self) -> Option<ValueType> {
        self.plain_types()
            .iter()
            .max_by_key(|&value_type| match value_type {
                ValueType::Nothing | ValueType::Boolean => (self.votes(value_type), 0),
                // Integers past 64 bits count as numbers, and are stored as text.
                ValueType::Text | ValueType::Digits => (self.votes(ValueType::Text), 1),
                ValueType::Integer | ValueType::WideInteger | ValueType::Real => {
                    (self.votes(value_type), 2)
                }
            })
    }
}
