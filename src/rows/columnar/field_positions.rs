//! The fields that hold one column. A field has one type, so values of other kinds go to siblings such as
//! `price__text`.

use serde::{Deserialize, Serialize};

use super::buffer::ColumnBuffer;
use super::cell::{Field, TypedValue};
use crate::base::error::{Error, Result};
use crate::schema::plan::{
    Census, ExactNumber, IsoSpelling, Namespace, Numeral, StoredType, TimeKind, TimeTypes,
    ValueType, ValueTypes,
};

/// Positions among a table's fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FieldPositions {
    /// The one with the column's own name. It is also one of those below, unless only NULL has come.
    pub main: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub boolean: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub number: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<usize>,
    /// Where `number` has doubles, the whole numbers that it rounds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exact: Option<usize>,
    /// The main field, if it has dates, timestamps or decimals.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rich: Option<usize>,
    /// Where `rich` has timestamps, the nanoseconds after their microsecond.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nanoseconds: Option<usize>,
    /// The types of the numerals that have gone into `number`.
    #[serde(default)]
    pub numerals: ValueTypes,
}

impl FieldPositions {
    /// Adds the main field. It is text until a value says otherwise.
    pub fn new(name: &str, fields: &mut Vec<Field>) -> Self {
        fields.push(Field::new(name, StoredType::Text));
        Self {
            main: fields.len() - 1,
            ..Self::default()
        }
    }

    /// Adds and widens fields for the values of a census. `types` are those of all the values that the column has had.
    /// A main field that has no type yet gets that of most values.
    pub fn grow(
        &mut self,
        types: ValueTypes,
        census: &Census,
        time_types: TimeTypes,
        fields: &mut Vec<Field>,
        names: &mut Namespace,
    ) {
        let main = &mut fields[self.main];
        if self.all().next().is_none()
            && let Some(rich) = types.rich_type()
            && types.time_kind().is_none_or(|kind| time_types.has(kind))
        {
            main.kind = rich;
            self.rich = Some(self.main);
        }
        // A later Parquet file may declare more digits.
        if let (StoredType::Decimal(own), Some(needed)) = (main.kind, types.decimal())
            && own.is_within(needed)
        {
            main.kind = StoredType::Decimal(needed);
        }
        let rich = self.rich.map(|_| main.kind);
        let has_timestamps = matches!(
            rich,
            Some(StoredType::Time(TimeKind::Utc | TimeKind::Local))
        );
        let census = census.beside(rich);
        if has_timestamps && census.times.has_nanoseconds && self.nanoseconds.is_none() {
            let name = names.claim(&format!("{}__nanos", main.name));
            self.nanoseconds = Some(fields.len());
            fields.push(Field::new(name, StoredType::Integer));
        }
        self.grow_plain(types.union(census.types), &census, fields, names);
    }

    fn grow_plain(
        &mut self,
        types: ValueTypes,
        census: &Census,
        fields: &mut Vec<Field>,
        names: &mut Namespace,
    ) {
        let main = self.main;
        let mut is_main_free = self.all().next().is_none();
        let usual = census
            .usual()
            .or(types.iter().next())
            .filter(|_| is_main_free);
        let takes_numerals = !self.numerals.is_empty()
            || (self.has_numbers_in_main() && !census.has_codes())
            || (is_main_free && census.has_quantities());
        let mut needed = census.plain_types();
        if takes_numerals {
            needed = census.types;
            self.numerals = self.numerals.union(census.numeral_types);
        }
        let mut add = |suffix: &str, kind: StoredType| {
            if std::mem::take(&mut is_main_free) {
                fields[main].kind = kind;
                return main;
            }
            fields.push(Field::new(
                names.claim(&format!("{}__{suffix}", fields[main].name)),
                kind,
            ));
            fields.len() - 1
        };
        for value_type in usual.into_iter().chain(needed.iter()) {
            let (position, suffix, kind) = match value_type {
                ValueType::Nothing => continue,
                ValueType::Boolean => (&mut self.boolean, "boolean", StoredType::Boolean),
                ValueType::Text | ValueType::Digits | ValueType::Time(_) => {
                    (&mut self.text, "text", StoredType::Text)
                }
                ValueType::Integer
                | ValueType::WideInteger
                | ValueType::Real
                | ValueType::Decimal(_) => (&mut self.number, "number", StoredType::Integer),
            };
            position.get_or_insert_with(|| add(suffix, kind));
        }
        let types = types.union(self.numerals);
        if let Some(number) = self.number.filter(|_| types.has(ValueType::Real)) {
            if types.has(ValueType::WideInteger) {
                self.exact
                    .get_or_insert_with(|| add("integer", StoredType::Integer));
            }
            fields[number].kind = StoredType::Real;
        }
    }

    fn has_numbers_in_main(&self) -> bool {
        self.number == Some(self.main)
    }

    /// The numeral that a text is, if it goes among the numbers.
    #[inline(always)]
    pub fn numeral<'t>(&self, cell: TypedValue<'t>) -> Option<Numeral<'t>> {
        match cell {
            TypedValue::Text(text) if !self.numerals.is_empty() => {
                Numeral::of(text).filter(|numeral| self.numerals.has(numeral.value_type))
            }
            _ => None,
        }
    }

    /// Whether the stored values call for another layout: most are not of the main field's kind, or numerals stand
    /// beside the numbers that they belong among.
    pub fn is_outvoted(&self, stored: &Census) -> bool {
        let own_type = match Some(self.main) {
            main if main == self.number => ValueType::Integer,
            main if main == self.text => ValueType::Text,
            _ => ValueType::Boolean,
        };
        let has_stray_numerals = !stored.numeral_types.is_empty()
            && (self.has_numbers_in_main() || stored.has_quantities());
        // A few numbers do not take a column from its strings, whatever those spell.
        if own_type == ValueType::Text && stored.has_mostly_strings() {
            return has_stray_numerals && stored.usual() == Some(ValueType::Text);
        }
        has_stray_numerals
            || stored.usual().is_some_and(|usual| {
                usual != ValueType::Digits && stored.votes(usual) > stored.votes(own_type)
            })
    }

    /// The fields that can have a value, in the order in which a reader should look for it.
    pub fn all(&self) -> impl Iterator<Item = usize> + use<> {
        [self.rich, self.exact, self.number, self.text, self.boolean]
            .into_iter()
            .flatten()
    }

    pub fn siblings(&self) -> impl Iterator<Item = usize> {
        self.fields().filter(|&field| field != self.main)
    }

    /// Those that can have a value, or a part of one.
    pub fn fields(&self) -> impl Iterator<Item = usize> + use<> {
        self.all().chain(self.nanoseconds)
    }

    /// Puts a text into the rich field if it is a time of that kind, and then returns its spelling.
    #[inline]
    pub fn push_time(
        &self,
        row: usize,
        text: &[u8],
        columns: &mut [ColumnBuffer],
    ) -> Option<IsoSpelling> {
        let field = self.rich?;
        let (moment, spelling) = IsoSpelling::read(text)?;
        if columns[field].kind() != StoredType::Time(moment.kind) {
            return None;
        }
        if let extra @ 1.. = moment.extra_nanoseconds() {
            columns[self.nanoseconds?].push(row, TypedValue::Integer(extra.into()));
        }
        let count = match moment.kind {
            TimeKind::Date => moment.as_days(),
            TimeKind::Utc | TimeKind::Local => moment.as_microseconds(),
        };
        columns[field].push(row, TypedValue::Integer(count));
        Some(spelling)
    }

    /// Puts a number into the rich field if that holds it exactly.
    pub fn push_decimal(
        &self,
        row: usize,
        cell: TypedValue,
        columns: &mut [ColumnBuffer],
    ) -> Option<()> {
        let column = &mut columns[self.rich?];
        let StoredType::Decimal(size) = column.kind() else {
            return None;
        };
        let units = ExactNumber::of(cell.value())?.units_in(size)?;
        column.push(row, TypedValue::Binary(&units.to_le_bytes()));
        Some(())
    }

    #[inline(always)]
    pub fn push(&self, row: usize, cell: TypedValue, columns: &mut [ColumnBuffer]) -> Result<()> {
        let field = match cell {
            TypedValue::Null => return Ok(()),
            TypedValue::Boolean(_) => self.boolean,
            TypedValue::Integer(_) => self.number,
            TypedValue::Real(_) => self
                .number
                .filter(|&number| columns[number].kind() == StoredType::Real),
            TypedValue::Text(_) => self.text,
            TypedValue::Binary(_) => None,
        };
        let column = &mut columns[field.ok_or_else(no_field)?];
        match cell {
            TypedValue::Integer(integer) if column.kind() == StoredType::Real => {
                column.push(row, TypedValue::Real(integer as f64));
                if integer as f64 as i128 != i128::from(integer) {
                    columns[self.exact.ok_or_else(no_field)?].push(row, cell);
                }
            }
            _ => column.push(row, cell),
        }
        Ok(())
    }
}

fn no_field() -> Error {
    Error::internal("a value has no column of its type")
}
