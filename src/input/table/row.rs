//! A table that is being read, and its rows.

use std::iter::Peekable;

use crate::error::{Error, Result};
use crate::input::columns::{Cell, CellType, Column, Tally};
use crate::input::reading::ReadSummary;
use crate::json::Tree;
use crate::words::counted;

pub type RowIterator<'a> = Box<dyn Iterator<Item = Result<TableRow>> + 'a>;

pub struct Table<'a> {
    pub label: &'a str,
    /// The names as they are written.
    pub header: Vec<String>,
    pub rows: Peekable<RowIterator<'a>>,
    pub delimiter: u8,
    pub summary: ReadSummary,
}

impl Table<'_> {
    pub fn has_rows(&mut self) -> bool {
        self.rows.peek().is_some()
    }
}

pub struct TableRow {
    pub line: u64,
    /// The cells, back to back.
    text: Vec<u8>,
    ends: Vec<(usize, CellType)>,
}

impl TableRow {
    pub fn new(line: u64, bytes: usize, cells: usize) -> Self {
        Self { line, text: Vec::with_capacity(bytes), ends: Vec::with_capacity(cells) }
    }

    pub fn push(&mut self, text: &[u8], cell_type: CellType) {
        self.text.extend_from_slice(text);
        self.ends.push((self.text.len(), cell_type));
    }

    pub fn size(&self) -> usize {
        self.text.len()
    }

    pub fn cells(&self) -> impl ExactSizeIterator<Item = Cell<'_>> + DoubleEndedIterator {
        self.ends.iter().enumerate().map(|(position, &(end, cell_type))| {
            let start = if position == 0 { 0 } else { self.ends[position - 1].0 };
            Cell { text: &self.text[start..end], cell_type }
        })
    }

    /// Fails if the row has too few or too many cells.
    pub fn check_width(&self, columns: &[Column]) -> Result<()> {
        let needed = columns.iter().rposition(|column| !column.is_unnamed).map_or(0, |last| last + 1);
        let used = self.cells().rposition(|cell| !cell.text.is_empty()).map_or(0, |last| last + 1);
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

    /// Counts the cells of the columns that have no kind. A row of the wrong width says nothing about them.
    pub fn count_cells(&self, columns: &[Column], tallies: &mut [Tally], tree: &mut Tree) {
        if self.check_width(columns).is_err() {
            return;
        }
        for ((cell, column), tally) in self.cells().zip(columns).zip(tallies) {
            if column.kind.is_none() {
                tally.add(cell, tree);
            }
        }
    }
}
