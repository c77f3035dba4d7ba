//! Our indexes. Ids are random, so keeping an index up row by row costs several times as much as
//! sorting it once at the end.

use super::ddl::Objects;
use super::{Tables, quote};
use crate::error::Result;
use crate::schema::{Purpose, Table};

const INDEXED: [(Purpose, &str); 3] = [(Purpose::Id, "id"), (Purpose::ParentId, "parent"), (Purpose::ChildId, "child")];

/// SQLite sorts in runs as large as its cache, and short runs stay in the processor's.
pub(super) const SORTING_CACHE_MB: i64 = 2;
/// For random access through live indexes.
pub(super) const SEEKING_CACHE_MB: i64 = 48;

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
        let tables = &self.schema.tables;
        let missing: Vec<(usize, usize)> = (0..self.states.len())
            .flat_map(|table| (0..INDEXED.len()).map(move |slot| (table, slot)))
            .filter(|&(table, slot)| {
                self.states[table].indexes[slot].is_none() && tables[table].column(&INDEXED[slot].0).is_some()
            })
            .collect();
        let (monitor, rows) =
            (&self.store.monitor, missing.iter().map(|&(table, _)| tables[table].row_count.max(0) as u64).sum());
        let interrupted = monitor.progress();
        monitor.begin("indexing", Some(rows));
        self.store.set_cache(SORTING_CACHE_MB)?;
        for (table, slot) in missing {
            monitor.check()?;
            self.create_index(table, slot)?;
            monitor.advance(self.schema.tables[table].row_count.max(0) as u64);
        }
        monitor.resume(interrupted);
        self.store.set_cache(SEEKING_CACHE_MB)
    }

    pub(super) fn create_index(&mut self, number: usize, slot: usize) -> Result<()> {
        let (table, (purpose, suffix)) = (&self.schema.tables[number], &INDEXED[slot]);
        let Some(column) = table.column(purpose) else { return Ok(()) };
        let name = self.store.names.borrow_mut().claim(&format!("_denest_{}_{suffix}", table.name));
        let unique = if *purpose == Purpose::Id { "UNIQUE " } else { "" };
        let sql = format!(
            "CREATE {unique}INDEX {} ON {} ({})",
            quote(&name),
            quote(&table.name),
            quote(&table.columns[column].name)
        );
        self.store.connection.execute(&sql, [])?;
        self.states[number].indexes[slot] = Some(name);
        Ok(())
    }

    /// Drops the indexes if building them again will cost less than keeping them up.
    pub fn expect_rows(&mut self, added: u64, to_come: u64) -> Result<()> {
        let stored: u64 = self.saved.tables.iter().map(|table| table.row_count.max(0) as u64).sum();
        let is_large = added > stored / 12 || added.saturating_add(to_come) > stored / 4;
        if is_large && added.saturating_add(to_come) >= 10_000 { self.suspend_indexes() } else { Ok(()) }
    }

    /// Drops the indexes until `ensure_indexes`, once a load, and only if no trigger could need them.
    fn suspend_indexes(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.was_suspended, true) || self.states.iter().any(|state| state.has_triggers) {
            return Ok(());
        }
        for (state, _) in self.states.iter_mut().zip(&self.schema.tables).filter(|(_, table)| !table.is_shared()) {
            for name in state.indexes.iter_mut().filter_map(Option::take) {
                self.store.connection.execute(&format!("DROP INDEX {}", quote(&name)), [])?;
                self.store.names.borrow_mut().release(&name);
            }
        }
        self.is_indexed = false;
        Ok(())
    }
}
