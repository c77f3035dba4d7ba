//! Changes and removes stored documents, writing only the rows that differ.

use foldhash::HashMap;
use rusqlite::params_from_iter;
use rusqlite::types::ValueRef;

use super::{Runs, Tables, in_main, quote};
use crate::destructure::Rows;
use crate::error::{Error, Result};
use crate::schema::{Purpose, ROOT_TABLE, ROWID, Table};

/// A stored row, as far as comparing and removing need it.
pub(super) struct Stub {
    pub id: String,
    pub index: Option<i64>,
    pub shared_id: Option<String>,
}

impl Tables<'_> {
    /// Turns the document stored as `old_id` into the placed one at `root`. New rows are queued.
    ///
    /// Equal ids mean equal subtrees, so those are skipped, unless `is_thorough` has every row compared.
    pub fn rewrite(&mut self, rows: &Rows, root: usize, old_id: &str, is_thorough: bool) -> Result<()> {
        self.settle()?;
        self.update_row(ROOT_TABLE, rows, root, old_id.as_bytes())?;
        if rows.id(root) != old_id.as_bytes() {
            self.remove_below(vec![(ROOT_TABLE, old_id.to_owned())])?;
        }
        self.reconcile_children(ROOT_TABLE, rows, root, is_thorough)
    }

    fn reconcile_children(&mut self, table: usize, rows: &Rows, parent: usize, is_thorough: bool) -> Result<()> {
        let mut stored: HashMap<(usize, String), Stub> = HashMap::default();
        for child_table in self.schema.tables[table].child_tables() {
            let stubs = self.stubs(child_table, "\"__parent_id__\" = ?", [ValueRef::Text(rows.id(parent))])?;
            stored.extend(stubs.into_iter().map(|stub| ((child_table, stub.id.clone()), stub)));
        }
        for child in rows.children(parent) {
            let Some(child_table) = self.place(rows, child)? else { continue };
            let id = String::from_utf8_lossy(rows.id(child)).into_owned();
            let stub = if self.schema.tables[child_table].is_shared() {
                self.stubs(child_table, "\"__id__\" = ?", [&id])?.pop()
            } else {
                stored.remove(&(child_table, id))
            };
            let index = rows.row(child).index().map(i64::from);
            match stub {
                None if !is_thorough => _ = self.add(rows, child)?,
                None if self.queue(child_table, rows, child)? => {
                    self.reconcile_children(child_table, rows, child, true)?
                }
                Some(stub) if is_thorough => {
                    self.update_row(child_table, rows, child, stub.id.as_bytes())?;
                    self.reconcile_children(child_table, rows, child, true)?;
                }
                Some(stub) if stub.index != index => {
                    let sql = format!(
                        "UPDATE {} SET \"__index__\" = ? WHERE \"__id__\" = ?",
                        in_main(&self.schema.tables[child_table].name)
                    );
                    self.store.run(&sql, rusqlite::params![index, stub.id])?;
                }
                _ => {}
            }
        }
        // Sorted, so that triggers and free pages do not depend on the order of a hash table.
        let mut stale: Vec<_> = stored.into_iter().collect();
        stale.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        stale.into_iter().try_for_each(|((table, _), stub)| self.remove_row(table, stub))
    }

    /// Sets the columns that differ from the placed row's, if any does.
    fn update_row(&mut self, number: usize, rows: &Rows, row: usize, stored_id: &[u8]) -> Result<()> {
        let table = &self.schema.tables[number];
        let placement = self.placements.get(rows, row).ok_or_else(|| Error::internal("a row has no table"))?;
        let composed = placement.composed(rows, row);
        let Some(stored) = self.store.rows_where(table, "\"__id__\" = ?", [ValueRef::Text(stored_id)])?.pop() else {
            return Err(Error::database(format!("a row of {} that is to be updated is gone", table.name))
                .hint("the same load with --repair puts it back"));
        };
        let value = |column: usize| placement.value(column, rows, row, &composed);
        let changed: Vec<usize> =
            (0..table.columns.len()).filter(|&column| !stored.has(column, value(column), table)).collect();
        if changed.is_empty() {
            return Ok(());
        }
        let settings: Vec<String> =
            changed.iter().map(|&column| format!("{} = ?", quote(&table.columns[column].name))).collect();
        let sql = format!("UPDATE {} SET {} WHERE \"__id__\" = ?", in_main(&table.name), settings.join(", "));
        self.store
            .run(&sql, params_from_iter(changed.into_iter().map(value).chain([ValueRef::Text(stored_id)])))
            .map(drop)
    }

    pub(super) fn stubs(&self, table: usize, condition: &str, parameters: impl rusqlite::Params) -> Result<Vec<Stub>> {
        let table = &self.schema.tables[table];
        let [index, shared] = [Purpose::Index, Purpose::ChildId]
            .map(|purpose| table.column(&purpose).map_or("NULL".into(), |column| quote(&table.columns[column].name)));
        let sql =
            format!("SELECT \"__id__\", {index}, {shared} FROM {} AS this WHERE {condition}", in_main(&table.name));
        // The user may have put anything in these columns.
        self.store.all(&sql, parameters, |row| {
            Ok(Stub {
                id: row.get(0).unwrap_or_default(),
                index: row.get(1).unwrap_or(Some(-1)),
                shared_id: row.get(2).unwrap_or_default(),
            })
        })
    }

    /// Removes a document's rows. The tables must be settled.
    pub fn remove_document(&mut self, id: &str) -> Result<()> {
        self.remove_row(ROOT_TABLE, Stub { id: id.to_owned(), index: None, shared_id: None })
    }

    /// Whether the rows of this many documents go quicker with the indexes dropped and built again.
    pub fn favours_bulk(&self, documents: usize) -> bool {
        let is_many = documents >= 1000 && documents as i64 > self.schema.tables[ROOT_TABLE].row_count / 16;
        is_many && self.can_do_without_indexes() && !self.schema.tables.iter().any(Table::is_shared)
    }

    /// Removes rows by table and rowid. The child tables then have no index until they are settled.
    pub fn remove_in_bulk(&mut self, rows: Vec<Runs>) -> Result<()> {
        self.suspend_indexes(ROOT_TABLE + 1)?;
        self.may_have_orphans = true;
        let condition = format!("{ROWID} BETWEEN ? AND ?");
        for (table, runs) in rows.into_iter().enumerate() {
            for (first, last) in runs.into_sorted() {
                self.store.monitor.check()?;
                self.delete_where(table, &condition, [first, last])?;
            }
        }
        Ok(())
    }

    /// Like `rewrite`, for a document that has only its root row left.
    pub fn refill(&mut self, rows: &Rows, root: usize, old_id: &str) -> Result<()> {
        self.define()?;
        self.update_row(ROOT_TABLE, rows, root, old_id.as_bytes())?;
        rows.children(root).try_for_each(|child| self.add(rows, child).map(drop))
    }

    fn remove_row(&mut self, table: usize, stub: Stub) -> Result<()> {
        self.delete_where(table, "\"__id__\" = ?", [&stub.id])?;
        self.note_unlinked(table, stub.shared_id);
        self.remove_below(vec![(table, stub.id)])
    }

    pub(super) fn delete_where(
        &mut self,
        table: usize,
        condition: &str,
        parameters: impl rusqlite::Params,
    ) -> Result<usize> {
        let table = &mut self.schema.tables[table];
        let count =
            self.store.run(&format!("DELETE FROM {} AS this WHERE {condition}", in_main(&table.name)), parameters)?;
        table.row_count -= count as i64;
        Ok(count)
    }

    fn note_unlinked(&mut self, table: usize, shared_id: Option<String>) {
        self.unlinked.extend(self.schema.tables[table].shared_table().zip(shared_id));
    }

    fn remove_below(&mut self, mut parents: Vec<(usize, String)>) -> Result<()> {
        while let Some((table, id)) = parents.pop() {
            self.store.monitor.check()?;
            for child_table in self.schema.tables[table].child_tables() {
                // Rows with nothing below them need not be read first.
                if !self.schema.tables[child_table].links.is_empty() {
                    let stubs = self.stubs(child_table, "\"__parent_id__\" = ?", [&id])?;
                    if stubs.is_empty() {
                        continue;
                    }
                    for stub in stubs {
                        self.note_unlinked(child_table, stub.shared_id);
                        parents.push((child_table, stub.id));
                    }
                }
                self.delete_where(child_table, "\"__parent_id__\" = ?", [&id])?;
            }
        }
        Ok(())
    }

    /// Removes the shared rows whose last link has gone.
    pub(super) fn remove_unlinked(&mut self) -> Result<()> {
        while let Some((table, id)) = self.unlinked.pop() {
            let condition = format!("\"__id__\" = ? AND {}", super::damage::is_orphan(&self.schema, table));
            if self.delete_where(table, &condition, [&id])? > 0 {
                self.remove_below(vec![(table, id)])?;
            }
        }
        Ok(())
    }
}
