//! Our indexes. Ids are random, so keeping an index up row by row costs several times as much as
//! sorting it once at the end.

use super::ddl::{Objects, creating_in_main};
use super::presorted::{Gathered, Index};
use super::{Tables, quote};
use crate::destructure::Rows;
use crate::error::Result;
use crate::schema::{Purpose, ROOT_TABLE, Table};

const INDEXED: [(Purpose, &str); 3] = [(Purpose::Id, "id"), (Purpose::ParentId, "parent"), (Purpose::ChildId, "child")];

/// SQLite sorts in runs as large as its cache, and short runs stay in the processor's.
pub(super) const SORTING_CACHE_MB: i64 = 2;
/// For random access through live indexes.
pub(super) const SEEKING_CACHE_MB: i64 = 48;

/// Each table whose ids are gathered holds a few megabytes of buffers.
const MOST_GATHERED: usize = 12;

/// The names of the indexes that we have on a table, in the order of `INDEXED`.
pub(super) type IndexNames = [Option<String>; 3];

pub(super) fn existing(objects: &Objects, table: &Table) -> IndexNames {
    INDEXED.map(|(purpose, _)| {
        let ending = format!("({})", quote(&table.columns[table.column(&purpose)?].name));
        let is_ours = |object: &&super::ddl::Object| {
            object.kind == "index" && object.name.starts_with("_denest_") && object.sql.ends_with(&ending)
        };
        objects.on(&table.name).iter().find(is_ours).map(|index| index.name.clone())
    })
}

impl Tables<'_> {
    /// Builds the indexes that are missing.
    pub fn ensure_indexes(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.is_indexed, true) {
            return Ok(());
        }
        let missing: Vec<Vec<usize>> = (0..self.states.len()).map(|table| self.missing_indexes(table)).collect();
        let entries = missing
            .iter()
            .zip(&self.schema.tables)
            .map(|(slots, table)| slots.len() as u64 * table.row_count.max(0) as u64);
        let (monitor, interrupted) = (&self.store.monitor, self.store.monitor.progress());
        monitor.begin("indexing", Some(entries.sum()));
        self.store.set_cache(SORTING_CACHE_MB)?;
        for (table, slots) in missing.iter().enumerate().filter(|(_, slots)| !slots.is_empty()) {
            monitor.check()?;
            self.create_indexes(table, slots).map_err(super::tables::explain_conflict)?;
        }
        monitor.resume(interrupted);
        self.store.set_cache(SEEKING_CACHE_MB)
    }

    fn missing_indexes(&self, table: usize) -> Vec<usize> {
        let is_missing = |&slot: &usize| {
            self.states[table].indexes[slot].is_none() && self.schema.tables[table].column(&INDEXED[slot].0).is_some()
        };
        (0..INDEXED.len()).filter(is_missing).collect()
    }

    pub(super) fn create_indexes(&mut self, number: usize, slots: &[usize]) -> Result<()> {
        let table = &self.schema.tables[number];
        let mut indexes = Vec::new();
        for &slot in slots {
            let (purpose, suffix) = &INDEXED[slot];
            let Some(column) = table.column(purpose) else { continue };
            let name = self.store.names.borrow_mut().claim(&format!("_denest_{}_{suffix}", table.name));
            self.states[number].indexes[slot] = Some(name.clone());
            indexes.push(Index {
                name,
                column: table.columns[column].name.clone(),
                is_unique: *purpose == Purpose::Id,
            });
        }
        let gathered = self.states[number].gathered.take().filter(|gathered| gathered.sorters.len() == slots.len());
        let gathered = if gathered.is_none() && self.is_large(number) { self.gather(number, slots)? } else { gathered };
        if let Some(gathered) = gathered {
            return self.store.build_presorted(&table.name, &indexes, gathered);
        }
        for index in indexes {
            self.store.connection.execute(&creating_in_main(&index.definition(&table.name)), [])?;
            self.store.monitor.advance(table.row_count.max(0) as u64);
        }
        Ok(())
    }

    /// Presorting ends with a fresh parse of the whole schema, which only a large table repays.
    fn is_large(&self, table: usize) -> bool {
        self.schema.tables[table].row_count >= 10_000 + 100 * self.states.len() as i64
    }

    fn gather(&self, table: usize, slots: &[usize]) -> Result<Option<Gathered>> {
        let table = &self.schema.tables[table];
        let columns = slots
            .iter()
            .filter_map(|&slot| table.column(&INDEXED[slot].0))
            .map(|column| table.columns[column].name.as_str());
        self.store.gather(&table.name, &columns.collect::<Vec<_>>())
    }

    /// Notes the ids of rows just inserted into a large table with no index, so that they need not be read back.
    pub(super) fn gather_ids(&mut self, table: usize, rows: &Rows, inserted: &[usize]) -> Result<()> {
        let state = &self.states[table];
        if inserted.is_empty()
            || state.has_triggers
            || state.alterations.rowid_alias.is_some()
            || state.indexes.iter().any(Option::is_some)
        {
            return Ok(());
        }
        let Some(mut gathered) = self.states[table].gathered.take() else {
            let has_room = || self.states.iter().filter(|state| state.gathered.is_some()).count() < MOST_GATHERED;
            if self.is_large(table) && has_room() && !std::mem::replace(&mut self.states[table].was_gathered, true) {
                self.states[table].gathered = self.gather(table, &self.missing_indexes(table))?;
            }
            return Ok(());
        };
        // SQLite counts rowids up from the highest, unless they have run out.
        if gathered.last_rowid.checked_add(inserted.len() as i64) != Some(self.store.connection.last_insert_rowid()) {
            return Ok(());
        }
        let mut is_exact = true;
        for &row in inserted {
            gathered.last_rowid += 1;
            for (sorter, owner) in gathered.sorters.iter_mut().zip([Some(row), rows.row(row).parent(), None]) {
                is_exact &= sorter.add(owner.map_or(&[], |owner| rows.id(owner)), gathered.last_rowid)?;
            }
        }
        self.states[table].gathered = is_exact.then_some(gathered);
        Ok(())
    }

    /// Drops the indexes if building them again will cost less than keeping them up.
    pub fn expect_rows(&mut self, added: u64, to_come: u64) -> Result<()> {
        let stored: u64 = self.saved.tables.iter().map(|table| table.row_count.max(0) as u64).sum();
        let is_large = added > stored / 12 || added.saturating_add(to_come) > stored / 4;
        let is_worth_it = is_large && added.saturating_add(to_come) >= 10_000;
        // Once a load: something may need the indexes between one source and the next.
        if is_worth_it && !std::mem::replace(&mut self.was_suspended, true) && self.can_do_without_indexes() {
            self.suspend_indexes(ROOT_TABLE)?;
        }
        Ok(())
    }

    /// A trigger could need them.
    pub(super) fn can_do_without_indexes(&self) -> bool {
        !self.states.iter().any(|state| state.has_triggers)
    }

    /// Drops the indexes of the tables from `first` on, until `ensure_indexes`.
    pub(super) fn suspend_indexes(&mut self, first: usize) -> Result<()> {
        for (state, _) in
            self.states.iter_mut().zip(&self.schema.tables).skip(first).filter(|(_, table)| !table.is_shared())
        {
            state.was_gathered &= state.indexes.iter().all(Option::is_none);
            for name in state.indexes.iter_mut().filter_map(Option::take) {
                self.store.connection.execute(&format!("DROP INDEX main.{}", quote(&name)), [])?;
                self.store.names.borrow_mut().release(&name);
            }
        }
        self.is_indexed = false;
        Ok(())
    }
}
