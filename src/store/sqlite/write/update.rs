//! Changes and removes single documents, writing only the rows that differ.

use foldhash::HashMap;

use super::rows::RowWriter;
use super::tables::Tables;
use crate::base::error::{Error, Result};
use crate::base::value::Value;
use crate::rows::assembler::{Completeness, StoredRow, Trail};
use crate::rows::destructurer::RowId;
use crate::schema::plan::{ColumnRole, ROOT_TABLE, Schema, TableId};
use crate::store::catalog::{DocumentReader, Entry};
use crate::store::sqlite::read::damage::is_orphan;
use crate::store::sqlite::read::rows::document_reader;

/// The stored rows of one document at a time.
pub struct OldRows<'t> {
    pub reader: DocumentReader<'t>,
    reads_in_order: bool,
    rows: Trail,
    is_damaged: bool,
    /// Shared rows that have lost a link, and may have lost their last.
    unlinked: Vec<(TableId, Vec<u8>)>,
}

fn text_of<'r>(
    schema: &Schema,
    (table, row): &'r (TableId, StoredRow),
    role: &ColumnRole,
) -> &'r [u8] {
    row.text(schema.tables[*table].column(role))
}

impl<'t> OldRows<'t> {
    pub fn new(tables: &Tables<'t>, reads_in_order: bool) -> Self {
        Self {
            reader: document_reader(tables.db, tables.root, &tables.schema),
            reads_in_order,
            rows: Vec::new(),
            is_damaged: false,
            unlinked: Vec::new(),
        }
    }

    /// Leaves the document's text in `reader`.
    pub fn read(&mut self, entry: &Entry, schema: &Schema) -> Result<()> {
        let state = if self.reads_in_order {
            self.reader.next(entry)?
        } else {
            self.reader.find(entry)?
        };
        self.is_damaged = entry.is_damaged || state != Completeness::Whole;
        std::mem::swap(&mut self.rows, &mut self.reader.assembler.trail);
        if self.is_damaged {
            // Its shapes may no longer lead to all that hangs below it.
            self.rows.truncate(1);
            self.add_descendants(schema)?;
        }
        Ok(())
    }

    fn add_descendants(&mut self, schema: &Schema) -> Result<()> {
        let mut next = 0;
        while let Some(parent) = self.rows.get(next).cloned() {
            let id = text_of(schema, &parent, &ColumnRole::Id);
            for table in schema.tables[parent.0].child_tables() {
                for row in self.reader.assembler.source.children(table, id)? {
                    // Edited ids can lead in a circle, which must pass through the first row.
                    if (table, row.rowid()) != (self.rows[0].0, self.rows[0].1.rowid()) {
                        self.rows.push((table, row));
                    }
                }
            }
            next += 1;
        }
        Ok(())
    }

    /// Turns the document that was read into the one at `root`.
    pub fn replace(
        &mut self,
        root: RowId,
        writer: &mut RowWriter,
        tables: &mut Tables,
    ) -> Result<()> {
        let batch = writer.batch;
        let rows = std::mem::take(&mut self.rows);
        let Some((_, old_root)) = rows.first() else {
            let table = &tables.schema.tables[ROOT_TABLE].name;
            let message = format!("a row of {table} that is to be updated is gone");
            return Err(Error::database(message).hint("the same load with --repair puts it back"));
        };
        let mut stale: HashMap<(TableId, &[u8]), usize> = HashMap::default();
        for (position, row) in rows.iter().enumerate().skip(1) {
            let id = text_of(&tables.schema, row, &ColumnRole::Id);
            stale.insert((row.0, id), position);
        }
        batch.walk(root, |row| {
            let key = (batch.table(row), batch.link_to(row).text());
            let stored = match stale.remove(&key) {
                _ if row == root => Some(old_root.clone()),
                Some(position) => Some(rows[position].1.clone()),
                None if self.is_damaged => self.reader.assembler.source.by_id(key.0, key.1)?,
                None => None,
            };
            let Some(stored) = stored else {
                return writer.queue(row, tables);
            };
            self.note_link(&(key.0, stored.clone()), &tables.schema);
            writer.update(row, stored.rowid(), Some(&stored), tables)?;
            Ok(true)
        })?;
        // Sorted, so that triggers and free pages do not depend on the order of a hash table.
        let mut stale: Vec<usize> = stale.into_values().collect();
        stale.sort_unstable();
        for position in stale {
            if !tables.schema.tables[rows[position].0].is_in_shared() {
                self.delete(&rows[position], tables)?;
            }
        }
        Ok(())
    }

    /// Removes the document that was read.
    pub fn remove(&mut self, tables: &mut Tables) -> Result<()> {
        for row in std::mem::take(&mut self.rows) {
            if !tables.schema.tables[row.0].is_in_shared() {
                self.delete(&row, tables)?;
            }
        }
        Ok(())
    }

    fn delete(&mut self, row: &(TableId, StoredRow), tables: &mut Tables) -> Result<()> {
        self.note_link(row, &tables.schema);
        tables.delete(row.0, row.1.rowid(), row.1.rowid())
    }

    fn note_link(&mut self, row: &(TableId, StoredRow), schema: &Schema) {
        if let Some(shared) = schema.tables[row.0].shared_table() {
            self.unlinked
                .push((shared, text_of(schema, row, &ColumnRole::ChildId).to_vec()));
        }
    }

    /// Removes the shared rows whose last link has gone.
    pub fn remove_unlinked(&mut self, tables: &mut Tables) -> Result<()> {
        self.unlinked.sort_unstable();
        self.unlinked.dedup();
        while let Some((table, id)) = self.unlinked.pop() {
            let Some(row) = self.reader.assembler.source.by_id(table, &id)? else {
                continue;
            };
            let is_orphan = is_orphan(tables.db, &tables.schema, table);
            let condition = format!("WHERE __id__ = ? AND {is_orphan}");
            if tables.delete_where(table, &condition, [Value::Text(&id)])? == 0 {
                continue;
            }
            self.rows = vec![(table, row)];
            self.add_descendants(&tables.schema)?;
            for row in std::mem::take(&mut self.rows).iter().skip(1) {
                self.delete(row, tables)?;
            }
        }
        Ok(())
    }
}
