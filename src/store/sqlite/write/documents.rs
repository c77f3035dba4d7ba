//! Adds, replaces and removes the documents of one root: their rows, their history and their ledger entries.

use std::collections::BTreeMap;

use super::data_pages::EncodedRecords;
use super::rewrite::TableRewrite;
use super::root_rowids::RootRowids;
use super::rows::RowWriter;
use super::tables::Tables;
use super::update::{RowUpdater, delete_rows, remove_unlinked};
use super::way::{Clearing, DocumentChanges, Way};
use crate::base::error::Result;
use crate::passes::{Feed, Shredded};
use crate::reconcile::{DocumentId, Fate};
use crate::rows::destructurer::{Batch, Document};
use crate::schema::plan::ROOT_TABLE;
use crate::store::catalog::{DocumentsToWrite, Entry, NewEntry, Root, Version};
use crate::store::sql::history::{self, Ending};
use crate::store::sql::old_rows::OldRows;
use crate::store::sql::user_values::UserValues;
use crate::store::sql::{ledger, set_aside};
use crate::store::sqlite::catalog::entries::{EntryReader, write_entries};
use crate::store::sqlite::catalog::lookup::LookupChanges;
use crate::store::sqlite::read::rows::document_reader;
use crate::store::sqlite::sql::row_count;

/// For fewer documents a scratch file costs more than it saves.
const FEWEST_TO_REWRITE: u64 = 1000;
/// So many take 8 MB.
const LOOKUP_CHANGES_AT_ONCE: u64 = 1 << 19;

pub struct DocumentWriter<'a, 't> {
    tables: &'a mut Tables<'t>,
    root: &'a Root,
    load: i64,
    way: Way,
    old: OldRows<'t>,
    entries: EntryReader,
    lookup: LookupChanges,
    /// The documents of which only the root row is left, with its rowid.
    cleared: RootRowids,
    /// Those that are removed one by one, after the updates.
    to_remove: &'a [DocumentId],
    added: u64,
    /// Whether any stored document has values that a repeated key overruled.
    has_overruled: bool,
    rewrite: Option<TableRewrite>,
    /// Set for stored or restored documents, which keep the numbers of their root rows: these, or else the ledger's.
    pub root_rows: Option<&'a BTreeMap<DocumentId, i64>>,
}

impl<'a, 't> DocumentWriter<'a, 't> {
    /// Chooses the way, and clears what goes in bulk.
    pub fn begin(
        tables: &'a mut Tables<'t>,
        root: &'a Root,
        load: i64,
        changes: &DocumentChanges<'a>,
    ) -> Result<Self> {
        let way = Way::choose(tables, changes)?;
        let mut writer = Self {
            old: OldRows::new(
                document_reader(tables.db, tables.root, &tables.schema),
                way.reads_in_order,
            ),
            has_overruled: set_aside::has_overruled(tables.db, root.id)?,
            way,
            tables,
            root,
            load,
            entries: EntryReader::default(),
            lookup: LookupChanges::default(),
            cleared: RootRowids::default(),
            to_remove: changes.removed,
            added: changes.added,
            rewrite: None,
            root_rows: None,
        };
        if let Some(clearing) = writer.way.clearing.take() {
            writer.clear(clearing)?;
        }
        if writer.way.needs_indexes {
            writer.tables.create_indexes()?;
        }
        Ok(writer)
    }

    fn clear(&mut self, clearing: Clearing) -> Result<()> {
        let db = self.tables.db;
        for document in clearing.documents.members(self.root.id.documents()[0]) {
            let ending = match clearing.root_rows.get(document) {
                Some(_) => Ending::Replaced,
                None => Ending::Removed,
            };
            let entry = self.entries.get(db, document)?;
            if self.root.rules.history {
                self.old.reader.next(&entry)?;
            }
            self.end_version(&entry, ending)?;
            self.limit_lookup_changes()?;
        }
        self.tables.drop_indexes()?;
        for (table, runs) in clearing.doomed.into_iter_enumerated() {
            if clearing.is_all && table != ROOT_TABLE {
                self.tables.delete_where(table, "", [])?;
            }
            for (first, last) in runs.into_sorted() {
                db.monitor.check()?;
                self.tables.delete(table, first, last)?;
            }
        }
        self.cleared = clearing.root_rows;
        ledger::remove(db, std::mem::take(&mut self.to_remove))
    }

    /// Writing them goes through the whole lookup, so it is done only a few times however large the table is.
    fn limit_lookup_changes(&mut self) -> Result<()> {
        let documents = row_count(&self.tables.schema.tables[ROOT_TABLE]).max(self.added);
        if self.lookup.count() as u64 > LOOKUP_CHANGES_AT_ONCE.max(documents / 4) {
            std::mem::take(&mut self.lookup).write(self.tables.db)?;
        }
        Ok(())
    }

    fn remove_waiting(&mut self) -> Result<()> {
        let db = self.tables.db;
        let removed = std::mem::take(&mut self.to_remove);
        db.monitor.begin("removing", Some(removed.len() as u64));
        for &document in removed {
            db.monitor.check()?;
            db.monitor.advance(1);
            let entry = self.entries.get(db, document)?;
            self.old.read(&entry, &self.tables.schema)?;
            self.end_version(&entry, Ending::Removed)?;
            delete_rows(self.old.remove(&self.tables.schema), self.tables)?;
        }
        ledger::remove(db, removed)
    }

    /// The document's text must be in the reader, if the root has a history.
    fn end_version(&mut self, entry: &Entry, ending: Ending) -> Result<()> {
        let db = self.tables.db;
        let text = &self.old.reader.text;
        history::keep(db, self.root, entry, text, self.load, ending)?;
        if ending == Ending::Removed {
            self.lookup.remove_entry(entry);
            return Ok(());
        }
        if self.root.rules.key.is_empty() {
            self.lookup.remove_id(entry);
        }
        if self.has_overruled {
            set_aside::forget_overruled(db, entry.document)?;
        }
        Ok(())
    }

    /// `followers` is set for stored documents that go into new tables. It has the values in the user's columns, which
    /// are to follow their rows.
    pub fn write_all(
        &mut self,
        feed: Feed,
        to_write: DocumentsToWrite,
        followers: Option<&UserValues>,
    ) -> Result<()> {
        let mut rest: fn(&Fate) -> bool = Fate::is_written;
        if self.way.writes_in_bulk {
            let mut count = self.added + self.cleared.count;
            if self.way.needs_indexes {
                self.shred(feed, to_write, Fate::is_update, followers)?;
                rest = Fate::is_added;
                count = self.added;
            }
            self.remove_waiting()?;
            self.tables.drop_indexes()?;
            if count >= FEWEST_TO_REWRITE && !self.tables.schema.has_shared_table() {
                // Pages take rowids in order, which the numbers that root rows keep may not be in.
                let keeps_numbers =
                    self.root_rows.is_some() && self.tables.schema.has_integer_ids();
                let takes_root = self.cleared.is_empty() && !keeps_numbers;
                self.rewrite = TableRewrite::begin(self.tables, to_write.plan.hash(), takes_root)?;
            }
        }
        self.shred(feed, to_write, rest, followers)
    }

    fn shred(
        &mut self,
        feed: Feed,
        to_write: DocumentsToWrite,
        is_wanted: fn(&Fate) -> bool,
        followers: Option<&UserValues>,
    ) -> Result<()> {
        let schema = &to_write.plan.schema;
        let may_split = self.root_rows.is_none();
        let wants_records = self.rewrite.is_some();
        let encode = |shredded: &Shredded, encoded: &mut EncodedRecords| {
            if wants_records {
                encoded.encode(&shredded.batch, schema.tables.len());
            }
            Ok(())
        };
        let write = |Shredded { documents, batch }: &Shredded, encoded: &mut EncodedRecords| {
            let versions = to_write.versions(documents);
            self.keep_root_numbers(batch, &versions)?;
            self.write(batch, encoded, &versions)?;
            let Some(values) = followers else {
                return Ok(());
            };
            for (version, document) in versions.iter().zip(&batch.documents) {
                values.follow(version.origin.document, batch, document.root, schema)?;
            }
            Ok(())
        };
        feed.shred_in_parts(
            to_write.plan,
            to_write.incoming,
            |arrival| to_write.repeat_of(arrival, is_wanted),
            |arrival| may_split && to_write.fates[arrival].is_added(),
            encode,
            write,
        )
    }

    fn keep_root_numbers(&mut self, batch: &Batch, versions: &[Version]) -> Result<()> {
        let Some(root_rows) = self.root_rows.filter(|_| batch.is_numbered) else {
            return Ok(());
        };
        let added = versions.iter().zip(&batch.documents);
        for (version, document) in added.filter(|(version, _)| !version.is_update) {
            let own = version.origin.document;
            let number = match root_rows.get(&own) {
                Some(&number) => Some(number),
                None => self.entries.get(self.tables.db, own)?.root_row,
            };
            batch.set_number(document.root, number.unwrap_or_default());
        }
        Ok(())
    }

    /// `versions` has one for each of the batch's documents. `encoded` may be empty unless a table is rewritten.
    fn write(
        &mut self,
        batch: &Batch,
        encoded: &EncodedRecords,
        versions: &[Version],
    ) -> Result<()> {
        let mut writer = RowWriter::new(batch, self.tables)?;
        let hash = self.root.rules.hash.unwrap_or_default();
        let mut entries = Vec::with_capacity(versions.len());
        for (document, version) in batch.documents.iter().zip(versions) {
            let mut entry = version.entry(batch, document, hash);
            let mut is_listed = false;
            if !version.is_update {
                batch.walk(document.root, |row| {
                    Ok(!batch.is_part && writer.queue(row, self.tables)?)
                })?;
            } else if let Some(rowid) = self.cleared.get(version.origin.document) {
                batch.set_number(document.root, rowid);
                writer.update(document.root, rowid, None, self.tables)?;
                batch.walk(document.root, |row| {
                    Ok(row == document.root || writer.queue(row, self.tables)?)
                })?;
            } else {
                is_listed = self.update(document, &mut entry, &mut writer)?;
            }
            if !is_listed {
                self.lookup
                    .add(entry.lookup_hash(self.root.id), entry.origin.document);
            }
            entries.push(entry);
        }
        if batch.is_part {
            for row in batch.new_rows() {
                writer.queue(row, self.tables)?;
            }
        }
        for (entry, document) in entries.iter_mut().zip(&batch.documents) {
            entry.root_row = batch.link_to(document.root).value().integer();
        }
        if let Some(rewrite) = &mut self.rewrite {
            rewrite.write(batch, encoded, self.tables)?;
        }
        let rewrite = self.rewrite.as_ref();
        let is_rewritten = |table| rewrite.is_some_and(|rewrite| rewrite.takes(table));
        writer.finish(self.tables, is_rewritten)?;
        write_entries(self.tables.db, &entries)?;
        self.limit_lookup_changes()
    }

    /// If the version is the stored one, this mends its rows. Returns whether the document is still listed by its id.
    fn update(
        &mut self,
        document: &Document,
        new: &mut NewEntry,
        writer: &mut RowWriter,
    ) -> Result<bool> {
        let old = self.entries.get(self.tables.db, new.origin.document)?;
        self.old.read(&old, &self.tables.schema)?;
        let is_keyed = document.digest.is_some();
        let keeps_id = old.id.as_bytes() == new.id;
        let is_mending = new.mends(&old, document);
        if !is_mending {
            self.end_version(&old, Ending::Replaced)?;
        }
        let batch = writer.batch;
        let tables = &mut *self.tables;
        let rest = self.old.replace(
            batch,
            document.root,
            is_mending,
            &mut RowUpdater { writer, tables },
        )?;
        delete_rows(rest, self.tables)?;
        // The new version spells the key in another way.
        if is_keyed && !keeps_id {
            self.lookup.remove_id(&old);
        }
        Ok(is_keyed && keeps_id)
    }

    /// Builds the indexes, and clears away what nothing leads to any more.
    pub fn finish(mut self) -> Result<()> {
        self.remove_waiting()?;
        self.lookup.write(self.tables.db)?;
        if let Some(rewrite) = self.rewrite {
            rewrite.finish(self.tables)?;
        }
        self.tables.create_indexes()?;
        self.tables.numbering.save()?;
        remove_unlinked(&mut self.old, self.tables)?;
        if self.way.reads_in_order && self.tables.has_other_counts()? {
            self.tables.remove_orphans()?;
        }
        Ok(())
    }
}
