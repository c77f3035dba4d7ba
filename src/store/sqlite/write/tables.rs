//! The data tables of one root, open for writing.

use index_vec::IndexVec;
use rusqlite::Params;

use super::numbering::RowNumbering;
use crate::base::error::{Error, Result};
use crate::rows::destructurer::RowType;
use crate::schema::plan::{ColumnId, ROWID, Schema, Table, TableId};
use crate::store::catalog::{Root, RootId};
use crate::store::sql::schemas;
use crate::store::sqlite::catalog::{row_numbers, shapes};
use crate::store::sqlite::definition::alterations::{Alterations, find_alterations};
use crate::store::sqlite::definition::define::define_tables;
use crate::store::sqlite::definition::indexes;
use crate::store::sqlite::definition::objects::{Object, Objects};
use crate::store::sqlite::read::damage::{count_rows, is_orphan};
use crate::store::sqlite::sql::in_main;
use crate::store::sqlite::transaction::Transaction;

#[derive(Default)]
pub(super) struct TableState {
    pub has_triggers: bool,
    pub has_user_index: bool,
    pub alterations: Alterations,
    /// The schema's columns in the table's order, in which SQLite takes them without moving each.
    pub order: Vec<ColumnId>,
    /// The reverse of `order`.
    pub positions: IndexVec<ColumnId, usize>,
}

impl TableState {
    fn set_order(&mut self, order: Vec<ColumnId>) {
        let width = order.iter().max().map_or(0, |last| last.index() + 1);
        self.positions.resize(width, 0);
        for (position, &column) in order.iter().enumerate() {
            self.positions[column] = position;
        }
        self.order = order;
    }
}

pub struct Tables<'t> {
    pub(super) db: &'t Transaction<'t>,
    pub(super) root: RootId,
    /// As the database has it, with the present numbers of rows.
    pub schema: Schema,
    /// As the catalog has it.
    saved: Schema,
    pub(super) states: IndexVec<TableId, TableState>,
    pub(super) numbering: RowNumbering<'t>,
    /// The user had dropped a table or a column, which is now back, empty.
    pub was_restored: bool,
}

impl<'t> Tables<'t> {
    /// Puts back what the user has dropped of a schema.
    pub fn open(db: &'t Transaction<'t>, root: &Root, mut schema: Schema) -> Result<Self> {
        let objects = Objects::read(db)?;
        let mut states = IndexVec::new();
        for table in &mut schema.tables {
            states.push(examine(db, &objects, table)?);
        }
        let mut tables = Self {
            db,
            root: root.id,
            was_restored: !objects.lost_tables(&schema).is_empty(),
            schema,
            saved: schemas::read(db, root)?,
            states,
            numbering: RowNumbering::new(db, root.id)?,
        };
        if tables.was_restored {
            tables.define(tables.states.indices().collect())?;
        }
        tables.create_indexes()?;
        tables.numbering.pass_user_rows(&tables.schema)?;
        Ok(tables)
    }

    /// Makes and changes tables for a schema that extends the present one. New ones get their indexes later.
    pub fn grow(&mut self, schema: &Schema) -> Result<()> {
        let before = std::mem::replace(&mut self.schema, schema.clone());
        self.states
            .resize_with(schema.tables.len(), TableState::default);
        let mut stale = Vec::new();
        for (id, new) in self.schema.tables.iter_mut_enumerated() {
            let old = before.tables.get(id);
            new.row_count = old.map_or(0, |old| old.row_count);
            if old.is_none_or(|old| old.columns != new.columns || old.parents != new.parents) {
                stale.push(id);
            }
        }
        self.define(stale)
    }

    fn define(&mut self, stale: Vec<TableId>) -> Result<()> {
        if stale.is_empty() {
            return Ok(());
        }
        let altered: Vec<_> = stale
            .iter()
            .map(|&table| (table, &self.states[table].alterations))
            .collect();
        let orders = define_tables(self.db, self.root, &self.schema, &altered)?;
        for (table, order) in stale.into_iter().zip(orders) {
            self.states[table].set_order(order);
        }
        // Every shared row is looked up before it is written.
        let shared = self.schema.tables.iter().filter(|table| table.is_shared());
        indexes::create_missing(self.db, shared)
    }

    pub fn create_indexes(&self) -> Result<()> {
        indexes::create_missing(self.db, self.schema.tables.iter())
    }

    pub(super) fn number_shape(&self, row_type: &RowType) -> Result<i64> {
        shapes::number(self.db, self.root, row_type.table, &row_type.shape)
    }

    /// A trigger could need the indexes.
    pub(super) fn can_do_without_indexes(&self) -> bool {
        !self.states.iter().any(|state| state.has_triggers)
    }

    /// The indexes stay away until `create_indexes`.
    pub(super) fn drop_indexes(&self) -> Result<()> {
        let unshared = self.schema.tables.iter().filter(|table| !table.is_shared());
        indexes::drop_all(self.db, unshared)
    }

    pub(super) fn delete_where(
        &mut self,
        table: TableId,
        condition: &str,
        parameters: impl Params,
    ) -> Result<u64> {
        let table = &mut self.schema.tables[table];
        let sql = format!("DELETE FROM {} AS this {condition}", in_main(&table.name));
        self.db.run(&sql, parameters)?;
        let count = self.db.connection.changes();
        table.row_count -= count as i64;
        Ok(count)
    }

    /// Deletes the rows from one rowid to another.
    pub fn delete(&mut self, table: TableId, first: i64, last: i64) -> Result<()> {
        let condition = format!("WHERE {ROWID} BETWEEN ? AND ?");
        self.delete_where(table, &condition, [first, last])
            .map(drop)
    }

    /// Whether the user has added or deleted rows.
    pub(super) fn has_other_counts(&self) -> Result<bool> {
        for table in &self.schema.tables {
            if count_rows(self.db, table)? != table.row_count {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Removes every row that no document leads to, and counts the tables' rows afresh.
    pub fn remove_orphans(&mut self) -> Result<()> {
        let mut removed = 1;
        while removed > 0 {
            removed = 0;
            for (table, _) in self.schema.tree().into_iter().skip(1) {
                let condition = format!("WHERE {}", is_orphan(self.db, &self.schema, table));
                removed += self.delete_where(table, &condition, [])?;
            }
        }
        for table in &mut self.schema.tables {
            table.row_count = count_rows(self.db, table)?;
        }
        let shared = self.schema.tables.iter().filter(|table| table.is_shared());
        row_numbers::keep_only_shared(self.db, self.root, shared)
    }

    /// Writes the schema to the catalog, once all is written.
    pub fn save(&mut self) -> Result<()> {
        self.numbering.save()?;
        schemas::save(self.db, self.root, &self.schema, &self.saved)
    }
}

/// Finds what the user has done to a table, and gives it their columns.
pub(super) fn examine(
    db: &Transaction,
    objects: &Objects,
    table: &mut Table,
) -> Result<TableState> {
    let Some(sql) = objects.our_table(&table.name) else {
        return Ok(TableState::default());
    };
    table.user_columns.clear();
    for (name, _) in sql.user_columns(table) {
        if name.eq_ignore_ascii_case(ROWID) {
            let message = format!("your column {ROWID} hides the rowid of {}", table.name);
            return Err(Error::database(message).hint("rename it"));
        }
        table.user_columns.push(name);
    }
    let alterations = find_alterations(db, table, &sql)?;
    alterations.refuse_conversions(table)?;
    let on_table = objects.on(&table.name);
    let mut state = TableState {
        has_triggers: on_table.iter().any(|object| object.kind == "trigger"),
        has_user_index: on_table.iter().any(Object::is_user_index),
        alterations,
        ..TableState::default()
    };
    state.set_order(sql.order(table));
    Ok(state)
}
