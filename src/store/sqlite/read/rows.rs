//! Reads rows back: by index, or in the order they were written, which is far quicker.

use std::collections::VecDeque;

use index_vec::IndexVec;

use crate::base::error::Result;
use crate::base::value::Value;
use crate::rows::assembler::{RowBlock, RowSource, StoredRow};
use crate::schema::plan::{ColumnId, ROWID, Schema, Shape, Table, TableId};
use crate::store::catalog::{DocumentReader, RootId};
use crate::store::sqlite::catalog::shapes;
use crate::store::sqlite::sql::quote_all;
use crate::store::sqlite::statement::Select;
use crate::store::sqlite::transaction::Transaction;

const SMALLEST_BLOCK: usize = 256;
const LARGEST_BLOCK: usize = 32 << 10;

/// The rows of one root's tables.
struct TableRows<'t> {
    db: &'t Transaction<'t>,
    root: RootId,
    cursors: IndexVec<TableId, TableCursor<'t>>,
}

/// A query for some of a table's rows.
struct RowQuery<'t> {
    select: Select<'t>,
    columns: usize,
}

struct TableCursor<'t> {
    by_id: RowQuery<'t>,
    by_parent: RowQuery<'t>,
    from_rowid: RowQuery<'t>,
    ahead: VecDeque<StoredRow>,
    /// Where the next read starts; `None` at the table's end.
    next_rowid: Option<i64>,
    /// Grows while reading goes on in order.
    block_bytes: usize,
}

impl<'t> TableCursor<'t> {
    fn new(db: &'t Transaction<'t>, table: &Table) -> Self {
        let columns = quote_all(table.columns.iter().map(|column| column.name.as_str()));
        let rows = db.rows_of(&table.name);
        let select = |condition: &str| {
            let sql = format!("SELECT {ROWID}, {columns} FROM {rows} WHERE {condition}");
            RowQuery {
                select: Select::new(db.connection, sql),
                columns: table.columns.len(),
            }
        };
        Self {
            by_id: select("\"__id__\" = ?"),
            by_parent: select(&format!("\"__parent_id__\" = ? ORDER BY {ROWID}")),
            from_rowid: select(&format!("{ROWID} >= ? ORDER BY {ROWID}")),
            ahead: VecDeque::new(),
            next_rowid: Some(i64::MIN),
            block_bytes: SMALLEST_BLOCK,
        }
    }
}

pub fn document_reader<'t>(
    db: &'t Transaction<'t>,
    root: RootId,
    schema: &Schema,
) -> DocumentReader<'t> {
    let cursors = schema
        .tables
        .iter()
        .map(|table| TableCursor::new(db, table))
        .collect();
    DocumentReader::new(TableRows { db, root, cursors }, schema)
}

impl RowQuery<'_> {
    /// Runs the query until it ends, or until its rows hold about `most_bytes`.
    fn fetch(&mut self, parameter: Value, most_bytes: usize) -> Result<Vec<StoredRow>> {
        let columns = self.columns;
        let mut block = RowBlock::new(columns);
        self.select.run(parameter, |row| {
            let rowid = row.get(0).integer().unwrap_or_default();
            block.push_row(rowid, (1..=columns).map(|column| row.get(column)));
            Ok(block.size() < most_bytes)
        })?;
        Ok(block.into_rows())
    }
}

impl RowSource for TableRows<'_> {
    fn shape(&mut self, table: TableId, number: i64) -> Result<Option<Shape>> {
        shapes::get(self.db, self.root, table, number)
    }

    fn by_id(&mut self, table: TableId, id: Value) -> Result<Option<StoredRow>> {
        let query = &mut self.cursors[table].by_id;
        Ok(query.fetch(id, usize::MAX)?.pop())
    }

    fn children(&mut self, table: TableId, parent_id: Value) -> Result<Vec<StoredRow>> {
        let query = &mut self.cursors[table].by_parent;
        query.fetch(parent_id, usize::MAX)
    }

    #[inline]
    fn next_if(
        &mut self,
        table: TableId,
        column: Option<ColumnId>,
        id: Value,
    ) -> Result<Option<StoredRow>> {
        let cursor = &mut self.cursors[table];
        if let Some(rowid) = cursor.next_rowid.filter(|_| cursor.ahead.is_empty()) {
            let rows = cursor
                .from_rowid
                .fetch(Value::Integer(rowid), cursor.block_bytes)?;
            cursor.next_rowid = rows.last().and_then(|last| last.rowid().checked_add(1));
            cursor.ahead = rows.into();
            cursor.block_bytes = (2 * cursor.block_bytes).min(LARGEST_BLOCK);
        }
        match cursor.ahead.front() {
            Some(row) if row.has_id(column, id) => Ok(cursor.ahead.pop_front()),
            _ => Ok(None),
        }
    }

    fn continue_after(&mut self, table: TableId, row: &StoredRow) {
        let cursor = &mut self.cursors[table];
        cursor.ahead.clear();
        cursor.next_rowid = row.rowid().checked_add(1);
        cursor.block_bytes = SMALLEST_BLOCK;
    }
}
