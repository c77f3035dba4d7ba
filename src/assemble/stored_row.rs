//! Rows copied out of a destination, many to one buffer.

use std::sync::Arc;

use crate::plan::{ColumnId, Declared, Table};
use crate::value::Value;

#[derive(Clone, Copy)]
enum Cell {
    Null,
    Integer(i64),
    Real(f64),
    Text { start: usize, length: u32 },
    Blob { start: usize, length: u32 },
}

/// For each row its rowid, then its columns in the schema's order.
pub struct RowBlock {
    width: usize,
    cells: Vec<Cell>,
    bytes: Vec<u8>,
}

impl RowBlock {
    pub fn new(columns: usize) -> Self {
        Self {
            width: 1 + columns,
            cells: Vec::new(),
            bytes: Vec::new(),
        }
    }

    #[inline]
    pub fn push(&mut self, value: Value) {
        let start = self.bytes.len();
        self.cells.push(match value {
            Value::Null => Cell::Null,
            Value::Integer(integer) => Cell::Integer(integer),
            Value::Real(real) => Cell::Real(real),
            Value::Text(text) => Cell::Text {
                start,
                length: text.len() as u32,
            },
            Value::Blob(blob) => Cell::Blob {
                start,
                length: blob.len() as u32,
            },
        });
        if let Value::Text(bytes) | Value::Blob(bytes) = value {
            self.bytes.extend_from_slice(bytes);
        }
    }

    pub fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&self.cells[..])
    }

    pub fn into_rows(self) -> Vec<StoredRow> {
        let block = Arc::new(self);
        (0..block.cells.len())
            .step_by(block.width)
            .map(|first| StoredRow {
                block: Arc::clone(&block),
                first,
            })
            .collect()
    }
}

#[derive(Clone)]
pub struct StoredRow {
    block: Arc<RowBlock>,
    first: usize,
}

impl StoredRow {
    pub fn rowid(&self) -> i64 {
        if let Cell::Integer(rowid) = self.block.cells[self.first] {
            rowid
        } else {
            0
        }
    }

    /// The memory that its cells take, text aside.
    pub fn size(&self) -> usize {
        self.block.width * size_of::<Cell>()
    }

    #[inline]
    pub fn get(&self, column: ColumnId) -> Value<'_> {
        let RowBlock { cells, bytes, .. } = &*self.block;
        match cells[self.first + 1 + column.index()] {
            Cell::Null => Value::Null,
            Cell::Integer(integer) => Value::Integer(integer),
            Cell::Real(real) => Value::Real(real),
            Cell::Text { start, length } => Value::Text(&bytes[start..][..length as usize]),
            Cell::Blob { start, length } => Value::Blob(&bytes[start..][..length as usize]),
        }
    }

    /// Empty if the column is absent or holds no text.
    #[inline]
    pub fn text(&self, column: Option<ColumnId>) -> &[u8] {
        column.map_or(&[], |column| self.get(column).text())
    }

    /// Whether the column holds what storing `value` there would give.
    #[inline]
    pub fn has(&self, column: ColumnId, value: Value, table: &Table) -> bool {
        match (self.get(column), value) {
            (Value::Real(real), Value::Integer(integer)) => {
                real == integer as f64 && table.columns[column].declared() == Declared::Real
            }
            (stored, _) => stored == value,
        }
    }
}
