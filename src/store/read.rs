//! Reads rows back: by index, or in the order they were written, which is far quicker.

use std::rc::Rc;

use rusqlite::Params;
use rusqlite::types::ValueRef;

use super::{Store, in_main, quote_all};
use crate::error::Result;
use crate::schema::{Declared, ROWID, Table};

#[derive(Clone, Copy)]
enum Value {
    Null,
    Integer(i64),
    Real(f64),
    Text { start: usize, length: u32 },
    Blob { start: usize, length: u32 },
}

/// Rows copied out of SQLite: for each its rowid, then its columns in the schema's order.
#[derive(Default)]
struct Block {
    width: usize,
    values: Vec<Value>,
    bytes: Vec<u8>,
}

#[derive(Clone)]
pub struct StoredRow {
    block: Rc<Block>,
    first: usize,
}

impl StoredRow {
    pub fn rowid(&self) -> i64 {
        if let Value::Integer(rowid) = self.block.values[self.first] { rowid } else { 0 }
    }

    /// NULL for a column that the table did not have when the row was read.
    #[inline]
    pub fn get(&self, column: usize) -> ValueRef<'_> {
        let Block { width, values, bytes } = &*self.block;
        match if column + 1 < *width { values[self.first + 1 + column] } else { Value::Null } {
            Value::Null => ValueRef::Null,
            Value::Integer(integer) => ValueRef::Integer(integer),
            Value::Real(real) => ValueRef::Real(real),
            Value::Text { start, length } => ValueRef::Text(&bytes[start..][..length as usize]),
            Value::Blob { start, length } => ValueRef::Blob(&bytes[start..][..length as usize]),
        }
    }

    /// Empty if the column is absent or holds no text.
    #[inline]
    pub fn text(&self, column: Option<usize>) -> &[u8] {
        if let Some(ValueRef::Text(text)) = column.map(|column| self.get(column)) { text } else { &[] }
    }

    /// Whether the column holds what storing `value` there would give.
    pub fn has(&self, column: usize, value: ValueRef, table: &Table) -> bool {
        match (self.get(column), value) {
            (ValueRef::Real(real), ValueRef::Integer(integer)) => {
                real == integer as f64 && table.columns[column].declared() == Declared::Real
            }
            (stored, _) => stored == value,
        }
    }
}

fn select(table: &Table, condition: &str) -> String {
    let columns = quote_all(table.columns.iter().map(|column| column.name.as_str()));
    format!("SELECT {ROWID}, {columns} FROM {} WHERE {condition}", in_main(&table.name))
}

impl Store<'_> {
    pub(super) fn rows_where(&self, table: &Table, condition: &str, parameters: impl Params) -> Result<Vec<StoredRow>> {
        self.fetch(&select(table, condition), parameters, usize::MAX)
    }

    /// Runs a query until it ends, or until its rows hold about `most_bytes`.
    fn fetch(&self, sql: &str, parameters: impl Params, most_bytes: usize) -> Result<Vec<StoredRow>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut block = Block { width: statement.column_count(), ..Block::default() };
        let mut rows = statement.query(parameters)?;
        while block.bytes.len() + 8 * block.values.len() < most_bytes {
            let Some(row) = rows.next()? else { break };
            for column in 0..block.width {
                let start = block.bytes.len();
                let value = row.get_ref(column)?;
                block.values.push(match value {
                    ValueRef::Null => Value::Null,
                    ValueRef::Integer(integer) => Value::Integer(integer),
                    ValueRef::Real(real) => Value::Real(real),
                    ValueRef::Text(text) => Value::Text { start, length: text.len() as u32 },
                    ValueRef::Blob(blob) => Value::Blob { start, length: blob.len() as u32 },
                });
                if let ValueRef::Text(bytes) | ValueRef::Blob(bytes) = value {
                    block.bytes.extend_from_slice(bytes);
                }
            }
        }
        let block = Rc::new(block);
        Ok((0..block.values.len())
            .step_by(block.width)
            .map(|first| StoredRow { block: Rc::clone(&block), first })
            .collect())
    }
}

/// Reads one table.
pub struct Reader {
    by_id: String,
    by_parent: String,
    from_rowid: String,
    ahead: std::collections::VecDeque<StoredRow>,
    /// Where the next read starts; `None` at the table's end.
    next_rowid: Option<i64>,
    /// Grows while reading goes on in order.
    block_bytes: usize,
}

impl Reader {
    const SMALLEST_BLOCK: usize = 256;
    const LARGEST_BLOCK: usize = 32 << 10;

    pub fn new(table: &Table) -> Self {
        Self {
            by_id: select(table, "\"__id__\" = ?"),
            by_parent: select(table, &format!("\"__parent_id__\" = ? ORDER BY {ROWID}")),
            from_rowid: select(table, &format!("{ROWID} >= ? ORDER BY {ROWID}")),
            ahead: Default::default(),
            next_rowid: Some(i64::MIN),
            block_bytes: Self::SMALLEST_BLOCK,
        }
    }

    pub fn with_id(&self, store: &Store, id: &[u8]) -> Result<Option<StoredRow>> {
        Ok(store.fetch(&self.by_id, [ValueRef::Text(id)], usize::MAX)?.pop())
    }

    pub fn with_parent(&self, store: &Store, id: &[u8]) -> Result<Vec<StoredRow>> {
        store.fetch(&self.by_parent, [ValueRef::Text(id)], usize::MAX)
    }

    /// The next row in written order, if it is the `wanted` one.
    #[inline]
    pub fn next_if(&mut self, store: &Store, wanted: impl FnOnce(&StoredRow) -> bool) -> Result<Option<StoredRow>> {
        if let Some(rowid) = self.next_rowid.filter(|_| self.ahead.is_empty()) {
            self.ahead = store.fetch(&self.from_rowid, [rowid], self.block_bytes)?.into();
            self.next_rowid = self.ahead.back().and_then(|last| last.rowid().checked_add(1));
            self.block_bytes = (2 * self.block_bytes).min(Self::LARGEST_BLOCK);
        }
        Ok(if self.ahead.front().is_some_and(wanted) { self.ahead.pop_front() } else { None })
    }

    /// Goes on in written order from behind this row.
    pub fn continue_after(&mut self, row: &StoredRow) {
        self.ahead.clear();
        (self.next_rowid, self.block_bytes) = (row.rowid().checked_add(1), Self::SMALLEST_BLOCK);
    }
}
