//! The rows of some documents, fetched table by table with one query for all their parents.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use index_vec::{IndexVec, index_vec};
use postgres::types::Type;
use xxhash_rust::xxh3::xxh3_128;

use super::table::TableReader;
use crate::base::error::Result;
use crate::base::value::Value;
use crate::rows::assembler::{RowBlock, RowSource, StoredId, StoredRow};
use crate::schema::plan::{ColumnId, ColumnRole, ROOT_TABLE, Schema, Shape, TableId};
use crate::store::catalog::{Entry, RootId};
use crate::store::postgres::transaction::PostgresTransaction;
use crate::store::sql::values::CatalogRow;

#[derive(Default)]
struct WindowTable {
    /// By their parents, and then in the order in which they lie in the table.
    rows: Vec<StoredRow>,
    by_id: HashMap<u128, u32>,
    /// The position of the first child, and their number.
    by_parent: HashMap<u128, (u32, u32)>,
}

#[derive(Default)]
pub struct FetchedWindow {
    tables: IndexVec<TableId, WindowTable>,
    shapes: HashMap<i64, (TableId, Shape)>,
    /// The memory that the rows take.
    pub bytes: usize,
}

fn key_of(id: Value) -> u128 {
    match id {
        Value::Integer(number) => number as u128,
        _ => xxh3_128(id.text()),
    }
}

impl FetchedWindow {
    /// Takes the place of the rows that it has.
    pub fn fill(
        &mut self,
        db: &PostgresTransaction,
        (root, schema): (RootId, &Schema),
        readers: &IndexVec<TableId, TableReader>,
        entries: &[Entry],
    ) -> Result<()> {
        self.tables.clear();
        self.bytes = 0;
        let selected = self.select(db, schema, readers, entries)?;
        let mut numbers = HashSet::default();
        for (table, rows) in schema.tables.iter().zip(&selected) {
            let column = table.column(&ColumnRole::Shape);
            numbers.extend(rows.iter().filter_map(|row| row.id(column).integer()));
        }
        self.fetch_shapes(db, root, numbers)?;
        for (id, rows) in selected.into_iter_enumerated() {
            let table = &schema.tables[id];
            let shape_of = |number| Some(&self.shapes.get(&number)?.1);
            let mut own = WindowTable {
                rows: readers[id].decode(table, rows, shape_of),
                ..WindowTable::default()
            };
            let [id, parent] =
                [ColumnRole::Id, ColumnRole::ParentId].map(|role| table.column(&role));
            own.rows
                .sort_by_cached_key(|row| (key_of(row.id(parent)), row.rowid()));
            for (row, position) in own.rows.iter().zip(0..) {
                own.by_id.insert(key_of(row.id(id)), position);
                own.by_parent
                    .entry(key_of(row.id(parent)))
                    .or_insert((position, 0))
                    .1 += 1;
            }
            self.tables.push(own);
        }
        Ok(())
    }

    /// Follows the links of the schema and not those of the shapes, and so finds all that hangs below a damaged row.
    fn select(
        &mut self,
        db: &PostgresTransaction,
        schema: &Schema,
        readers: &IndexVec<TableId, TableReader>,
        entries: &[Entry],
    ) -> Result<IndexVec<TableId, Vec<StoredRow>>> {
        let count = schema.tables.len();
        let mut selected = index_vec![Vec::new(); count];
        let mut seen: HashSet<(TableId, i64)> = HashSet::default();
        // The ids of the root rows and the shared ones, and for the other tables those of the parents.
        let mut wanted: IndexVec<TableId, Vec<StoredId>> = index_vec![Vec::new(); count];
        wanted[ROOT_TABLE].extend(entries.iter().map(|entry| StoredId::from(entry.root_id())));
        let order = schema.tree();
        while order.iter().any(|&(id, _)| !wanted[id].is_empty()) {
            for &(id, _) in &order {
                let table = &schema.tables[id];
                let ids = std::mem::take(&mut wanted[id]);
                if ids.is_empty() {
                    continue;
                }
                db.monitor.check()?;
                let column = if table.key.has_parent() {
                    "__parent_id__"
                } else {
                    "__id__"
                };
                let mut block = RowBlock::new(table.columns.len() + 1);
                each_with_ids(db, &readers[id].select, column, ids, |row| {
                    let place = row.get(0)?;
                    // Edited ids can lead in a circle.
                    if seen.insert((id, place)) {
                        block.push_row(place, row.0[1..].iter().copied());
                    }
                    Ok(())
                })?;
                self.bytes += block.size();
                let rows = block.into_rows();
                let children = table
                    .child_tables()
                    .into_iter()
                    .map(|child| (child, ColumnRole::Id));
                for (target, role) in
                    children.chain(table.shared_table().map(|own| (own, ColumnRole::ChildId)))
                {
                    let column = table.column(&role);
                    let ids = rows
                        .iter()
                        .map(|row| row.id(column))
                        .filter(|&id| id != Value::Null);
                    wanted[target].extend(ids.map(StoredId::from));
                }
                selected[id].extend(rows);
            }
        }
        Ok(selected)
    }

    fn fetch_shapes(
        &mut self,
        db: &PostgresTransaction,
        root: RootId,
        mut numbers: HashSet<i64>,
    ) -> Result<()> {
        self.shapes.retain(|number, _| numbers.remove(number));
        if numbers.is_empty() {
            return Ok(());
        }
        let sql = format!(
            "SELECT id, table_number, shape FROM {} JOIN unnest($1) AS id USING (id) WHERE root = {}",
            db.table("_denest_shapes"),
            root.0
        );
        db.each_with(
            &sql,
            &[(&Vec::from_iter(numbers), Type::INT8_ARRAY)],
            |row| {
                let table = TableId::from_raw_unchecked(row.get(1)?);
                self.shapes.insert(row.get(0)?, (table, row.json(2)?));
                Ok(())
            },
        )
    }
}

/// Runs a `TableReader`'s query for the rows that have one of these ids in a column.
fn each_with_ids(
    db: &PostgresTransaction,
    select: &str,
    column: &str,
    mut ids: Vec<StoredId>,
    visit: impl FnMut(&CatalogRow) -> Result<()>,
) -> Result<()> {
    ids.sort_unstable();
    ids.dedup();
    let sql = format!("{select} JOIN unnest($1) AS wanted (id) ON this.{column} = wanted.id");
    if matches!(ids[0], StoredId::Number(_)) {
        let numbers = Vec::from_iter(ids.iter().filter_map(|id| id.value().integer()));
        return db.each_with(&sql, &[(&numbers, Type::INT8_ARRAY)], visit);
    }
    let texts = ids
        .iter()
        .filter_map(|id| str::from_utf8(id.value().text()).ok());
    db.each_with(&sql, &[(&Vec::from_iter(texts), Type::TEXT_ARRAY)], visit)
}

/// The window as it is at the time. Its rows have no written order, so each is looked up.
#[derive(Clone, Default)]
pub struct WindowSource(pub Rc<RefCell<FetchedWindow>>);

impl RowSource for WindowSource {
    fn shape(&mut self, table: TableId, number: i64) -> Result<Option<Shape>> {
        let window = self.0.borrow();
        let found = window.shapes.get(&number).filter(|(own, _)| *own == table);
        Ok(found.map(|(_, shape)| shape.clone()))
    }

    fn by_id(&mut self, table: TableId, id: Value) -> Result<Option<StoredRow>> {
        let table = &self.0.borrow().tables[table];
        Ok(table
            .by_id
            .get(&key_of(id))
            .map(|&position| table.rows[position as usize].clone()))
    }

    fn children(&mut self, table: TableId, parent_id: Value) -> Result<Vec<StoredRow>> {
        let table = &self.0.borrow().tables[table];
        let (first, count) = table
            .by_parent
            .get(&key_of(parent_id))
            .copied()
            .unwrap_or_default();
        Ok(table.rows[first as usize..][..count as usize].to_vec())
    }

    fn next_if(&mut self, _: TableId, _: Option<ColumnId>, _: Value) -> Result<Option<StoredRow>> {
        Ok(None)
    }

    fn continue_after(&mut self, _: TableId, _: &StoredRow) {}
}
