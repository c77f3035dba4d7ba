//! Counts what a column's cells look like, and chooses its kind. Counts do not depend on the order of the rows.

use super::cell::{CellType, InputCell, Notation, is_missing_mark};
use super::kind::ColumnKind;
use super::names::HeaderColumn;
use super::numeral::{DecimalSign, is_canonical, is_decorated_number, write_number};
use super::spellings::{FirstCell, OtherMeaning, RowPlace, Spellings, UnclearNumbers, keep_first};
use crate::input::note::InputNote;
use crate::input::options::Decimal;
use crate::json::Tree;

#[derive(Debug, Default)]
pub struct Tally {
    column: String,
    is_key: bool,
    is_typed: bool,
    spellings: Spellings,
    numbers: u64,
    /// Cells that start as a JSON object or array does, and how many of them are one.
    bracketed: u64,
    parsed: u64,
    /// Cells that are neither of those, nor a mark for a missing value.
    words: u64,
    /// The words that are such as `$5`.
    decorated: u64,
    /// The first cell that is bracketed or a word.
    odd_cell: Option<Box<FirstCell>>,
    has_typed_text: bool,
    /// One source has so much plain text that not all of it was counted.
    is_text: bool,
    /// A cell that only a column of JSON reads as null.
    has_json_null: bool,
    /// A number in a key column is not in its canonical spelling.
    has_respelled: bool,
    has_point: bool,
    has_comma: bool,
    /// `1.200`, in a file that gives no cause to doubt its point, and in one that does.
    has_likely_point: bool,
    has_doubtful_point: bool,
}

impl Tally {
    pub fn new(column: &HeaderColumn) -> Self {
        Self {
            column: column.name.clone(),
            is_key: column.is_key,
            is_typed: column.is_typed,
            ..Self::default()
        }
    }

    /// Returns whether the cell would keep a column of numbers text.
    pub fn add(
        &mut self,
        cell: InputCell,
        notation: Notation,
        place: RowPlace,
        tree: &mut Tree,
    ) -> bool {
        if cell.cell_type == CellType::Literal || cell.text.is_empty() {
            return false;
        }
        self.has_typed_text |= cell.cell_type == CellType::Text;
        let text = cell.text.trim_ascii();
        if matches!(text, [b'{' | b'[', ..]) {
            keep_first(&mut self.odd_cell, cell.text, place);
            self.bracketed += 1;
            self.parsed += u64::from(tree.parse(text).is_ok());
            return true;
        }
        if cell.cell_type == CellType::Untyped && self.add_if_number(cell.text, notation) {
            self.spellings.add(text, place);
            return false;
        }
        if is_missing_mark(text) {
            self.has_json_null |= matches!(text, b"" | b"null");
            return false;
        }
        keep_first(&mut self.odd_cell, cell.text, place);
        self.words += 1;
        self.decorated += u64::from(
            cell.cell_type == CellType::Untyped && text.len() < 40 && is_decorated_number(text),
        );
        true
    }

    #[cfg(feature = "parquet")]
    pub fn settle_as_text(&mut self) {
        self.is_text = true;
    }

    /// Counts a number whose text is gone.
    pub fn add_stored_number(&mut self, has_fraction: bool) {
        self.numbers += 1;
        self.has_likely_point |= has_fraction;
    }

    /// A note and its source, if the column is text only because of a few cells, or of signs around its numbers.
    pub fn nearly_numbers(&self) -> Option<(String, InputNote)> {
        let FirstCell { source, line, cell } = *self.odd_cell.clone()?;
        let others = self.words + self.bracketed - self.decorated;
        let note = InputNote::ColumnKeptText {
            source: source.clone(),
            line,
            column: self.column.clone(),
            cell,
        };
        (!self.is_key && self.numbers + self.decorated >= 3 * others).then_some((source, note))
    }

    fn add_if_number(&mut self, text: &[u8], notation: Notation) -> bool {
        let Some(numeral) = DecimalSign::of(text) else {
            return false;
        };
        match (numeral, notation.decimal) {
            (DecimalSign::Whole, _) => {}
            (DecimalSign::Point, _) => self.has_point = true,
            (_, Some(Decimal::Point)) if !write_number(text, Decimal::Point, &mut Vec::new()) => {
                return false;
            }
            (_, Some(Decimal::Point)) => self.has_point = true,
            (_, Some(Decimal::Comma)) => self.has_comma = true,
            (DecimalSign::Comma, None) => self.has_comma |= !notation.doubts_commas,
            (DecimalSign::UnclearPoint, None) if notation.doubts_points => {
                self.has_doubtful_point = true
            }
            (DecimalSign::UnclearPoint, None) => self.has_likely_point = true,
            (DecimalSign::Unclear, None) => {}
        }
        self.has_respelled |= self.is_key && !is_canonical(text);
        self.numbers += 1;
        true
    }

    /// What else its numbers may mean. A key has only numbers that keep their spelling.
    fn other_meaning(&self) -> Option<UnclearNumbers> {
        if self.is_key || self.words + self.bracketed > 0 || self.has_typed_text {
            return None;
        }
        let unclear = self.spellings.judge(&self.column, None)?;
        let is_settled = match unclear.meaning {
            OtherMeaning::MaybeThousands => self.has_point || self.has_comma,
            OtherMeaning::Code | OtherMeaning::MaybeCode => self.is_typed,
        };
        (!is_settled).then_some(unclear)
    }

    /// Set if only the user can tell what its numbers mean.
    pub fn unclear_numbers(&self) -> Option<UnclearNumbers> {
        self.other_meaning()
            .filter(|unclear| unclear.meaning != OtherMeaning::Code)
    }

    /// The kind by its own cells alone. `None` if there is nothing to tell by.
    fn kind(&self) -> Option<ColumnKind> {
        if self.is_text {
            return Some(ColumnKind::TypedString);
        }
        // A few broken cells must not turn a JSON column into text: they are bad documents.
        if self.bracketed >= self.numbers + self.words && self.parsed * 3 > self.bracketed {
            return Some(ColumnKind::Nested);
        }
        if self.has_typed_text {
            return Some(ColumnKind::TypedString);
        }
        let has_codes = self
            .other_meaning()
            .is_some_and(|unclear| unclear.meaning == OtherMeaning::Code);
        if self.words + self.bracketed > 0 || self.has_respelled || has_codes {
            return Some(ColumnKind::String);
        }
        if self.numbers == 0 {
            // Other marks are strings under every kind, so the choice can wait for a later load.
            return self.has_json_null.then_some(ColumnKind::String);
        }
        Some(match (self.has_point, self.has_comma) {
            _ if self.is_key => ColumnKind::NumericKey,
            (true, false) => ColumnKind::NumericPoint,
            (false, true) => ColumnKind::NumericComma,
            _ => ColumnKind::Numeric,
        })
    }
}

/// The kinds of a table's columns. One whose only hint is a cell like `1.200` takes the others into account.
pub fn choose_kinds<'a>(
    tallies: impl Iterator<Item = &'a Tally> + Clone,
) -> Vec<Option<ColumnKind>> {
    let mut kinds: Vec<Option<ColumnKind>> = tallies.clone().map(Tally::kind).collect();
    if kinds.contains(&Some(ColumnKind::NumericComma)) {
        return kinds;
    }
    let has_points = kinds.contains(&Some(ColumnKind::NumericPoint));
    for (kind, tally) in kinds.iter_mut().zip(tallies) {
        let is_point = if tally.has_doubtful_point {
            has_points
        } else {
            tally.has_likely_point
        };
        if *kind == Some(ColumnKind::Numeric) && is_point && !tally.has_comma {
            *kind = Some(ColumnKind::NumericPoint);
        }
    }
    kinds
}
