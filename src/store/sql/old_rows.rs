//! Finds the rows that differ when a single document is changed or removed.

use super::counterparts::{Counterparts, Likeness};
use crate::base::error::{Error, Result};
use crate::base::value::Value;
use crate::rows::assembler::{Completeness, StoredId, StoredRow, Trail};
use crate::rows::destructurer::{Batch, RowId};
use crate::schema::plan::{ColumnRole, ROOT_TABLE, Schema, Table, TableId};
use crate::store::catalog::{DocumentReader, Entry};

/// Writes the rows that differ, for the documents of one batch.
pub trait RowChanges {
    fn schema(&self) -> &Schema;

    /// Gives a shared row the integer id that its content has, if any.
    fn recognise(&mut self, row: RowId) -> Result<()>;

    /// Whether a shared row and all below it have been mended already. From now on they have.
    fn has_mended(&mut self, row: RowId) -> bool;

    /// Returns false for a shared row that is there already.
    fn insert(&mut self, row: RowId) -> Result<bool>;

    /// Makes a stored row this one, if they differ.
    fn update(&mut self, row: RowId, stored: &StoredRow) -> Result<()>;
}

/// The stored rows of one document at a time.
pub struct OldRows<'t> {
    pub reader: DocumentReader<'t>,
    reads_in_order: bool,
    rows: Trail,
    pub is_damaged: bool,
    /// Shared rows that have lost a link, and may have lost their last.
    pub unlinked: Vec<(TableId, StoredId)>,
}

fn id_in<'r>(
    schema: &Schema,
    (table, row): &'r (TableId, StoredRow),
    role: &ColumnRole,
) -> Value<'r> {
    row.id(schema.tables[*table].column(role))
}

/// The user can give a row the number that a row of another table has, but that row's children name its table.
fn may_be_under(parent: &Table, row: &StoredRow, table: &Table) -> bool {
    let named = row.text(table.column(&ColumnRole::ParentTable));
    !table.has_integer_ids() || named.is_empty() || named == parent.name.as_bytes()
}

impl<'t> OldRows<'t> {
    pub fn new(reader: DocumentReader<'t>, reads_in_order: bool) -> Self {
        Self {
            reader,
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
            if let Some(root) = self.rows.first().cloned() {
                let below = self.descendants(root, schema)?;
                self.rows.extend(below);
            }
        }
        Ok(())
    }

    /// The rows that hang below one, each before its children.
    pub fn descendants(&mut self, top: (TableId, StoredRow), schema: &Schema) -> Result<Trail> {
        let mut rows = vec![top];
        let mut next = 0;
        while let Some(parent) = rows.get(next).cloned() {
            let id = id_in(schema, &parent, &ColumnRole::Id);
            for table in schema.tables[parent.0].child_tables() {
                for row in self.reader.assembler.source.children(table, id)? {
                    // Edited ids can lead in a circle, which must pass through the first row.
                    let is_top = (table, row.rowid()) == (rows[0].0, rows[0].1.rowid());
                    if !is_top
                        && may_be_under(&schema.tables[parent.0], &row, &schema.tables[table])
                    {
                        rows.push((table, row));
                    }
                }
            }
            next += 1;
        }
        Ok(rows.split_off(1))
    }

    /// Turns the document that was read into the one at `root`. With `is_mending` the two are one version.
    /// Returns the rows that are to be deleted.
    pub fn replace(
        &mut self,
        batch: &Batch,
        root: RowId,
        is_mending: bool,
        writer: &mut impl RowChanges,
    ) -> Result<Trail> {
        let mut rows = std::mem::take(&mut self.rows);
        if rows.is_empty() {
            let table = &writer.schema().tables[ROOT_TABLE].name;
            let message = format!("a row of {table} that is to be updated is gone");
            return Err(Error::database(message).hint("the same load with --repair puts it back"));
        }
        let mut old_root = Some(rows.remove(0).1);
        let mut likeness = Likeness::Id;
        if batch.is_numbered {
            likeness = if is_mending {
                Likeness::Position
            } else {
                Likeness::Content
            };
            rows.retain(|(table, _)| !writer.schema().tables[*table].is_in_shared());
            for row in batch
                .rows_from(root)
                .filter(|&row| batch.row_type(row).is_shared)
            {
                writer.recognise(row)?;
            }
        }
        let mut counterparts = Counterparts::new(likeness, batch, root, writer.schema());
        counterparts.offer(rows, writer.schema());
        let is_checked = is_mending || self.is_damaged;
        // A hash has vouched for what is in a shared object, so there its rows go by position.
        let mut in_shared = None;
        if batch.is_numbered && is_checked && writer.schema().has_shared_table() {
            in_shared = Some(Counterparts::new(
                Likeness::Position,
                batch,
                root,
                writer.schema(),
            ));
        }
        let mut kept = Vec::new();
        batch.walk(root, |row| {
            let is_shared = batch.row_type(row).is_shared;
            let mut stored = old_root.take().or_else(|| counterparts.take(batch, row));
            if stored.is_none() && likeness == Likeness::Id && self.is_damaged {
                stored = self.with_id_of(batch, row)?;
            }
            if let (None, Some(in_shared)) = (&stored, &mut in_shared) {
                stored = if is_shared {
                    self.with_id_of(batch, row)?
                } else {
                    in_shared.take(batch, row)
                };
            }
            if let Some(shared) = stored.as_ref().filter(|_| is_shared) {
                if is_checked && writer.has_mended(row) {
                    return Ok(false);
                }
                if let Some(in_shared) = &mut in_shared {
                    let top = (batch.table(row), shared.clone());
                    in_shared.offer(self.descendants(top, writer.schema())?, writer.schema());
                }
            }
            let Some(stored) = stored else {
                return writer.insert(row);
            };
            batch.set_number(
                row,
                stored.number(&writer.schema().tables[batch.table(row)]),
            );
            kept.push((row, stored));
            Ok(true)
        })?;
        // Only now has every row that a kept one points at its id.
        for (row, stored) in kept {
            writer.update(row, &stored)?;
            self.note_link(&(batch.table(row), stored), writer.schema());
        }
        let mut rest = self.give_up(counterparts.into_rest(), writer.schema());
        for row in in_shared.into_iter().flat_map(Counterparts::into_rest) {
            self.note_link(&row, writer.schema());
            rest.push(row);
        }
        Ok(rest)
    }

    fn with_id_of(&mut self, batch: &Batch, row: RowId) -> Result<Option<StoredRow>> {
        let id = batch.link_to(row).value();
        self.reader.assembler.source.by_id(batch.table(row), id)
    }

    /// Returns the rows to delete, so that the document that was read is gone.
    pub fn remove(&mut self, schema: &Schema) -> Trail {
        let rows = std::mem::take(&mut self.rows);
        self.give_up(rows.into_iter(), schema)
    }

    /// Those of the rows that no other document can have.
    fn give_up(
        &mut self,
        rows: impl Iterator<Item = (TableId, StoredRow)>,
        schema: &Schema,
    ) -> Trail {
        let own = Vec::from_iter(rows.filter(|row| !schema.tables[row.0].is_in_shared()));
        own.iter().for_each(|row| self.note_link(row, schema));
        own
    }

    pub fn note_link(&mut self, row: &(TableId, StoredRow), schema: &Schema) {
        if let Some(shared) = schema.tables[row.0].shared_table() {
            self.unlinked
                .push((shared, id_in(schema, row, &ColumnRole::ChildId).into()));
        }
    }
}
