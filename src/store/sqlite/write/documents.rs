//! Adds, replaces and removes the documents of one root: their rows, their history and their ledger entries.

use foldhash::HashMap;
use index_vec::{IndexVec, index_vec};

use super::data_pages::EncodedRecords;
use super::rewrite::TableRewrite;
use super::rows::RowWriter;
use super::tables::Tables;
use super::update::OldRows;
use crate::base::error::Result;
use crate::reconcile::DocumentId;
use crate::rows::assembler::{Completeness, Runs};
use crate::rows::destructurer::{Batch, Document};
use crate::schema::plan::{ROOT_TABLE, TableId};
use crate::store::catalog::{Entry, NewEntry, Root, Version, digests, document_ranges, new_entry};
use crate::store::sqlite::catalog::history::{self, Ending};
use crate::store::sqlite::catalog::ledger::{self, EntryReader};
use crate::store::sqlite::catalog::lookup::{self, LookupChanges};
use crate::store::sqlite::catalog::set_aside;
use crate::store::sqlite::definition::indexes::SWEEPING_CACHE_MB;

/// For fewer documents a scratch file costs more than it saves.
const FEWEST_TO_REWRITE: u64 = 1000;

pub struct DocumentWriter<'a, 't> {
    pub(super) tables: &'a mut Tables<'t>,
    root: &'a Root,
    pub(super) load: i64,
    old: OldRows<'t>,
    entries: EntryReader,
    pub(super) lookup: LookupChanges,
    /// The documents of which only the root row is left, with its rowid.
    cleared: HashMap<DocumentId, i64>,
    /// Those that are removed one by one, after the updates.
    to_remove: Vec<DocumentId>,
    /// So many are read that reading the tables in order is quicker than looking each up. That misses rows which
    /// the user has hung below ours.
    is_scanning: bool,
    rewrite: Option<TableRewrite>,
}

impl<'a, 't> DocumentWriter<'a, 't> {
    pub fn new(tables: &'a mut Tables<'t>, root: &'a Root, load: i64) -> Self {
        let old = OldRows::new(tables);
        Self {
            tables,
            root,
            load,
            old,
            entries: EntryReader::default(),
            lookup: LookupChanges::default(),
            cleared: HashMap::default(),
            to_remove: Vec::new(),
            is_scanning: false,
            rewrite: None,
        }
    }

    fn is_many(&self, documents: usize) -> bool {
        documents >= 1000 && documents as i64 > self.tables.schema.tables[ROOT_TABLE].row_count / 16
    }

    /// Prepares for documents to be removed, and for `updated` others to be written again. `replaced` are those
    /// among the others of which no id will stay. Returns whether that still needs the indexes.
    pub fn make_room(
        &mut self,
        removed: &[DocumentId],
        replaced: &[DocumentId],
        updated: usize,
    ) -> Result<bool> {
        self.is_scanning = self.is_many(removed.len() + updated);
        let is_bulk = self.is_many(removed.len() + replaced.len())
            && self.tables.can_do_without_indexes()
            && !self.tables.schema.has_shared_table();
        if is_bulk && self.clear_in_bulk(removed, replaced)? {
            self.forget(removed)?;
        } else {
            self.to_remove = removed.to_vec();
        }
        let needs_indexes = updated > self.cleared.len() || !self.to_remove.is_empty();
        if needs_indexes {
            self.tables.create_indexes()?;
        }
        Ok(needs_indexes)
    }

    fn remove_waiting(&mut self) -> Result<()> {
        let db = self.tables.db;
        let removed = std::mem::take(&mut self.to_remove);
        db.monitor.begin("removing", Some(removed.len() as u64));
        for &document in &removed {
            db.monitor.check()?;
            db.monitor.advance(1);
            let entry = self.entries.get(db, document)?;
            self.old
                .read(&entry, self.is_scanning, &self.tables.schema)?;
            self.end_version(&entry, Ending::Removed)?;
            self.old.remove(self.tables)?;
        }
        self.forget(&removed)
    }

    fn forget(&self, removed: &[DocumentId]) -> Result<()> {
        document_ranges(removed.iter().copied())
            .try_for_each(|range| ledger::remove(self.tables.db, range))
    }

    /// Removes the rows by their place, with the indexes dropped; of a replaced document the root row stays.
    /// Returns false, having done nothing, if one is damaged: it may no longer lead to all its rows.
    fn clear_in_bulk(&mut self, removed: &[DocumentId], replaced: &[DocumentId]) -> Result<bool> {
        let db = self.tables.db;
        db.set_cache(SWEEPING_CACHE_MB)?;
        let mut endings: Vec<(DocumentId, Ending)> = removed
            .iter()
            .map(|&document| (document, Ending::Removed))
            .collect();
        endings.extend(
            replaced
                .iter()
                .map(|&document| (document, Ending::Replaced)),
        );
        endings.sort_unstable_by_key(|&(document, _)| document);
        let is_all = endings.len() as i64 == self.tables.schema.tables[ROOT_TABLE].row_count;
        let mut doomed: IndexVec<TableId, Runs> =
            index_vec![Runs::default(); self.tables.schema.tables.len()];
        let mut cleared = HashMap::default();
        db.monitor.begin("clearing", Some(endings.len() as u64));
        for &(document, ending) in &endings {
            db.monitor.check()?;
            db.monitor.advance(1);
            let entry = self.entries.get(db, document)?;
            let Some(root_rowid) = self.find_rows(&entry, is_all, &mut doomed)? else {
                return Ok(false);
            };
            match ending {
                Ending::Removed => doomed[ROOT_TABLE].add(root_rowid),
                Ending::Replaced => _ = cleared.insert(document, root_rowid),
            }
        }
        for (document, ending) in endings {
            let entry = self.entries.get(db, document)?;
            if self.root.rules.history {
                self.old.reader.next(&entry)?;
            }
            self.end_version(&entry, ending)?;
        }
        self.tables.drop_indexes()?;
        for (table, runs) in doomed.into_iter_enumerated() {
            if is_all && table != ROOT_TABLE {
                self.tables.delete_where(table, "", [])?;
            }
            for (first, last) in runs.into_sorted() {
                db.monitor.check()?;
                self.tables.delete(table, first, last)?;
            }
        }
        self.cleared = cleared;
        Ok(true)
    }

    /// Adds a document's child rows to `doomed`, unless all go, and returns the rowid of its root row.
    fn find_rows(
        &mut self,
        entry: &Entry,
        is_all: bool,
        doomed: &mut IndexVec<TableId, Runs>,
    ) -> Result<Option<i64>> {
        let reader = &mut self.old.reader;
        if is_all {
            return Ok(reader
                .assembler
                .next_root(entry.id.as_bytes())?
                .map(|row| row.rowid()));
        }
        if reader.next(entry)? != Completeness::Whole || entry.is_damaged {
            return Ok(None);
        }
        for (table, row) in &reader.assembler.trail[1..] {
            doomed[*table].add(row.rowid());
        }
        Ok(Some(reader.assembler.trail[0].1.rowid()))
    }

    /// The document's text must be in the reader, if the root has a history.
    fn end_version(&mut self, entry: &Entry, ending: Ending) -> Result<()> {
        let db = self.tables.db;
        history::keep(
            db,
            self.root,
            entry,
            &self.old.reader.text,
            self.load,
            ending,
        )?;
        let is_keyed = !self.root.rules.key.is_empty();
        if ending == Ending::Removed || !is_keyed {
            self.lookup.remove(
                lookup::id_hash(self.root.id, &entry.identity().id),
                entry.document,
            );
        }
        match (ending, entry.natural_hash()) {
            (Ending::Removed, Some(natural)) => self.lookup.remove(natural.0.get(), entry.document),
            (Ending::Removed, None) => {}
            (Ending::Replaced, _) => set_aside::forget_overruled(db, [entry.document; 2])?,
        }
        Ok(())
    }

    /// Whether building the indexes again will cost less than keeping them up for this many new documents.
    pub fn favours_dropping_indexes(&self, added: u64) -> bool {
        let stored = self.tables.schema.tables[ROOT_TABLE].row_count.max(0) as u64;
        let rows: u64 = self
            .tables
            .schema
            .tables
            .iter()
            .map(|table| table.row_count.max(0) as u64)
            .sum();
        let new_rows = added.saturating_mul(rows / stored.max(1) + 1);
        added > stored / 12
            && (stored == 0 || new_rows >= 10_000)
            && self.tables.can_do_without_indexes()
    }

    /// After this, documents can only be added, or written again where `make_room` has cleared them. If that is
    /// `count` documents, returns whether their rows are wanted as records too.
    pub fn drop_indexes(&mut self, count: u64) -> Result<bool> {
        self.remove_waiting()?;
        self.tables.drop_indexes()?;
        if count >= FEWEST_TO_REWRITE && !self.tables.schema.has_shared_table() {
            let hash = self.root.rules.hash.unwrap_or_default();
            self.rewrite = TableRewrite::begin(self.tables, hash, self.cleared.is_empty())?;
        }
        Ok(self.rewrite.is_some())
    }

    /// `versions` has one for each of the batch's documents. `encoded` may be empty unless `drop_indexes` asked for it.
    pub fn write(
        &mut self,
        batch: &Batch,
        encoded: &EncodedRecords,
        versions: &[Version],
    ) -> Result<()> {
        let mut writer = RowWriter::new(batch, self.tables)?;
        let digests = digests(batch, versions, self.root.rules.hash.unwrap_or_default());
        let mut entries = Vec::with_capacity(versions.len());
        for ((document, version), digest) in batch.documents.iter().zip(versions).zip(&digests) {
            let mut entry = new_entry(batch, document, version, digest.as_ref());
            let mut is_listed = false;
            if !version.is_update {
                batch.walk(document.root, |row| {
                    Ok(!batch.is_part && writer.queue(row, self.tables)?)
                })?;
            } else if let Some(&rowid) = self.cleared.get(&version.document) {
                writer.update(document.root, rowid, None, self.tables)?;
                batch.walk(document.root, |row| {
                    if row == document.root {
                        Ok(true)
                    } else {
                        writer.queue(row, self.tables)
                    }
                })?;
            } else {
                is_listed = self.update(document, &mut entry, &mut writer)?;
            }
            if !is_listed {
                self.lookup
                    .add(entry.lookup_hash(self.root.id), entry.document);
            }
            entries.push(entry);
        }
        if batch.is_part {
            for row in batch.new_rows() {
                writer.queue(row, self.tables)?;
            }
        }
        if let Some(rewrite) = &mut self.rewrite {
            rewrite.write(batch, encoded, self.tables)?;
        }
        writer.finish(self.tables, |table| {
            self.rewrite
                .as_ref()
                .is_some_and(|rewrite| rewrite.takes(table))
        })?;
        ledger::write(self.tables.db, &entries)
    }

    /// If the version is the stored one, this mends its rows. Returns whether the document is still listed by its id.
    fn update(
        &mut self,
        document: &Document,
        new: &mut NewEntry,
        writer: &mut RowWriter,
    ) -> Result<bool> {
        let old = self.entries.get(self.tables.db, new.document)?;
        self.old.read(&old, self.is_scanning, &self.tables.schema)?;
        if old.id.as_bytes() == new.id
            && (document.digest.is_none() || old.digest.as_deref() == new.digest)
        {
            new.load = old.changed_load;
        } else {
            self.end_version(&old, Ending::Replaced)?;
        }
        self.old.replace(document.root, writer, self.tables)?;
        let is_keyed = document.digest.is_some();
        let keeps_id = old.id.as_bytes() == new.id;
        // The new version spells the key in another way.
        if is_keyed && !keeps_id {
            let hash = lookup::id_hash(self.root.id, &old.identity().id);
            self.lookup.remove(hash, old.document);
        }
        Ok(is_keyed && keeps_id)
    }

    /// Builds the indexes, and clears away what nothing leads to any more.
    pub fn finish(mut self, threads: usize) -> Result<()> {
        self.remove_waiting()?;
        self.lookup.write(self.tables.db)?;
        if let Some(rewrite) = self.rewrite {
            rewrite.finish(self.tables, threads)?;
        }
        self.tables.create_indexes()?;
        self.old.remove_unlinked(self.tables)?;
        if self.is_scanning && self.tables.has_other_counts()? {
            self.tables.remove_orphans()?;
        }
        self.tables.save()
    }
}
