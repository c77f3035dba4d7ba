//! Cells that differ never become one key, as `1.1` and `1.10` would as numbers.
//!
//! A column that was a key when it got its kind is safe. This guards one that became a key later.

use foldhash::HashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::row::TableRow;
use crate::base::error::{InputQuestion, Result};
use crate::base::words::excerpt;
use crate::input::columns::{CellType, ColumnKind, DecimalSign, HeaderColumn, InputCell};
use crate::json::{Kind, number};

#[derive(Default)]
pub struct KeyGuard {
    /// The hash of each key's text, by the hash of its value.
    spellings: HashMap<u128, u64>,
}

impl KeyGuard {
    pub fn check(&mut self, columns: &[HeaderColumn], row: &TableRow) -> Result<()> {
        let mut old_number = None;
        for (column, cell) in key_cells(columns, row) {
            // The stored documents do not show how their numbers were spelled, so only plain whole ones are safe.
            let is_plain = number::kind_of(cell.text) == Some(Kind::Integer) && cell.text != b"-0";
            if column.kind.is_some_and(ColumnKind::is_numeric)
                && !is_plain
                && DecimalSign::of(cell.text).is_some()
            {
                return Err(question(column, cell).into());
            }
            if column.kind == Some(ColumnKind::OldNumber) && (old_number.is_none() || !is_plain) {
                old_number = Some((column, cell));
            }
        }
        // A table of version 0.1 may have had such a key all along, so it asks only if two cells do clash.
        match old_number {
            Some((column, cell)) if self.clashes(columns, row) => {
                Err(question(column, cell).into())
            }
            _ => Ok(()),
        }
    }

    fn clashes(&mut self, columns: &[HeaderColumn], row: &TableRow) -> bool {
        let mut value = Vec::new();
        let mut text = Vec::new();
        for (column, cell) in key_cells(columns, row) {
            match number::kind_of(cell.text) {
                Some(kind) if column.kind == Some(ColumnKind::OldNumber) => {
                    number::write_canonical(cell.text, kind, &mut value)
                }
                _ => value.extend_from_slice(cell.text),
            }
            text.extend_from_slice(cell.text);
            // No UTF-8 text holds this byte.
            value.push(0xFF);
            text.push(0xFF);
        }
        let spelling = xxh3_64(&text);
        *self.spellings.entry(xxh3_128(&value)).or_insert(spelling) != spelling
    }
}

fn key_cells<'a>(
    columns: &'a [HeaderColumn],
    row: &'a TableRow,
) -> impl Iterator<Item = (&'a HeaderColumn, InputCell<'a>)> {
    columns
        .iter()
        .zip(row.cells())
        .filter(|(column, cell)| column.is_key && cell.cell_type == CellType::Untyped)
}

fn question(column: &HeaderColumn, cell: InputCell) -> InputQuestion {
    InputQuestion::KeyStoredAsNumber {
        column: column.name.clone(),
        cell: excerpt(if column.is_masked {
            b"(masked)"
        } else {
            cell.text
        }),
    }
}
