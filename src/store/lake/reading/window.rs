//! The rows of some documents, in memory, for the assembler.

use std::cell::OnceCell;
use std::rc::Rc;

use foldhash::HashMap;
use index_vec::{IndexVec, index_vec};

use super::sorting::WindowRows;
use crate::base::error::Result;
use crate::base::value::Value;
use crate::rows::assembler::{RowSource, StoredRow};
use crate::schema::plan::{ColumnId, ColumnRole, Schema, Shape, Table, TableId};
use crate::store::lake::catalog_files::Shapes;

type RowIndex = HashMap<Box<[u8]>, Vec<usize>>;

/// The indexes are built only if rows turn out not to be in written order.
pub struct IndexedRows {
    rows: Vec<StoredRow>,
    id: Option<ColumnId>,
    parent_id: Option<ColumnId>,
    by_id: OnceCell<RowIndex>,
    by_parent: OnceCell<RowIndex>,
}

impl IndexedRows {
    fn new(rows: Vec<StoredRow>, table: &Table) -> Self {
        Self {
            rows,
            id: table.column(&ColumnRole::Id),
            parent_id: table.column(&ColumnRole::ParentId),
            by_id: OnceCell::new(),
            by_parent: OnceCell::new(),
        }
    }

    pub fn of_all(rows: WindowRows, schema: &Schema) -> IndexVec<TableId, Rc<Self>> {
        rows.into_iter()
            .zip(&schema.tables)
            .map(|(rows, table)| Rc::new(Self::new(rows, table)))
            .collect()
    }

    fn look_up<'s>(
        &self,
        index: &'s OnceCell<RowIndex>,
        column: Option<ColumnId>,
        id: &[u8],
    ) -> &'s [usize] {
        let index = index.get_or_init(|| {
            let mut index = RowIndex::default();
            for (position, row) in self.rows.iter().enumerate() {
                let positions = index.entry(row.text(column).into()).or_default();
                positions.push(position);
            }
            index
        });
        index.get(id).map_or(&[], Vec::as_slice)
    }

    fn position_of(&self, id: &[u8]) -> Option<usize> {
        self.look_up(&self.by_id, self.id, id).last().copied()
    }
}

#[derive(Default)]
pub struct RowWindow {
    tables: IndexVec<TableId, Rc<IndexedRows>>,
    next: IndexVec<TableId, usize>,
    shapes: Rc<Shapes>,
}

impl RowWindow {
    pub fn new(tables: IndexVec<TableId, Rc<IndexedRows>>, shapes: Rc<Shapes>) -> Self {
        Self {
            next: index_vec![0; tables.len()],
            tables,
            shapes,
        }
    }
}

impl RowSource for RowWindow {
    fn shape(&mut self, _: TableId, number: i64) -> Result<Option<Shape>> {
        Ok(self.shapes.get(number))
    }

    fn by_id(&mut self, table: TableId, id: Value) -> Result<Option<StoredRow>> {
        let table = &self.tables[table];
        let position = table.position_of(id.text());
        Ok(position.map(|position| table.rows[position].clone()))
    }

    fn children(&mut self, table: TableId, parent_id: Value) -> Result<Vec<StoredRow>> {
        let table = &self.tables[table];
        let positions = table.look_up(&table.by_parent, table.parent_id, parent_id.text());
        let rows = positions.iter().map(|&position| &table.rows[position]);
        Ok(rows.cloned().collect())
    }

    #[inline]
    fn next_if(
        &mut self,
        table: TableId,
        column: Option<ColumnId>,
        id: Value,
    ) -> Result<Option<StoredRow>> {
        let row = self.tables[table]
            .rows
            .get(self.next[table])
            .filter(|row| row.has_id(column, id));
        self.next[table] += usize::from(row.is_some());
        Ok(row.cloned())
    }

    fn continue_after(&mut self, table: TableId, row: &StoredRow) {
        let rows = &self.tables[table];
        self.next[table] = rows
            .position_of(row.text(rows.id))
            .map_or(0, |position| position + 1);
    }
}
