//! Changes and removes single documents, writing only the rows that differ.

use super::rows::RowWriter;
use super::tables::Tables;
use crate::base::error::Result;
use crate::rows::assembler::{StoredId, StoredRow, Trail};
use crate::rows::destructurer::RowId;
use crate::schema::plan::Schema;
use crate::store::sql::old_rows::{OldRows, RowChanges};
use crate::store::sqlite::catalog::row_numbers;
use crate::store::sqlite::read::damage::is_orphan;

pub struct RowUpdater<'a, 'b, 't> {
    pub writer: &'a mut RowWriter<'b>,
    pub tables: &'a mut Tables<'t>,
}

impl RowChanges for RowUpdater<'_, '_, '_> {
    fn schema(&self) -> &Schema {
        &self.tables.schema
    }

    fn recognise(&mut self, row: RowId) -> Result<()> {
        let numbering = &self.tables.numbering;
        numbering
            .recognise(self.writer.batch, row, &self.tables.schema)
            .map(drop)
    }

    fn has_mended(&mut self, row: RowId) -> bool {
        self.writer.has_mended(row)
    }

    fn insert(&mut self, row: RowId) -> Result<bool> {
        self.writer.queue(row, self.tables)
    }

    fn update(&mut self, row: RowId, stored: &StoredRow) -> Result<()> {
        self.writer
            .update(row, stored.rowid(), Some(stored), self.tables)
    }
}

pub fn delete_rows(rows: Trail, tables: &mut Tables) -> Result<()> {
    let mut rows = rows.into_iter();
    rows.try_for_each(|(table, row)| tables.delete(table, row.rowid(), row.rowid()))
}

/// Removes the shared rows whose last link has gone.
pub fn remove_unlinked(old: &mut OldRows, tables: &mut Tables) -> Result<()> {
    old.unlinked.sort_unstable();
    old.unlinked.dedup();
    while let Some((table, id)) = old.unlinked.pop() {
        let Some(row) = old.reader.assembler.source.by_id(table, id.value())? else {
            continue;
        };
        let is_orphan = is_orphan(tables.db, &tables.schema, table);
        let condition = format!("WHERE __id__ = ? AND {is_orphan}");
        if tables.delete_where(table, &condition, [id.value()])? == 0 {
            continue;
        }
        if let StoredId::Number(number) = id {
            row_numbers::forget_shared(tables.db, tables.root, number)?;
        }
        let below = old.descendants((table, row), &tables.schema)?;
        below
            .iter()
            .for_each(|row| old.note_link(row, &tables.schema));
        delete_rows(below, tables)?;
    }
    Ok(())
}
