//! What a load or a rebuild does to one root's tables in a SQLite database.

use super::data_pages::EncodedRecords;
use super::documents::DocumentWriter;
use super::first_load::{EncodedBatch, FirstLoad};
use super::tables::Tables;
use super::upsert::upsert;
use super::user_values::UserValues;
use crate::base::error::Result;
use crate::passes::{Feed, Shredded};
use crate::reconcile::{Action, DocumentId};
use crate::schema::inferrer::Inference;
use crate::schema::notes::Note;
use crate::schema::plan::Schema;
use crate::store::catalog::{
    Documents, DocumentsToWrite, Healing, Ledger, LoadLog, Outcome, Purge, Root, RootTables,
    SourceList, StoredRows, Visit,
};
use crate::store::sqlite::catalog::history::{self, Ending};
use crate::store::sqlite::catalog::lookup::{self, LookupChanges};
use crate::store::sqlite::catalog::{ledger, set_aside};
use crate::store::sqlite::definition::full_text::refresh_full_text;
use crate::store::sqlite::definition::statistics::write_statistics;
use crate::store::sqlite::definition::user_objects::UserObjects;
use crate::store::sqlite::definition::views::make_views;
use crate::store::sqlite::read::examples::example_query;
use crate::store::sqlite::transaction::Transaction;
use crate::store::sqlite::vacuum::forget_samples;
use crate::store::verify::{Audit, audit};

pub struct SqliteTables<'t> {
    db: &'t Transaction<'t>,
    pub tables: Tables<'t>,
    load: i64,
    threads: usize,
    /// They have been dropped and made again.
    is_laid_out_again: bool,
    /// What the user had on the tables that are laid out again, until the new ones are there.
    user_objects: Option<UserObjects<'t>>,
    user_values: UserValues,
}

impl<'t> SqliteTables<'t> {
    pub fn open(db: &'t Transaction<'t>, root: &Root, threads: usize) -> Result<Self> {
        Ok(Self {
            db,
            tables: Tables::open(db, root)?,
            load: db.last_load()? + 1,
            threads,
            is_laid_out_again: false,
            user_objects: None,
            user_values: UserValues::default(),
        })
    }

    /// Writes the documents of a root in a new file.
    pub fn write_pages(
        &mut self,
        feed: Feed,
        to_write: DocumentsToWrite,
        first: DocumentId,
        pages: &mut FirstLoad,
    ) -> Result<()> {
        let encode = |Shredded { documents, batch }: &Shredded, encoded: &mut EncodedBatch| {
            encoded.encode(batch, &to_write.versions(documents), to_write.plan);
            Ok(())
        };
        pages.write_root(&mut self.tables, first, |write| {
            feed.shred_in_parts(
                to_write.plan,
                to_write.incoming,
                |arrival| to_write.repeat_of(arrival, &[Action::Add]),
                |_| true,
                encode,
                |shredded, encoded| write(&shredded.batch, encoded),
            )
        })
    }

    fn forget(&self, root: &Root, missing: &[DocumentId]) -> Result<()> {
        let mut lookup = LookupChanges::default();
        for &document in missing {
            let entry = self.db.entry(document)?;
            lookup.remove(lookup::id_hash(root.id, &entry.identity().id), document);
            if let Some(natural) = entry.natural_hash() {
                lookup.remove(natural.0.get(), document);
            }
            ledger::remove(self.db, [document; 2])?;
        }
        lookup.write(self.db)
    }

    fn restore_user_objects(&mut self, root: &Root) -> Result<()> {
        if let Some(user_objects) = self.user_objects.take() {
            user_objects.restore(&self.tables.schema)?;
            self.tables = Tables::open(self.db, root)?;
        }
        Ok(())
    }
}

impl RootTables for SqliteTables<'_> {
    fn schema(&self) -> &Schema {
        &self.tables.schema
    }

    fn heal(&mut self, root: &Root, is_thorough: bool) -> Result<Healing> {
        let must_audit = is_thorough || self.tables.was_restored;
        let missing = self.tables.missing_documents(must_audit)?;
        self.forget(root, &missing)?;
        let audit = if must_audit {
            audit(self.db, root, &self.tables.schema, self.threads)?
        } else {
            Audit::default()
        };
        for &document in &audit.damaged {
            ledger::mark_damaged(self.db, document)?;
        }
        for &(table, rowid) in audit.strays.iter().filter(|_| is_thorough) {
            self.tables.delete(table, rowid, rowid)?;
        }
        if must_audit || !missing.is_empty() {
            self.tables.remove_orphans()?;
        }
        Ok(Healing {
            missing: missing.len() as u64,
            damaged: audit.damaged.len() as u64,
        })
    }

    fn grow(&mut self, inference: &Inference) -> Result<()> {
        self.tables.grow(&inference.plan.schema)
    }

    fn write(
        &mut self,
        root: &Root,
        feed: Feed,
        to_write: DocumentsToWrite,
        outcome: Outcome,
    ) -> Result<()> {
        upsert(
            DocumentWriter::new(&mut self.tables, root, self.load),
            feed,
            to_write,
            outcome,
        )
    }

    fn write_again(&mut self, root: &Root, feed: Feed, to_write: DocumentsToWrite) -> Result<()> {
        let mut writer = DocumentWriter::new(&mut self.tables, root, self.load);
        writer.make_room(&[], &[], to_write.fates.len())?;
        feed.shred(
            to_write.plan,
            to_write.incoming,
            |arrival| to_write.repeat_of(arrival, &[Action::Update]),
            |_, ()| Ok(()),
            |Shredded { documents, batch }, ()| {
                writer.write(
                    batch,
                    &EncodedRecords::default(),
                    &to_write.versions(documents),
                )
            },
        )?;
        writer.finish(self.threads)
    }

    fn remove(&mut self, root: &Root, documents: &[DocumentId]) -> Result<()> {
        let mut writer = DocumentWriter::new(&mut self.tables, root, self.load);
        writer.make_room(documents, &[], 0)?;
        writer.finish(self.threads)
    }

    fn can_take_out(&self) -> Result<bool> {
        UserObjects::can_collect(self.db, &self.tables.schema)
    }

    /// A column holds values of any type.
    fn outvoted_columns(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn take_out(&mut self, root: &Root, visit: &mut Visit) -> Result<()> {
        let schema = &self.tables.schema;
        let user_objects = self
            .user_objects
            .insert(UserObjects::collect(self.db, schema)?);
        self.user_values = UserValues::new(user_objects, schema);
        self.db
            .read(root.id, schema, Documents::All, &mut |entry, reader| {
                reader.next(&entry)?;
                self.user_values
                    .note_rows(entry.document, &reader.assembler.trail);
                visit(entry, reader)
            })
    }

    fn end_version(&mut self, root: &Root, document: DocumentId, text: &[u8]) -> Result<()> {
        history::keep(
            self.db,
            root,
            &self.db.entry(document)?,
            text,
            self.load,
            Ending::Replaced,
        )
    }

    fn abandon(&mut self, document: DocumentId) -> Result<()> {
        if let Some(user_objects) = &self.user_objects {
            self.user_values.abandon(user_objects, document)?;
        }
        ledger::remove(self.db, [document; 2])
    }

    fn clear(&mut self, root: &mut Root) -> Result<()> {
        let user_objects = match self.user_objects.take() {
            Some(collected) => collected,
            None => UserObjects::collect(self.db, &self.tables.schema)?,
        };
        user_objects.drop_tables(root)?;
        lookup::clear(self.db, root.id)?;
        self.tables = Tables::open(self.db, root)?;
        self.is_laid_out_again = true;
        self.user_objects = Some(user_objects);
        Ok(())
    }

    fn put_back(&mut self, root: &Root, feed: Feed, to_write: DocumentsToWrite) -> Result<()> {
        let schema = &to_write.plan.schema;
        let mut writer = DocumentWriter::new(&mut self.tables, root, self.load);
        let wants_records = writer.drop_indexes(to_write.fates.len() as u64)?;
        let encode = |shredded: &Shredded, encoded: &mut EncodedRecords| {
            if wants_records {
                encoded.encode(&shredded.batch, schema.tables.len());
            }
            Ok(())
        };
        let write = |Shredded { documents, batch }: &Shredded, encoded: &mut EncodedRecords| {
            let versions = to_write.versions(documents);
            if let Some(objects) = &self.user_objects {
                for (version, document) in versions.iter().zip(&batch.documents) {
                    self.user_values.follow(
                        objects,
                        version.document,
                        batch,
                        document.root,
                        schema,
                    )?;
                }
            }
            writer.write(batch, encoded, &versions)
        };
        let repeat_of = |arrival| to_write.repeat_of(arrival, &[Action::Add]);
        feed.shred(to_write.plan, to_write.incoming, repeat_of, encode, write)?;
        writer.finish(self.threads)?;
        for source in self.db.sources_holding(root.id)? {
            if source.ids_unique {
                lookup::add_natural_ids(self.db, source.id)?;
            }
        }
        set_aside::relabel_overruled(self.db, root.id)?;
        self.restore_user_objects(root)
    }

    fn finish(
        &mut self,
        root: &mut Root,
        before: &Schema,
        has_changed: bool,
        _: &mut Vec<Note>,
    ) -> Result<()> {
        self.restore_user_objects(root)?;
        let schema = &self.tables.schema;
        if self.is_laid_out_again || has_changed {
            write_statistics(self.db, schema)?;
            refresh_full_text(self.db, schema, self.is_laid_out_again)?;
        }
        let is_reshaped = schema.tables.iter().any(|table| {
            before.counterpart(table).is_none_or(|old| {
                old.columns.len() != table.columns.len() || old.links.len() != table.links.len()
            })
        });
        if root
            .views
            .as_ref()
            .is_some_and(|views| is_reshaped || views.is_empty())
        {
            make_views(self.db, root, schema)?;
        }
        Ok(())
    }

    fn purge(&mut self, purge: &mut Purge, before: &Schema, notes: &mut Vec<Note>) -> Result<()> {
        history::purge(self.db, purge)?;
        set_aside::purge_rejects(self.db, purge)?;
        set_aside::purge_overruled(self.db, purge)?;
        // An index keeps the words of deleted rows. One on a table that is gone fails here, and is named.
        refresh_full_text(self.db, before, true)?;
        forget_samples(self.db)?;
        notes.extend(self.db.is_nested.then_some(Note::FileNeedsVacuum));
        Ok(())
    }

    fn example_query(&self) -> String {
        example_query(&self.tables.schema)
    }
}
