//! Adds, replaces and removes the documents of one root: their rows, their history and their ledger entries.

use std::collections::BTreeMap;

use foldhash::HashMap;
use index_vec::IndexVec;

use super::encoding::{CopyLayout, CopyRows};
use super::entries::write_entry;
use super::numbering::KnownNumbers;
use super::rows::{BatchWriter, PendingRows};
use super::streams::{CopyStreams, CopyTarget, LiveCopy};
use super::tables::DataTables;
use super::targets::TargetWriter;
use crate::base::error::Result;
use crate::passes::{Feed, Shredded};
use crate::reconcile::{DocumentId, Fate};
use crate::rows::destructurer::{Batch, Document, SharedRows};
use crate::schema::plan::{Schema, Table, TableId};
use crate::store::catalog::{Documents, DocumentsToWrite, Entry, NewEntry, Root};
use crate::store::postgres::read::documents::DocumentWindows;
use crate::store::sql::history::{self, Ending};
use crate::store::sql::old_rows::{OldRows, RowChanges};
use crate::store::sql::user_values::UserValues;
use crate::store::sql::{ledger, set_aside};

/// What one write is to do.
#[derive(Default)]
pub struct DocumentWork<'a> {
    /// Their rows go. Their entries are left to the caller, since the holdings may speak of them until then.
    pub removed: &'a [DocumentId],
    pub written: Option<(Feed<'a>, DocumentsToWrite<'a>)>,
    /// Set for stored or restored documents, which keep the numbers of their root rows: these, or else the ledger's.
    pub root_rows: Option<&'a BTreeMap<DocumentId, i64>>,
    /// Set for stored documents that go into emptied tables.
    pub followers: Option<&'a UserValues<'a>>,
}

struct DocumentSender<'a, 't> {
    targets: TargetWriter<'a, 't>,
    root: &'a Root,
    load: i64,
    work: &'a DocumentWork<'a>,
    versions: EndingVersions<'a>,
    pending: PendingRows,
    /// The numbers that the ledger has for root rows, where they are to be kept.
    listed_rows: HashMap<DocumentId, i64>,
}

/// The stored versions of the documents that are replaced or removed.
struct EndingVersions<'a> {
    windows: DocumentWindows<'a>,
    old: OldRows<'a>,
    /// Whether any stored document has values that a repeated key overruled.
    has_overruled: bool,
    has_met_damage: bool,
}

pub fn write_documents(
    tables: &mut DataTables,
    root: &Root,
    load: i64,
    work: &DocumentWork,
) -> Result<()> {
    let written = work
        .written
        .filter(|(_, own)| own.fates.iter().any(Fate::is_written));
    if written.is_none() && work.removed.is_empty() {
        return Ok(());
    }
    let sent = send(tables, root, load, &DocumentWork { written, ..*work })?;
    tables.schema = sent.schema;
    tables.declare_keys()?;
    if sent.has_met_damage {
        tables.remove_orphans(|_| true)?;
    } else if sent.has_unlinked {
        tables.remove_orphans(Table::is_in_shared)?;
    }
    Ok(())
}

struct SentRows {
    /// With the numbers of rows.
    schema: Schema,
    has_met_damage: bool,
    /// A shared row may have lost its last link.
    has_unlinked: bool,
}

fn send(tables: &DataTables, root: &Root, load: i64, work: &DocumentWork) -> Result<SentRows> {
    let db = tables.db;
    let written = work.written;
    let updated = written.map(|(_, own)| own.updated()).unwrap_or_default();
    let only_adds = updated.is_empty() && work.removed.is_empty();
    let schema = &tables.schema;
    let relations = db.relations()?;
    let layouts = schema
        .tables
        .iter()
        .map(|table| CopyLayout::new(&relations, table))
        .collect();
    let has_overruled = !updated.is_empty() && set_aside::has_overruled(db, root.id)?;
    let windows = DocumentWindows::new(db, root.id, schema, [&updated, work.removed].concat());
    let mut sender = DocumentSender {
        targets: TargetWriter {
            tables,
            layouts: &layouts,
        },
        root,
        load,
        work,
        versions: EndingVersions {
            old: OldRows::new(windows.reader(), false),
            windows,
            has_overruled,
            has_met_damage: false,
        },
        pending: PendingRows {
            schema: schema.clone(),
            streams: CopyStreams::new(),
            numbers: match written {
                Some(_) => KnownNumbers::read(db, root.id, schema)?,
                None => KnownNumbers::none(root.id),
            },
            are_verbatim: schema
                .tables
                .iter()
                .map(|table| relations.has_verbatim(table))
                .collect(),
            mended_shared: SharedRows::default(),
        },
        listed_rows: HashMap::default(),
    };
    if let Some((feed, to_write)) = written {
        sender.list_root_rows(to_write)?;
        if only_adds {
            LiveCopy::during(db, |live| sender.shred(feed, to_write, Some(live)))?;
        } else {
            sender.shred(feed, to_write, None)?;
        }
    }
    sender.remove()?;
    let DocumentSender {
        targets,
        mut pending,
        versions,
        ..
    } = sender;
    let has_met_damage = versions.has_met_damage;
    let has_unlinked = !versions.old.unlinked.is_empty();
    drop(versions);
    targets.write_all(&mut pending)?;
    pending.numbers.save(db)?;
    Ok(SentRows {
        schema: pending.schema,
        has_met_damage,
        has_unlinked,
    })
}

impl DocumentSender<'_, '_> {
    fn list_root_rows(&mut self, to_write: DocumentsToWrite) -> Result<()> {
        if self.work.root_rows.is_none() || !self.pending.schema.has_integer_ids() {
            return Ok(());
        }
        let added = to_write.fates.iter().filter(|fate| fate.is_added());
        let mut added = Vec::from_iter(added.map(|fate| fate.document));
        added.sort_unstable();
        ledger::each(
            self.targets.tables.db,
            self.root.id,
            Documents::These(&added),
            &mut |entry| {
                self.listed_rows
                    .extend(entry.root_row.map(|number| (entry.document, number)));
                Ok(())
            },
        )
    }

    fn shred(
        &mut self,
        feed: Feed,
        to_write: DocumentsToWrite,
        mut live: Option<&mut LiveCopy>,
    ) -> Result<()> {
        let layouts: &IndexVec<TableId, CopyLayout> = self.targets.layouts;
        let may_split = self.work.root_rows.is_none();
        // Rows of other tables come later, and these must not wait for them, nor for a column.
        let had_verbatim = self.pending.are_verbatim.clone();
        feed.shred_in_parts(
            to_write.plan,
            to_write.incoming,
            |arrival| to_write.repeat_of(arrival, Fate::is_written),
            |arrival| may_split && to_write.fates[arrival].is_added(),
            |shredded, encoded: &mut CopyRows| encoded.encode(&shredded.batch, layouts),
            |shredded, encoded| {
                self.write(shredded, encoded, to_write)?;
                let targets = &self.targets;
                self.pending
                    .streams
                    .make_room(live.as_deref_mut(), |target| match target {
                        CopyTarget::Rows(table, is_verbatim)
                            if is_verbatim == had_verbatim[table]
                                && targets.tables.stands_alone(table) =>
                        {
                            Some(targets.insert_sql(table, is_verbatim))
                        }
                        _ => None,
                    })
            },
        )
    }

    fn write(
        &mut self,
        shredded: &Shredded,
        encoded: &CopyRows,
        to_write: DocumentsToWrite,
    ) -> Result<()> {
        let batch = &shredded.batch;
        let versions = to_write.versions(&shredded.documents);
        let hash = self.root.rules.hash.unwrap_or_default();
        let mut writer = BatchWriter::new(&mut self.pending, self.targets.layouts, batch, encoded);
        let mut entries = Vec::with_capacity(versions.len());
        for (document, version) in batch.documents.iter().zip(&versions) {
            let mut entry = version.entry(batch, document, hash);
            if version.is_update {
                let keeper = (self.targets.tables, self.root, self.load);
                self.versions
                    .replace(keeper, (batch, document), &mut entry, &mut writer)?;
            } else if !batch.is_part {
                if let Some(root_rows) = self.work.root_rows {
                    let own = &version.origin.document;
                    let number = root_rows.get(own).or(self.listed_rows.get(own));
                    batch.set_number(document.root, number.copied().unwrap_or_default());
                }
                batch.walk(document.root, |row| writer.insert(row))?;
            }
            entries.push(entry);
        }
        if batch.is_part {
            batch
                .new_rows()
                .try_for_each(|row| writer.insert(row).map(drop))?;
        }
        writer.write_queued();
        for ((mut entry, version), document) in
            entries.into_iter().zip(versions).zip(&batch.documents)
        {
            entry.root_row = batch.link_to(document.root).value().integer();
            let is_new = !version.is_update && self.work.root_rows.is_none();
            let target = if is_new {
                CopyTarget::NewEntries
            } else {
                CopyTarget::Entries
            };
            write_entry(&entry, target, &mut self.pending.streams);
            if let Some(values) = self.work.followers {
                values.follow(
                    entry.origin.document,
                    batch,
                    document.root,
                    &self.pending.schema,
                )?;
            }
        }
        Ok(())
    }

    fn remove(&mut self) -> Result<()> {
        let db = self.targets.tables.db;
        db.monitor
            .begin("removing", Some(self.work.removed.len() as u64));
        for documents in self.work.removed.chunks(256) {
            db.monitor.check()?;
            db.monitor.advance(documents.len() as u64);
            for &document in documents {
                let entry = self.versions.read(document, &self.pending)?;
                let old = &mut self.versions.old;
                history::keep(
                    db,
                    self.root,
                    &entry,
                    &old.reader.text,
                    self.load,
                    Ending::Removed,
                )?;
                self.pending.delete(old.remove(&self.pending.schema));
            }
            self.pending.streams.make_room(None, |_| None)?;
        }
        Ok(())
    }
}

impl EndingVersions<'_> {
    fn read(&mut self, document: DocumentId, pending: &PendingRows) -> Result<Entry> {
        let entry = self.windows.advance_to(document)?;
        self.old.read(&entry, &pending.schema)?;
        self.has_met_damage |= self.old.is_damaged;
        Ok(entry)
    }

    /// If the version is the stored one, this mends its rows.
    fn replace(
        &mut self,
        (tables, root, load): (&DataTables, &Root, i64),
        (batch, document): (&Batch, &Document),
        new: &mut NewEntry,
        writer: &mut BatchWriter,
    ) -> Result<()> {
        let old = self.read(new.origin.document, writer.pending)?;
        let is_mending = new.mends(&old, document);
        if !is_mending {
            history::keep(
                tables.db,
                root,
                &old,
                &self.old.reader.text,
                load,
                Ending::Replaced,
            )?;
            if self.has_overruled {
                set_aside::forget_overruled(tables.db, old.document)?;
            }
        }
        let first_queued = writer.queue.len();
        let rest = self.old.replace(batch, document.root, is_mending, writer)?;
        writer.pending.delete(rest);
        if self.old.is_damaged {
            writer.clear_ids(first_queued);
        }
        Ok(())
    }
}
