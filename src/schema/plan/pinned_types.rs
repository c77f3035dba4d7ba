//! Between the types that a rules file lists for a column and those that a plan has.

use super::types::{ValueType, ValueTypes};
use crate::rules::{ColumnType, PinnedType};

impl ValueTypes {
    /// With one more type of a list. Beside `real`, `integer` stands for those that a double would round.
    pub fn with_pinned(self, pinned: PinnedType, list: &[PinnedType]) -> Self {
        let has_reals = list.contains(&PinnedType::Plain(ColumnType::Real));
        self.with(match pinned {
            PinnedType::Boolean => ValueType::Boolean,
            PinnedType::Digits => ValueType::Digits,
            PinnedType::Numeral => ValueType::Text,
            PinnedType::Nanoseconds => ValueType::Nothing,
            PinnedType::Plain(ColumnType::Integer) if has_reals => ValueType::WideInteger,
            PinnedType::Plain(plain) => plain.into(),
        })
    }

    pub fn of_pinned(list: &[PinnedType]) -> Self {
        let add = |types: Self, &pinned| types.with_pinned(pinned, list);
        list.iter().fold(Self::default(), add)
    }

    /// In the order in which they take the column's own name, where nothing else tells.
    pub fn pinned(self) -> Vec<PinnedType> {
        use ColumnType::{Date, Decimal, Integer, LocalTimestamp, Real, Text, Timestamp};
        let has_integers = self.has(ValueType::WideInteger)
            || (self.has(ValueType::Integer) && !self.has(ValueType::Real));
        let mut plain = vec![Date, Timestamp, LocalTimestamp];
        plain.extend(self.decimal().map(Decimal));
        plain.extend([Real, Integer, Text]);
        plain.retain(|&plain| match plain {
            Integer => has_integers,
            _ => self.has(plain.into()),
        });
        let mut list = Vec::from_iter(plain.into_iter().map(PinnedType::Plain));
        list.extend(self.has(ValueType::Digits).then_some(PinnedType::Digits));
        list.extend(self.has(ValueType::Boolean).then_some(PinnedType::Boolean));
        list
    }

    /// Whether a column of these types takes all values of the `other` ones as it is.
    pub fn covers(self, other: Self) -> bool {
        !other.iter().any(|one| self.would_widen(one))
    }
}
