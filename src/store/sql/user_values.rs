//! Tells which new row each value in the user's own columns belongs to, when a rebuild changes the ids.

use foldhash::HashMap;

use crate::base::error::Result;
use crate::base::value::Value;
use crate::reconcile::DocumentId;
use crate::rows::assembler::StoredId;
use crate::rows::destructurer::{Batch, RowId};
use crate::schema::plan::{ColumnId, ColumnRole, Schema, TableId};
use crate::store::catalog::{DocumentReader, Documents, Entry, RootId, Store};

/// The values in the user's columns, while they wait for the new rows.
pub trait WaitingValues {
    /// Whether rows of this table carry any.
    fn has_values(&self, table: &str) -> bool;

    /// Says which new row the values of an old one go to. Without it they go to the row with the same hash;
    /// with NULL they go nowhere. The table must be one that `has_values`.
    fn follow(&self, table: &str, old_id: Value, new_id: Value) -> Result<()>;
}

pub struct UserValues<'o> {
    objects: &'o dyn WaitingValues,
    /// For each old table that has such values, its name and its id column.
    tables: HashMap<TableId, (String, Option<ColumnId>)>,
    /// For each document, the table and the id of its old rows there.
    old_rows: HashMap<DocumentId, Vec<(TableId, StoredId)>>,
}

impl<'o> UserValues<'o> {
    /// Reads the documents, if any table has such values.
    pub fn read(
        objects: &'o dyn WaitingValues,
        db: &dyn Store,
        root: RootId,
        schema: &Schema,
    ) -> Result<Self> {
        let mut tables = HashMap::default();
        for (id, table) in schema.tables.iter_enumerated() {
            if objects.has_values(&table.name) {
                tables.insert(id, (table.name.clone(), table.column(&ColumnRole::Id)));
            }
        }
        let mut old_rows: HashMap<_, Vec<_>> = HashMap::default();
        let mut note_rows = |entry: Entry, reader: &mut DocumentReader| {
            reader.next(&entry)?;
            for (table, row) in &reader.assembler.trail {
                if let Some((_, id)) = tables.get(table) {
                    let rows = old_rows.entry(entry.document).or_default();
                    rows.push((*table, row.id(*id).into()));
                }
            }
            Ok(())
        };
        if !tables.is_empty() {
            db.read(root, schema, Documents::All, &mut note_rows)?;
        }
        Ok(Self {
            objects,
            tables,
            old_rows,
        })
    }

    /// Lets the values of a document go with it.
    pub fn abandon(&self, document: DocumentId) -> Result<()> {
        for (table, id) in self.old_rows.get(&document).into_iter().flatten() {
            self.objects
                .follow(&self.tables[table].0, id.value(), Value::Null)?;
        }
        Ok(())
    }

    /// Where a document has as many rows in a table as before, they are the same rows in order.
    pub fn follow(
        &self,
        document: DocumentId,
        batch: &Batch,
        root: RowId,
        schema: &Schema,
    ) -> Result<()> {
        let Some(old_rows) = self.old_rows.get(&document) else {
            return Ok(());
        };
        for (old_table, (name, _)) in &self.tables {
            let old: Vec<Value> = old_rows
                .iter()
                .filter(|(table, _)| table == old_table)
                .map(|(_, id)| id.value())
                .collect();
            let new: Vec<RowId> = batch
                .rows_from(root)
                .filter(|&row| schema.tables[batch.table(row)].name == *name)
                .collect();
            if old.len() != new.len() {
                continue;
            }
            for (old, new) in old.into_iter().zip(new) {
                let new = batch.link_to(new).value();
                // What lies in a shared object has its number only where the object first came.
                if new != Value::Integer(0) {
                    self.objects.follow(name, old, new)?;
                }
            }
        }
        Ok(())
    }
}
