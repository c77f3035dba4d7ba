//! Writes the rows of a batch. New ones are queued, then inserted table by table.

use index_vec::{IndexVec, index_vec};
use rusqlite::params_from_iter;

use super::tables::Tables;
use crate::base::error::Result;
use crate::base::value::Value;
use crate::rows::assembler::StoredRow;
use crate::rows::destructurer::{Batch, Placement, RowId, RowType, RowTypeId, SharedRows};
use crate::schema::plan::{ColumnId, ROWID, Table, TableId};
use crate::store::sqlite::insert::Insert;
use crate::store::sqlite::sql::{explain_id_conflict, in_main, quote, quote_all};

pub struct RowWriter<'b> {
    pub batch: &'b Batch,
    placements: IndexVec<RowTypeId, &'b Placement>,
    queues: IndexVec<TableId, Vec<RowId>>,
    queued_shared: SharedRows,
    mended_shared: SharedRows,
    values: IndexVec<ColumnId, Value<'b>>,
    changed: Vec<ColumnId>,
    /// The `UPDATE` that was used last, with its table and columns. The next is mostly the same.
    last_update: Option<(TableId, Vec<ColumnId>, String)>,
}

impl<'b> RowWriter<'b> {
    pub fn new(batch: &'b Batch, tables: &Tables) -> Result<Self> {
        let number_shape = |row_type: &RowType| tables.number_shape(row_type);
        let mut placements = IndexVec::new();
        for row_type in &batch.row_types {
            placements
                .push(row_type.place(&tables.states[row_type.table].positions, number_shape)?);
        }
        Ok(Self {
            batch,
            placements,
            queues: index_vec![Vec::new(); tables.schema.tables.len()],
            queued_shared: SharedRows::default(),
            mended_shared: SharedRows::default(),
            values: IndexVec::new(),
            changed: Vec::new(),
            last_update: None,
        })
    }

    /// Returns false for a shared row that is there already.
    #[inline]
    pub fn queue(&mut self, row: RowId, tables: &mut Tables) -> Result<bool> {
        let table = self.batch.table(row);
        let is_repeated = self.queued_shared.is_repeated(self.batch, row);
        if self.batch.is_numbered {
            if !tables.numbering.number(self.batch, row, &tables.schema)? {
                return Ok(false);
            }
        } else if tables.schema.tables[table].is_shared() {
            let link = self.batch.link_to(row).value();
            let name = in_main(&tables.schema.tables[table].name);
            let sql = format!("SELECT EXISTS (SELECT 1 FROM {name} WHERE __id__ = ?)");
            if is_repeated || tables.db.one(&sql, [link])? {
                return Ok(false);
            }
        }
        self.queues[table].push(row);
        Ok(true)
    }

    /// Whether this batch has already mended a shared row and all below it. From now on it has.
    pub fn has_mended(&mut self, row: RowId) -> bool {
        self.mended_shared.is_repeated(self.batch, row)
    }

    /// Makes the row at a rowid this one. Only the columns that differ from `stored` are set, if any does.
    pub fn update(
        &mut self,
        row: RowId,
        rowid: i64,
        stored: Option<&StoredRow>,
        tables: &Tables,
    ) -> Result<()> {
        let id = self.batch.table(row);
        let table = &tables.schema.tables[id];
        let shape = self.placements[self.batch.row_type_id(row)].shape_number;
        self.batch
            .fill(row, shape, table.columns.len(), &mut self.values);
        let is_changed = |&column: &ColumnId| match stored {
            Some(stored) => !stored.has(column, self.values[column], table),
            // Setting the rowid would delete the row and insert it again.
            None => !table.columns[column].holds_row_numbers(),
        };
        self.changed.clear();
        self.changed
            .extend(table.columns.indices().filter(is_changed));
        if self.changed.is_empty() {
            return Ok(());
        }
        self.last_update
            .take_if(|(last_table, columns, _)| *last_table != id || *columns != self.changed);
        let (_, _, sql) = self
            .last_update
            .get_or_insert_with(|| (id, self.changed.clone(), update_sql(table, &self.changed)));
        let values = self.changed.iter().map(|&column| self.values[column]);
        let parameters = params_from_iter(values.chain([Value::Integer(rowid)]));
        tables.db.run(sql, parameters)
    }

    /// Inserts the queued rows, but for those of tables that are written some other way.
    pub fn finish(self, tables: &mut Tables, is_left_out: impl Fn(TableId) -> bool) -> Result<()> {
        for (table, queue) in self.queues.iter_enumerated() {
            if is_left_out(table) {
                continue;
            }
            // In slices, so that one huge document can be interrupted.
            for rows in queue.chunks(1 << 16) {
                tables.db.monitor.check()?;
                self.insert(table, rows, tables)?;
            }
            tables.schema.tables[table].row_count += queue.len() as i64;
        }
        Ok(())
    }

    fn insert(&self, table: TableId, rows: &[RowId], tables: &Tables) -> Result<()> {
        let batch = self.batch;
        let state = &tables.states[table];
        let table = &tables.schema.tables[table];
        for &row in rows {
            state.alterations.refuse_null(table, |column| {
                let source = batch.row_type(row).source_of(column);
                source.is_none_or(|source| batch.value(row, source, 0) == Value::Null)
            })?;
        }
        // OR FAIL spares SQLite a journal for each statement, but it would overrule a trigger's own choice.
        let verb = if state.has_triggers {
            "INSERT"
        } else {
            "INSERT OR FAIL"
        };
        let name_of = |&column: &ColumnId| table.columns[column].name.as_str();
        let columns = quote_all(state.order.iter().map(name_of));
        let sql = format!("{verb} INTO {} ({columns}) ?ROWS", in_main(&table.name));
        let insert = Insert(&sql, state.order.len());
        let inserted = tables.db.insert(insert, rows, |binder, &row| {
            let placement = self.placements[batch.row_type_id(row)];
            for (position, value) in batch.placed_values(row, placement) {
                binder.set(position, value);
            }
        });
        if state.has_user_index || state.has_triggers {
            inserted
        } else {
            inserted.map_err(explain_id_conflict)
        }
    }
}

fn update_sql(table: &Table, columns: &[ColumnId]) -> String {
    let setting = |&column: &ColumnId| quote(&table.columns[column].name) + " = ?";
    let settings = Vec::from_iter(columns.iter().map(setting)).join(", ");
    let table = in_main(&table.name);
    format!("UPDATE {table} SET {settings} WHERE {ROWID} = ?")
}
