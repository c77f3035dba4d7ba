//! Carries one root table's part of a commit out.

use super::documents::DocumentWriter;
use super::listing::list_natural_ids;
use super::restored_records::save_restored;
use super::tables::Tables;
use super::way::DocumentChanges;
use crate::base::error::Result;
use crate::reconcile::DocumentId;
use crate::schema::notes::Note;
use crate::schema::plan::Schema;
use crate::store::catalog::{Applied, CommitStep, Healing, Purge, Root, RootCommit, StoredRewrite};
use crate::store::sql::history::{self, Ending};
use crate::store::sql::user_values::UserValues;
use crate::store::sql::{deletions, holdings, ledger, records, roots, set_aside, sources, undo};
use crate::store::sqlite::catalog::entries::EntryReader;
use crate::store::sqlite::catalog::lookup::{self, LookupChanges};
use crate::store::sqlite::definition::full_text::refresh_full_text;
use crate::store::sqlite::definition::statistics::write_statistics;
use crate::store::sqlite::definition::user_objects::UserObjects;
use crate::store::sqlite::definition::views::make_views;
use crate::store::sqlite::read::examples::example_query;
use crate::store::sqlite::transaction::Transaction;
use crate::store::sqlite::vacuum::forget_samples;
use crate::store::sqlite::versions::{WrittenVersions, refresh_versions};

pub struct RootWriter<'t> {
    db: &'t Transaction<'t>,
    pub commit: &'t RootCommit<'t>,
    /// The commit's root, with the views that are there by now.
    root: Root,
    /// As it was found, if it is to have a history.
    earlier_root: Option<Root>,
    pub tables: Tables<'t>,
    pub load: i64,
    /// The tables have been dropped and made again.
    is_laid_out_again: bool,
    /// What the user had on the tables that were dropped, until the new ones are there.
    user_objects: Option<UserObjects<'t>>,
}

impl<'t> RootWriter<'t> {
    /// Takes the steps, and makes the tables that the inputs need.
    pub fn prepare(db: &'t Transaction<'t>, commit: &'t RootCommit<'t>, load: i64) -> Result<Self> {
        let earlier_root = undo::stored_root(db, &commit.root)?;
        roots::save(db, &commit.root)?;
        let mut writer = Self {
            db,
            commit,
            root: commit.root.clone(),
            earlier_root,
            tables: Tables::open(db, &commit.root, commit.schema.clone())?,
            load,
            is_laid_out_again: false,
            user_objects: None,
        };
        for step in &commit.steps {
            writer.take(step)?;
        }
        if let Some(inputs) = &commit.inputs {
            writer.tables.grow(&inputs.inference.plan.schema)?;
        }
        Ok(writer)
    }

    fn take(&mut self, step: &CommitStep) -> Result<()> {
        let db = self.db;
        holdings::change(db, |change| step.change_holdings(self.root.id, change))?;
        match step {
            CommitStep::Heal(healing) => self.heal(healing),
            CommitStep::Release(..) | CommitStep::ForgetFingerprints => Ok(()),
            CommitStep::ForgetDeletions => deletions::forget(db, self.root.id),
            CommitStep::Remove(documents) => self.remove(documents),
            CommitStep::Restart(_) => {
                self.remove(&ledger::documents(db, self.root.id)?)?;
                let user_objects = UserObjects::collect(db, &self.tables.schema)?;
                self.drop_tables(&user_objects)?;
                self.user_objects = Some(user_objects);
                Ok(())
            }
            CommitStep::LayOut(layout) => self.lay_out(layout),
            CommitStep::Rewrite(rewrite) => {
                self.tables.grow(&rewrite.inference.plan.schema)?;
                let changes = DocumentChanges {
                    updated: rewrite.fates.iter().filter(|fate| fate.is_update()).count(),
                    added: rewrite.fates.iter().filter(|fate| fate.is_added()).count() as u64,
                    ..DocumentChanges::default()
                };
                let mut writer = self.begin(&changes)?;
                writer.root_rows = Some(&rewrite.spool.root_rows);
                writer.write_all(rewrite.spool.feed(), rewrite.to_write(), None)?;
                writer.finish()
            }
            CommitStep::Restore(records) => save_restored(db, self.root.id, records),
        }
    }

    fn begin<'w>(&'w mut self, changes: &DocumentChanges<'w>) -> Result<DocumentWriter<'w, 't>> {
        DocumentWriter::begin(&mut self.tables, &self.root, self.load, changes)
    }

    fn heal(&mut self, healing: &Healing) -> Result<()> {
        let mut lookup = LookupChanges::default();
        let mut entries = EntryReader::default();
        for &document in &healing.missing {
            lookup.remove_entry(&entries.get(self.db, document)?);
        }
        lookup.write(self.db)?;
        ledger::remove(self.db, &healing.missing)?;
        ledger::mark_damaged(self.db, &healing.damaged)?;
        for &(table, rowid) in healing.strays.iter().flatten() {
            self.tables.delete(table, rowid, rowid)?;
        }
        if self.tables.was_restored || healing.strays.is_some() || !healing.missing.is_empty() {
            self.tables.remove_orphans()?;
        }
        Ok(())
    }

    fn remove(&mut self, removed: &[DocumentId]) -> Result<()> {
        let changes = DocumentChanges {
            removed,
            ..DocumentChanges::default()
        };
        self.begin(&changes)?.finish()
    }

    fn drop_tables(&mut self, user_objects: &UserObjects) -> Result<()> {
        user_objects.drop_tables(&mut self.root)?;
        lookup::clear(self.db, self.root.id)?;
        self.tables = Tables::open(self.db, &self.root, Schema::new(&self.root.name))?;
        self.is_laid_out_again = true;
        Ok(())
    }

    fn restore(&mut self, user_objects: UserObjects) -> Result<()> {
        user_objects.restore(&self.tables.schema)?;
        self.tables = Tables::open(self.db, &self.root, self.tables.schema.clone())?;
        Ok(())
    }

    fn lay_out(&mut self, layout: &StoredRewrite) -> Result<()> {
        let db = self.db;
        let user_objects = UserObjects::collect(db, &self.tables.schema)?;
        let user_values = UserValues::read(&user_objects, db, self.root.id, &self.tables.schema)?;
        let mut entries = EntryReader::default();
        for arrival in layout.spool.ended().filter(|_| self.root.rules.history) {
            let entry = entries.get(db, layout.spool.origins[arrival].document)?;
            let text = layout.spool.old_text(arrival)?;
            history::keep(db, &self.root, &entry, &text, self.load, Ending::Replaced)?;
        }
        for &document in layout.removed.iter() {
            user_values.abandon(document)?;
        }
        ledger::remove(db, &layout.removed)?;
        self.drop_tables(&user_objects)?;
        self.tables.grow(&layout.inference.plan.schema)?;
        let changes = DocumentChanges {
            added: layout.fates.iter().filter(|fate| fate.is_added()).count() as u64,
            ..DocumentChanges::default()
        };
        let mut writer = self.begin(&changes)?;
        writer.root_rows = Some(&layout.spool.root_rows);
        writer.write_all(layout.spool.feed(), layout.to_write(), Some(&user_values))?;
        writer.finish()?;
        let mut natural_ids = LookupChanges::default();
        for source in sources::with_unique_ids(db, self.root.id)? {
            natural_ids.add_natural_ids(db, source)?;
        }
        natural_ids.write(db)?;
        set_aside::relabel_overruled(db, self.root.id)?;
        self.restore(user_objects)
    }

    /// Writes the inputs' documents through SQL.
    pub fn write_inputs(&mut self) -> Result<()> {
        let Some(inputs) = &self.commit.inputs else {
            return Ok(());
        };
        let db = self.db;
        let load = self.load;
        let changes = DocumentChanges {
            removed: &inputs.changes.removed,
            replaced: inputs.changes.replaced_documents().collect(),
            updated: inputs.changes.updated_documents().count(),
            added: inputs.changes.counts.added,
        };
        let mut writer = self.begin(&changes)?;
        writer.write_all(inputs.sources.feed(), inputs.to_write(load), None)?;
        holdings::change(db, |change| inputs.change_holdings(load, change))?;
        writer.finish()?;
        list_natural_ids(db, inputs.outcome())
    }

    /// Saves the records, and brings what depends on the tables up to date.
    pub fn finish(&mut self) -> Result<Applied> {
        let db = self.db;
        if let Some(inputs) = &self.commit.inputs {
            records::save_inputs(db, self.root.id, inputs)?;
        }
        if let Some(user_objects) = self.user_objects.take() {
            self.restore(user_objects)?;
        }
        self.tables.save()?;
        let schema = &self.tables.schema;
        let earlier = self.earlier_root.take();
        undo::keep_root(db, self.commit, earlier, schema, self.is_laid_out_again)?;
        if self.is_laid_out_again || self.commit.changes_documents() {
            write_statistics(db, schema)?;
            refresh_full_text(db, schema, self.is_laid_out_again)?;
        }
        let is_reshaped = schema.tables.iter().any(|table| {
            self.commit.schema.counterpart(table).is_none_or(|old| {
                old.columns.len() != table.columns.len() || old.links.len() != table.links.len()
            })
        });
        let views = self.root.views.as_ref();
        if views.is_some_and(|views| is_reshaped || views.is_empty()) {
            make_views(db, &mut self.root, schema)?;
        }
        Ok(Applied {
            schema: schema.clone(),
            notes: Vec::new(),
            example_query: example_query(schema),
            // A column holds values of any type.
            outvoted: Vec::new(),
        })
    }

    /// Completes the history and its view. It comes after the purge, which must not mask a value twice.
    pub fn keep_versions(&self) -> Result<()> {
        if !self.root.rules.history {
            return Ok(());
        }
        if let Some(inputs) = &self.commit.inputs {
            history::keep_passed(self.db, &self.root, inputs, self.load)?;
        }
        let plan = self.root.plan(&self.tables.schema);
        refresh_versions(
            self.db,
            &self.root,
            &plan,
            &WrittenVersions::of(self.commit),
            self.load,
        )
    }

    /// Takes what is excluded out of all that is kept beside the documents.
    pub fn purge(&self, purge: &mut Purge) -> Result<Option<Note>> {
        records::purge(self.db, purge)?;
        // An index keeps the words of deleted rows. One on a table that is gone fails here, and is named.
        refresh_full_text(self.db, &self.commit.schema, true)?;
        forget_samples(self.db)?;
        Ok(self.db.is_nested.then_some(Note::FileNeedsVacuum))
    }
}
