//! Carries one root table's part of a commit out in a lake.

use foldhash::HashSet;

use super::catalog_files::{deletions, ledger_fields, ledger_list, shape_fields, shape_list};
use super::files::{RootIds, Whereabouts};
use super::outvoted::{find_outvoted, is_count_due};
use super::renamed_tables::check_renamed_tables;
use super::shredding::DocumentTarget;
use super::state::{LakeFormat, RootState};
use super::transaction::Lake;
use super::user_values::user_values;
use crate::base::error::Result;
use crate::passes::Feed;
use crate::reconcile::{DocumentId, HoldingEdit};
use crate::rows::columnar::Field;
use crate::schema::notes::{Note, Notes};
use crate::schema::plan::{ROOT_TABLE, Schema, StoredType};
use crate::store::catalog::{
    Applied, Catalog, CommitStep, DocumentsToWrite, Healing, InputChanges, Purge, Root, RootCommit,
    RootId, Store, StoredRewrite,
};

pub struct LakeTables<'l> {
    pub(super) lake: &'l Lake,
    pub(super) root: RootId,
    /// Its `user_columns` are all the names that no key may take: the siblings, and columns that the user has added.
    pub(super) schema: Schema,
    /// The siblings that this command has added, as `table.column`.
    pub(super) new_siblings: Vec<String>,
}

impl<'l> LakeTables<'l> {
    /// Adds the root if it is new, and takes the steps.
    pub fn prepare(
        lake: &'l Lake,
        root: &Root,
        schema: &Schema,
        steps: &[CommitStep],
    ) -> Result<Self> {
        if root.id.0 as usize > lake.state.borrow().roots.len() {
            lake.state.borrow_mut().roots.push(RootState::new(root));
        }
        let mut tables = Self {
            lake,
            root: root.id,
            schema: schema.clone(),
            new_siblings: Vec::new(),
        };
        for step in steps {
            tables.take(step)?;
        }
        Ok(tables)
    }

    fn take(&mut self, step: &CommitStep) -> Result<()> {
        let lake = self.lake;
        step.change_holdings(self.root, &mut |change| {
            lake.change_holdings(self.root, change)
        })?;
        match step {
            CommitStep::Heal(healing) => self.heal(healing),
            CommitStep::Release(..) | CommitStep::ForgetFingerprints => Ok(()),
            CommitStep::ForgetDeletions => deletions::forget(&lake.tables, self.root),
            CommitStep::Remove(documents) => self.remove(documents),
            CommitStep::Restart(_) => {
                lake.forget_documents(self.root);
                lake.with_repeated_keys(|kept| kept.forget(self.root, |_| true))?;
                self.clear(false)
            }
            CommitStep::LayOut(layout) => self.lay_out(layout),
            CommitStep::Rewrite(rewrite) => {
                let spool = &rewrite.spool;
                let ended = spool.ended().map(|arrival| spool.origins[arrival].document);
                self.forget_repeated_keys(&Vec::from_iter(ended))?;
                self.grow(&rewrite.inference);
                self.replace(&[], rewrite.spool.feed(), rewrite.to_write())
            }
            CommitStep::Restore(records) => {
                lake.save_sources(&records.sources);
                records.deletions.iter().try_for_each(|(field, deleted)| {
                    deletions::keep(&lake.tables, lake.last_load + 1, self.root, field, deleted)
                })
            }
        }
    }

    fn heal(&mut self, healing: &Healing) -> Result<()> {
        let lake = self.lake;
        lake.update_restored_columns(self.root);
        if let Some(strays) = &healing.strays {
            let mut stray_ids = lake.stray_ids(self.root, strays)?;
            // A stored document that has stray rows is damaged, and loses them when it is written again.
            let ledger = lake.ledger(self.root)?;
            for document in ledger.documents() {
                stray_ids.remove(ledger.id(document));
            }
            self.remove_ids(&stray_ids, &Whereabouts::default())?;
        }
        lake.cache.damaged.borrow_mut().extend(&healing.damaged);
        self.remove(&healing.missing)
    }

    fn remove(&mut self, documents: &[DocumentId]) -> Result<()> {
        self.forget(documents)?;
        self.remove_rows(documents)?;
        self.recount()
    }

    /// A Delta table that no longer has a use stays, empty, since dropping it would be no commit.
    fn clear(&mut self, keeps_user_columns: bool) -> Result<()> {
        let tables = &self.lake.tables;
        for table in &self.schema.tables {
            tables.change(&table.name, |files| {
                let user_types = std::mem::take(&mut files.edit.user_types);
                files.clear(files.edit.fields.clone());
                if keeps_user_columns {
                    files.edit.user_types = user_types;
                }
            });
        }
        tables.clear(&ledger_list(self.root), ledger_fields());
        tables.clear(&shape_list(self.root), shape_fields());
        self.lake.forget_ledger(self.root);
        self.schema = Schema::new(&self.schema.root);
        self.new_siblings.clear();
        self.lake.root_mut(self.root).layouts.clear();
        self.recount()
    }

    /// Values in the user's columns go to the rows that have the same ids.
    fn lay_out(&mut self, layout: &StoredRewrite) -> Result<()> {
        let lake = self.lake;
        let kept = user_values(lake, self.root, &lake.documents(self.root)?)?;
        // The holdings must be read while the ledger is as it was.
        drop(lake.holdings(self.root)?);
        // The documents that have repeated keys may get new ids.
        lake.with_repeated_keys(|kept| kept.has_changed |= !kept.values.is_empty())?;
        self.clear(!kept.is_empty())?;
        self.grow_tables(&layout.inference, !kept.is_empty());
        self.add(layout.spool.feed(), layout.to_write())?;
        kept.iter()
            .try_for_each(|values| values.restore(&lake.tables))
    }

    pub fn write_inputs(&mut self, inputs: &InputChanges) -> Result<()> {
        let lake = self.lake;
        let load = lake.last_load + 1;
        let to_write = inputs.to_write(load);
        self.grow(&inputs.inference);
        inputs.change_holdings(load, &mut |change| lake.change_holdings(self.root, change))?;
        self.forget(&inputs.changes.removed)?;
        self.forget_repeated_keys(&to_write.updated())?;
        self.replace(&inputs.changes.removed, inputs.sources.feed(), to_write)?;
        lake.save_sources(&inputs.records);
        if let Some((field, deleted)) = inputs.deletions() {
            deletions::keep(&lake.tables, load, self.root, &field, deleted)?;
        }
        for (document, values) in &inputs.overruled {
            let number = lake.numbering(self.root)?.number(*document);
            lake.with_repeated_keys(|kept| kept.add(self.root, number, values))?;
        }
        inputs
            .rejects
            .each(|reject| lake.with_rejects(|rejects| rejects.keep(&lake.tables, reject)))
    }

    pub fn finish(self, commit: &RootCommit) -> Result<Applied> {
        let lake = self.lake;
        check_renamed_tables(lake, &commit.schema, &self.schema)?;
        let is_ours = |document: &DocumentId| RootId::of(*document) == self.root;
        let is_damaged = lake.cache.damaged.borrow().iter().any(is_ours);
        lake.root_mut(self.root).root.clone_from(&commit.root);
        lake.root_mut(self.root).needs_audit = is_damaged;
        lake.root_mut(self.root).was_restored &= is_damaged;
        let mut notes = Vec::new();
        notes.add_list(self.new_siblings.clone(), Note::SiblingColumns);
        if commit.purges
            && let Some(mut purge) = Purge::new(&Catalog::open(lake)?, commit)?
        {
            self.purge(&mut purge, &commit.schema)?;
            if lake.format == LakeFormat::Delta {
                notes.push(Note::DeltaNeedsVacuum);
                notes.extend(
                    self.has_old_partitions()?
                        .then_some(Note::DeltaKeepsFolderNames),
                );
            }
        }
        let mut outvoted = Vec::new();
        let is_reloaded = commit.inputs.is_some() && !commit.schema.tables.is_empty();
        if lake.format == LakeFormat::Delta
            && is_reloaded
            && commit.changes_documents()
            && is_count_due(lake, commit)?
        {
            outvoted = find_outvoted(lake, self.root)?;
        }
        Ok(Applied {
            example_query: self.example_query(),
            schema: self.schema,
            notes,
            outvoted,
        })
    }

    pub(super) fn recount(&mut self) -> Result<()> {
        for table in &mut self.schema.tables {
            table.row_count = self.lake.tables.count_rows(&table.name)? as i64;
        }
        self.lake.root_mut(self.root).schema = self.schema.clone();
        Ok(())
    }

    /// The ledger, and the tables whose rows belong to a document. Each learns the field that says to which.
    pub(super) fn keyed_tables(&self) -> Vec<String> {
        let tables = &self.lake.tables;
        let ledger = ledger_list(self.root);
        tables.set_fields(&ledger, ledger_fields());
        tables.set_key(&ledger, "__id__");
        let mut names = vec![ledger];
        let state = self.lake.root(self.root);
        for (table, layout) in self.schema.tables.iter().zip(&state.layouts) {
            if let Some(key) = layout.document_key(table) {
                tables.set_key(&table.name, key);
                names.push(table.name.clone());
            }
        }
        names
    }

    /// Takes the rows and the entries of these ids out, and carries out the recasts that wait.
    fn remove_ids(&self, ids: &RootIds, at: &Whereabouts) -> Result<()> {
        self.lake.tables.remove(&self.keyed_tables(), ids, at)?;
        if !ids.is_empty() {
            self.lake.forget_ledger(self.root);
        }
        Ok(())
    }

    fn remove_rows(&self, documents: &[DocumentId]) -> Result<()> {
        let mut ids = RootIds::default();
        let mut at = Whereabouts::default();
        if !documents.is_empty() {
            // The holdings must be read while the ledger is as it was.
            drop(self.lake.holdings(self.root)?);
            ids = self.lake.ledger_of(self.root, documents)?.ids(documents);
            at = self.lake.whereabouts(self.root, documents)?;
        }
        let mut damaged = self.lake.cache.damaged.borrow_mut();
        for document in documents {
            damaged.remove(document);
        }
        self.remove_ids(&ids, &at)
    }

    /// Takes the rows of the updated and the `removed` documents out, and writes the documents.
    fn replace(
        &mut self,
        removed: &[DocumentId],
        feed: Feed,
        to_write: DocumentsToWrite,
    ) -> Result<()> {
        let updated = to_write.updated();
        let kept = user_values(self.lake, self.root, &updated)?;
        self.remove_rows(&[&updated, removed].concat())?;
        self.add(feed, to_write)?;
        kept.iter()
            .try_for_each(|values| values.restore(&self.lake.tables))
    }

    fn forget_repeated_keys(&self, documents: &[DocumentId]) -> Result<()> {
        if documents.is_empty() {
            return Ok(());
        }
        let numbering = self.lake.numbering(self.root)?;
        let numbers = documents.iter().map(|&document| numbering.number(document));
        let numbers: HashSet<i64> = numbers.collect();
        let is_gone = |number| numbers.contains(&number);
        self.lake
            .with_repeated_keys(|kept| kept.forget(self.root, is_gone))
    }

    fn forget(&self, documents: &[DocumentId]) -> Result<()> {
        let release = &mut |change| self.lake.change_holdings(self.root, change);
        HoldingEdit::Release.make(None, documents.iter().copied(), release)?;
        self.forget_repeated_keys(documents)
    }

    fn add(&mut self, feed: Feed, to_write: DocumentsToWrite) -> Result<()> {
        let written = to_write.fates.iter().filter(|fate| fate.is_written());
        if let Some(last) = written.map(|fate| fate.document).max() {
            let numbering = self.lake.numbering(self.root)?;
            let layouts = self.lake.root(self.root).layouts.clone();
            let number_of = |document| numbering.number(document);
            let tables = &self.lake.tables;
            let stored = self.lake.count_documents(self.root)?;
            let target = DocumentTarget {
                tables,
                root: self.root,
                layouts: &layouts,
                other_documents: (self.lake.format == LakeFormat::Delta).then_some(stored),
            };
            target.write(&number_of, feed, to_write)?;
            self.lake.forget_ledger(self.root);
            let mut state = self.lake.root_mut(self.root);
            state.next_number = state.next_number.max(numbering.number(last) + 1);
        }
        self.recount()
    }

    /// Takes what is excluded out of all that is kept beside the documents.
    fn purge(&self, purge: &mut Purge, before: &Schema) -> Result<()> {
        let lake = self.lake;
        lake.with_rejects(|rejects| rejects.purge(&lake.tables, purge))?;
        lake.with_repeated_keys(|kept| kept.purge(purge))?;
        // A Delta table that has no more use stays, and the names of its columns may be excluded keys.
        let is_used = |name: &String| self.schema.tables.iter().any(|table| table.name == *name);
        for table in before.tables.iter().filter(|table| !is_used(&table.name)) {
            let fields = Field::list(&[("__id__", StoredType::Text)]);
            lake.tables.clear(&table.name, fields);
            lake.tables
                .change(&table.name, |files| files.edit.partition = None);
        }
        Ok(())
    }

    /// Whether the root table has the folder of a partition that no document is in any more.
    fn has_old_partitions(&self) -> Result<bool> {
        let table = &self.schema.tables[ROOT_TABLE].name;
        let files = self.lake.tables.files(table);
        let used = HashSet::from_iter(
            files
                .iter()
                .map(|file| file.subfolder().trim_end_matches('/')),
        );
        let is_old = |name: &str| name.contains('=') && !used.contains(name);
        Ok(self
            .lake
            .storage()
            .list(table)?
            .iter()
            .any(|entry| is_old(&entry.name)))
    }

    fn example_query(&self) -> String {
        let label = self.lake.location.label();
        let table = &self.schema.tables[ROOT_TABLE].name;
        let folder = format!("{}/{table}", label.trim_end_matches('/')).replace('\'', "''");
        match self.lake.format {
            LakeFormat::Parquet if self.lake.root(self.root).root.rules.partition_by.is_some() => {
                format!("SELECT * FROM read_parquet('{folder}/*/*.parquet') LIMIT 5")
            }
            LakeFormat::Parquet => {
                format!("SELECT * FROM read_parquet('{folder}/*.parquet') LIMIT 5")
            }
            LakeFormat::Delta => format!("SELECT * FROM delta_scan('{folder}') LIMIT 5"),
        }
    }
}
