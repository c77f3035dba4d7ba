//! Between the fields of a column and the types that a rules file lists for it.

use super::cell::Field;
use super::field_positions::FieldPositions;
use crate::rules::{ColumnType, PinnedType};
use crate::schema::plan::{Census, Namespace, StoredType, TimeTypes, ValueTypes};

const INTEGER: PinnedType = PinnedType::Plain(ColumnType::Integer);
const REAL: PinnedType = PinnedType::Plain(ColumnType::Real);
const TEXT: PinnedType = PinnedType::Plain(ColumnType::Text);

impl FieldPositions {
    /// Adds the fields that a value of each type would, in the order of the list.
    pub fn grow_pinned(
        &mut self,
        list: &[PinnedType],
        time_types: TimeTypes,
        fields: &mut Vec<Field>,
        names: &mut Namespace,
    ) {
        let mut types = ValueTypes::default();
        for &pinned in list {
            let mut census = Census::default();
            match pinned {
                PinnedType::Numeral => census.add_string(b"1", TimeTypes::None),
                PinnedType::Nanoseconds => census.times.has_nanoseconds = true,
                _ => {
                    let own = ValueTypes::default().with_pinned(pinned, list);
                    own.iter().for_each(|one| census.add(one, 1));
                }
            }
            types = types.with_pinned(pinned, list);
            self.grow(types, &census, time_types, fields, names);
        }
    }

    /// The list from which `grow_pinned` makes these fields. `types` are those of the column's values.
    pub fn pinned_types(&self, types: ValueTypes, fields: &[Field]) -> Vec<PinnedType> {
        let mut list = types.union(self.numerals).pinned();
        if self.text.is_none() && !self.numerals.is_empty() {
            list.retain(|&pinned| pinned != TEXT);
            list.push(PinnedType::Numeral);
        }
        list.extend(self.nanoseconds.map(|_| PinnedType::Nanoseconds));
        let has_doubles = |&number: &usize| fields[number].kind == StoredType::Real;
        list.sort_by_key(|&pinned| {
            let field = match pinned {
                PinnedType::Boolean => self.boolean,
                PinnedType::Numeral => None,
                PinnedType::Nanoseconds => self.nanoseconds,
                PinnedType::Digits | TEXT => self.text,
                INTEGER => self.exact.or(self.number),
                REAL => self.number.filter(has_doubles),
                PinnedType::Plain(_) => self.rich.or(self.text),
            };
            field.unwrap_or(usize::MAX)
        });
        list
    }
}
