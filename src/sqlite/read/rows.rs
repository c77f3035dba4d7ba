//! Reads rows back: by index, or in the order they were written, which is far quicker.

use std::collections::VecDeque;

use index_vec::IndexVec;
use rusqlite::Params;

use crate::assemble::{RowBlock, RowSource, StoredRow};
use crate::error::Result;
use crate::plan::{ColumnId, ROWID, Schema, Shape, Table, TableId};
use crate::sqlite::catalog::shapes;
use crate::sqlite::sql::{RootId, in_main, quote_all, value_of};
use crate::sqlite::transaction::Transaction;
use crate::value::Value;

const SMALLEST_BLOCK: usize = 256;
const LARGEST_BLOCK: usize = 32 << 10;

/// The rows of one root's tables.
pub struct TableRows<'t> {
    db: &'t Transaction<'t>,
    root: RootId,
    cursors: IndexVec<TableId, Cursor>,
}

struct Cursor {
    by_id: String,
    by_parent: String,
    from_rowid: String,
    ahead: VecDeque<StoredRow>,
    /// Where the next read starts; `None` at the table's end.
    next_rowid: Option<i64>,
    /// Grows while reading goes on in order.
    block_bytes: usize,
}

impl Cursor {
    fn new(table: &Table) -> Self {
        let columns = quote_all(table.columns.iter().map(|column| column.name.as_str()));
        let select = format!(
            "SELECT {ROWID}, {columns} FROM {} WHERE",
            in_main(&table.name)
        );
        Self {
            by_id: format!("{select} \"__id__\" = ?"),
            by_parent: format!("{select} \"__parent_id__\" = ? ORDER BY {ROWID}"),
            from_rowid: format!("{select} {ROWID} >= ? ORDER BY {ROWID}"),
            ahead: VecDeque::new(),
            next_rowid: Some(i64::MIN),
            block_bytes: SMALLEST_BLOCK,
        }
    }
}

impl<'t> TableRows<'t> {
    pub fn new(db: &'t Transaction<'t>, root: RootId, schema: &Schema) -> Self {
        Self {
            db,
            root,
            cursors: schema.tables.iter().map(Cursor::new).collect(),
        }
    }
}

/// Runs a query until it ends, or until its rows hold about `most_bytes`.
fn fetch(
    db: &Transaction,
    sql: &str,
    parameters: impl Params,
    most_bytes: usize,
) -> Result<Vec<StoredRow>> {
    let mut statement = db.connection.prepare_cached(sql)?;
    let width = statement.column_count();
    let mut block = RowBlock::new(width - 1);
    let mut rows = statement.query(parameters)?;
    while block.size() < most_bytes {
        let Some(row) = rows.next()? else { break };
        for column in 0..width {
            block.push(value_of(row, column)?);
        }
    }
    Ok(block.into_rows())
}

impl RowSource for TableRows<'_> {
    fn shape(&mut self, table: TableId, number: i64) -> Result<Option<Shape>> {
        shapes::get(self.db, self.root, table, number)
    }

    fn by_id(&mut self, table: TableId, id: &[u8]) -> Result<Option<StoredRow>> {
        Ok(fetch(
            self.db,
            &self.cursors[table].by_id,
            [Value::Text(id)],
            usize::MAX,
        )?
        .pop())
    }

    fn children(&mut self, table: TableId, parent_id: &[u8]) -> Result<Vec<StoredRow>> {
        fetch(
            self.db,
            &self.cursors[table].by_parent,
            [Value::Text(parent_id)],
            usize::MAX,
        )
    }

    #[inline]
    fn next_if(
        &mut self,
        table: TableId,
        column: Option<ColumnId>,
        id: &[u8],
    ) -> Result<Option<StoredRow>> {
        let cursor = &mut self.cursors[table];
        if let Some(rowid) = cursor.next_rowid.filter(|_| cursor.ahead.is_empty()) {
            cursor.ahead = fetch(self.db, &cursor.from_rowid, [rowid], cursor.block_bytes)?.into();
            cursor.next_rowid = cursor
                .ahead
                .back()
                .and_then(|last| last.rowid().checked_add(1));
            cursor.block_bytes = (2 * cursor.block_bytes).min(LARGEST_BLOCK);
        }
        let is_next = cursor
            .ahead
            .front()
            .is_some_and(|row| row.text(column) == id);
        Ok(if is_next {
            cursor.ahead.pop_front()
        } else {
            None
        })
    }

    fn continue_after(&mut self, table: TableId, row: &StoredRow) {
        let cursor = &mut self.cursors[table];
        cursor.ahead.clear();
        cursor.next_rowid = row.rowid().checked_add(1);
        cursor.block_bytes = SMALLEST_BLOCK;
    }
}
