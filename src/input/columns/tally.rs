//! Counts what a column's cells look like. Counts do not depend on the order of the rows.

use super::cell::{Cell, CellType};
use super::kinds::ColumnKind;
use crate::json::{Tree, number};

#[derive(Default)]
pub struct Tally {
    filled: u64,
    nulls: u64,
    bracketed: u64,
    parsed: u64,
    numbers: u64,
}

impl Tally {
    pub fn add(&mut self, cell: Cell, tree: &mut Tree) {
        if cell.cell_type == CellType::Literal || cell.text.is_empty() {
            return;
        }
        self.filled += 1;
        match cell.text.trim_ascii() {
            b"null" => self.nulls += 1,
            text @ [b'{' | b'[', ..] => {
                self.bracketed += 1;
                self.parsed += u64::from(tree.parse(text).is_ok());
            }
            _ => self.numbers += u64::from(cell.cell_type == CellType::Untyped && number::kind_of(cell.text).is_some()),
        }
    }

    /// `None` if there is no text to tell by.
    pub fn kind(&self) -> Option<ColumnKind> {
        if self.filled == 0 {
            return None;
        }
        // A few broken cells must not turn a JSON column into text: they are bad documents.
        Some(if self.bracketed * 2 >= self.filled - self.nulls && self.parsed * 3 > self.bracketed {
            ColumnKind::Json
        } else if self.numbers == self.filled {
            ColumnKind::Number
        } else {
            ColumnKind::Text
        })
    }
}
