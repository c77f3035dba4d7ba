//! A table that is being read, and its rows.

use std::iter::Peekable;

use crate::base::error::{Error, Result};
use crate::base::words::counted;
use crate::input::columns::{
    CellType, HeaderColumn, InputCell, Notation, RowPlace, is_half_a_number,
};
use crate::input::options::Totals;
use crate::input::reading::ReadSummary;

pub type RowIterator<'a> = Box<dyn Iterator<Item = Result<TableRow>> + 'a>;

pub struct InputTable<'a> {
    pub label: &'a str,
    /// The names as they are written.
    pub header: Vec<String>,
    pub header_line: u64,
    pub rows: Peekable<RowIterator<'a>>,
    pub notation: Notation,
    pub totals: Option<Totals>,
    pub summary: ReadSummary,
}

impl InputTable<'_> {
    pub fn has_rows(&mut self) -> bool {
        self.rows.peek().is_some()
    }
}

/// How the text of a row ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowEnd {
    LineEnd,
    EndOfText,
    /// At the end of the text, inside a quoted cell.
    OpenQuote,
}

pub struct TableRow {
    pub line: u64,
    pub end: RowEnd,
    /// It holds the sums of the columns, and is left out.
    pub is_totals: bool,
    /// The cells, back to back.
    text: Vec<u8>,
    ends: Vec<(usize, CellType)>,
}

impl TableRow {
    pub fn new(line: u64, bytes: usize, cells: usize) -> Self {
        Self {
            line,
            end: RowEnd::LineEnd,
            is_totals: false,
            text: Vec::with_capacity(bytes),
            ends: Vec::with_capacity(cells),
        }
    }

    pub fn push(&mut self, text: &[u8], cell_type: CellType) {
        self.text.extend_from_slice(text);
        self.ends.push((self.text.len(), cell_type));
    }

    pub fn place<'a>(&self, source: &'a str) -> RowPlace<'a> {
        let line = self.line;
        RowPlace { source, line }
    }

    /// The memory that the row takes, which empty cells do too.
    pub fn size(&self) -> usize {
        self.text.len() + size_of_val(&self.ends[..])
    }

    /// Whether the text ends in the middle of a number in this cell.
    pub fn is_cut_number(&self, position: usize) -> bool {
        self.end == RowEnd::EndOfText
            && position + 1 == self.ends.len()
            && is_half_a_number(self.cell_at(position).text)
    }

    pub fn cells(&self) -> impl ExactSizeIterator<Item = InputCell<'_>> + DoubleEndedIterator {
        (0..self.ends.len()).map(|position| self.cell_at(position))
    }

    pub fn cell(&self, position: usize) -> Option<InputCell<'_>> {
        (position < self.ends.len()).then(|| self.cell_at(position))
    }

    fn cell_at(&self, position: usize) -> InputCell<'_> {
        let start = if position == 0 {
            0
        } else {
            self.ends[position - 1].0
        };
        let (end, cell_type) = self.ends[position];
        InputCell {
            text: &self.text[start..end],
            cell_type,
        }
    }

    /// Fails if the row has too few or too many cells.
    pub fn check_width(&self, columns: &[HeaderColumn]) -> Result<()> {
        let needed = columns.partition_point(|column| !column.is_trailing);
        let used = self
            .cells()
            .rposition(|cell| !cell.text.is_empty())
            .map_or(0, |last| last + 1);
        let hint = if used > columns.len() {
            "a cell that holds the separator needs quotes; --delimiter names another separator, \
                and --skip-rows passes over a title"
        } else if self.ends.len() < needed {
            "the file may be cut off, or this row may be a note below the table"
        } else {
            return Ok(());
        };
        let cells = counted(self.ends.len() as u64, "cell", "cells");
        Err(Error::input(format!("this row has {cells}, and the header has {needed}")).hint(hint))
    }

    /// The cells that have a say in their column's kind, by position. A row of the wrong width has none.
    pub fn cells_without_kind<'a>(
        &'a self,
        columns: &'a [HeaderColumn],
    ) -> impl Iterator<Item = (usize, InputCell<'a>)> {
        let fits =
            !self.is_totals && self.end != RowEnd::OpenQuote && self.check_width(columns).is_ok();
        let width = if fits { columns.len() } else { 0 };
        self.cells()
            .take(width)
            .enumerate()
            .filter(|&(position, _)| columns[position].kind.is_none())
    }
}
