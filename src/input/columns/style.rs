//! How each file writes its numbers. A column has one kind for all its files, so this tells where that kind would
//! read a file in a way that only another file's cells, or the answer for another file, speak for.

use super::cell::Notation;
use super::kind::ColumnKind;
use super::kinds::ColumnKinds;
use super::names::HeaderColumn;
use super::spellings::{ColumnSigns, Spellings, UnclearNumbers};
use crate::input::options::{Decimal, Fractions, NumberStyle};

/// What the cells of one file show, in the columns where they show anything.
#[derive(Clone, Debug, Default)]
pub struct FileNumbers {
    pub notation: Notation,
    columns: Vec<ColumnSigns>,
}

/// A cell such as `1.200` that its own file does not explain, and the mark that its column would read it with.
pub struct BorrowedMark {
    pub unclear: UnclearNumbers,
    /// `None` if the file's own cells speak against the mark.
    separator: Option<u8>,
    mark: Decimal,
    has_comma: bool,
}

impl BorrowedMark {
    /// Whether a file of this style is written like the one with the cell, and so speaks for the mark.
    pub fn is_backed_by(&self, style: &NumberStyle) -> bool {
        Some(style.separator) == self.separator
            && style.mark == Some(self.mark)
            && (style.has_commas || !self.has_comma)
    }

    /// Whether files with this separator usually have this mark.
    pub fn is_usual(&self) -> bool {
        matches!(
            (self.separator, self.mark),
            (Some(b';'), Decimal::Comma) | (Some(b',' | b'\t' | b'|'), Decimal::Point)
        )
    }
}

impl FileNumbers {
    /// `spellings` has one for each column.
    pub fn of(notation: Notation, columns: &[HeaderColumn], spellings: &[Spellings]) -> Self {
        let columns = columns.iter().zip(spellings);
        Self {
            notation,
            columns: columns
                .filter_map(|(column, cells)| {
                    cells.signs(&column.name, column.is_typed || column.is_key)
                })
                .collect(),
        }
    }

    fn numeric<'a>(&'a self, kinds: &'a ColumnKinds) -> impl Iterator<Item = &'a ColumnSigns> {
        let is_numeric = |name| kinds.get(name).is_some_and(ColumnKind::is_numeric);
        self.columns
            .iter()
            .filter(move |signs| is_numeric(&signs.column))
    }

    fn mark(&self, kinds: &ColumnKinds) -> Option<Decimal> {
        let has_point = self.numeric(kinds).any(|signs| signs.has_point);
        let has_comma = self.numeric(kinds).any(|signs| signs.has_comma);
        self.notation.decimal.or(sole_mark(has_point, has_comma))
    }

    /// `earlier` is the source's style so far, which stays where this version shows nothing.
    pub fn style(&self, kinds: &ColumnKinds, earlier: Option<&NumberStyle>) -> Option<NumberStyle> {
        let mut style = earlier.cloned().unwrap_or_default();
        if let Some(mark) = self.mark(kinds) {
            style.separator = self.notation.separator;
            style.mark = Some(mark);
            style.has_commas =
                mark == Decimal::Comma || self.numeric(kinds).any(|signs| signs.has_grouping_comma);
        }
        for signs in &self.columns {
            if let Some((places, _)) = signs.places {
                let known = style.places.entry(signs.column.clone()).or_insert(places);
                *known = places.max(*known);
            }
        }
        (style != NumberStyle::default()).then_some(style)
    }

    /// The cells that `kinds` would read otherwise than in a load of this file alone.
    pub fn borrowed_marks(&self, kinds: &ColumnKinds) -> Vec<BorrowedMark> {
        if self.notation.decimal.is_some() {
            return Vec::new();
        }
        let file_mark = self.mark(kinds);
        let mut borrowed = Vec::new();
        for signs in self.numeric(kinds) {
            let settled = kinds.get(&signs.column).and_then(ColumnKind::decimal);
            let mark = settled.unwrap_or(Decimal::Point);
            let own = sole_mark(signs.has_point, signs.has_comma).or(file_mark);
            if own == Some(mark) || (signs.has_point && signs.has_comma) {
                continue;
            }
            let is_point_doubted = mark == Decimal::Comma
                || own.is_some()
                || self.notation.doubts_points
                || signs.may_have_thousands;
            let with_point = signs.unclear_point.as_ref().filter(|_| is_point_doubted);
            if let Some(unclear) = signs.unclear_comma.as_ref().or(with_point) {
                borrowed.push(BorrowedMark {
                    unclear: unclear.clone(),
                    separator: own.is_none().then_some(self.notation.separator),
                    mark,
                    has_comma: signs.unclear_comma.is_some(),
                });
            }
        }
        borrowed
    }

    /// A cell such as `1.10` in a column where one of these files has such as `1.1`, or the other way round.
    pub fn mixed_places(&self, styles: &[&NumberStyle]) -> Option<&UnclearNumbers> {
        self.columns.iter().find_map(|signs| {
            let (own, example) = signs.places.as_ref()?;
            let others = || {
                styles
                    .iter()
                    .filter_map(|style| style.places.get(&signs.column))
            };
            let is_mixed = others().any(|places| places != own)
                && others().all(|&places| places != Fractions::Measured);
            example.as_ref().filter(|_| is_mixed)
        })
    }
}

fn sole_mark(has_point: bool, has_comma: bool) -> Option<Decimal> {
    match (has_point, has_comma) {
        (true, false) => Some(Decimal::Point),
        (false, true) => Some(Decimal::Comma),
        _ => None,
    }
}
