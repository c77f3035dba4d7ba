//! What a load or a rebuild does to one root's tables in a lake.

use foldhash::HashSet;

use super::catalog_files::{ledger_fields, ledger_list, shape_fields, shape_list};
use super::files::{FileTable, Ids};
use super::outvoted::find_outvoted;
use super::shredding::Shredding;
use super::state::LakeFormat;
use super::transaction::Lake;
use super::user_values::UserColumns;
use crate::base::error::{Error, Result};
use crate::passes::Feed;
use crate::reconcile::{Action, DocumentId};
use crate::rows::columnar::{Field, FieldLayout, Recast};
use crate::schema::inferrer::Inference;
use crate::schema::notes::{Note, Notes};
use crate::schema::plan::{ROOT_TABLE, Schema, StoredType};
use crate::store::catalog::{
    Documents, DocumentsToWrite, Healing, Holdings, Ledger, Outcome, Purge, Root, RootId,
    RootTables, StoredRows, Visit, document_ranges, record_holdings,
};

pub struct LakeTables<'l> {
    pub(super) lake: &'l Lake,
    pub(super) root: RootId,
    /// Its `user_columns` are all the names that no key may take: the siblings, and columns that the user has added.
    pub(super) schema: Schema,
    /// The siblings that this command has added, as `table.column`.
    new_siblings: Vec<String>,
    /// What the user's columns have, while the documents are taken out.
    held: Option<Vec<UserColumns>>,
}

impl<'l> LakeTables<'l> {
    pub fn open(lake: &'l Lake, root: &Root) -> Result<Self> {
        let mut schema = lake.schema(root)?;
        for (table, layout) in schema.tables.iter_mut().zip(&lake.root(root.id).layouts) {
            table.user_columns = taken_names(lake, &table.name, layout);
        }
        Ok(Self {
            lake,
            root: root.id,
            schema,
            new_siblings: Vec::new(),
            held: None,
        })
    }

    /// With none of the documents, and nothing but the rules of what was decided for them.
    pub fn afresh(lake: &'l Lake, root: &mut Root) -> Result<Self> {
        let mut tables = Self::open(lake, root)?;
        tables.clear(root)?;
        tables.forget_repeated_keys_where(|_| true)?;
        root.maps.clear();
        root.column_kinds = Default::default();
        Ok(tables)
    }

    pub(super) fn recount(&mut self) -> Result<()> {
        for table in &mut self.schema.tables {
            table.row_count = self.lake.tables.count_rows(&table.name)? as i64;
        }
        self.lake
            .root_mut(self.root)
            .schema
            .clone_from(&self.schema);
        Ok(())
    }

    /// The ledger, and the tables whose rows belong to a document. Each learns the field that says to which.
    pub(super) fn keyed_tables(&self) -> Vec<String> {
        let ledger = ledger_list(self.root);
        self.lake.tables.change(&ledger, |files| {
            files.edit.fields = ledger_fields();
            files.edit.key = "__id__".into();
        });
        let mut names = vec![ledger];
        for (table, layout) in self
            .schema
            .tables
            .iter()
            .zip(&self.lake.root(self.root).layouts)
        {
            if let Some(key) = layout.document_key(table) {
                self.lake
                    .tables
                    .change(&table.name, |files| files.edit.key = key.to_owned());
                names.push(table.name.clone());
            }
        }
        names
    }

    /// The layouts that a plan needs, each with what that does to the stored rows.
    pub(super) fn grown(&self, inference: &Inference) -> Vec<(FieldLayout, Vec<Recast>)> {
        let limits = self.lake.table_limits();
        let mut grown = Vec::new();
        for (id, table) in inference.plan.schema.tables.iter_enumerated() {
            let mut layout = self
                .lake
                .root(self.root)
                .layouts
                .get(id)
                .cloned()
                .unwrap_or_default();
            let first_parent = self
                .schema
                .tables
                .get(id)
                .and_then(|old| old.parents.first());
            let recasts = layout.grow(
                id,
                inference,
                first_parent.map(|&parent| self.schema.tables[parent].name.as_str()),
                &self.lake.foreign_columns(&table.name),
                &limits,
            );
            grown.push((layout, recasts));
        }
        grown
    }

    /// The user's columns go with the rows, unless their values are held.
    fn empty(&self, files: &mut FileTable, fields: Vec<Field>) {
        let user_types = std::mem::take(&mut files.edit.user_types);
        files.clear(fields);
        if self.held.is_some() {
            files.edit.user_types = user_types;
        }
    }

    fn drop_files(&self) {
        let tables = &self.lake.tables;
        for table in &self.schema.tables {
            tables.change(&table.name, |files| {
                self.empty(files, files.edit.fields.clone())
            });
        }
        tables.change(&ledger_list(self.root), |files| {
            files.clear(ledger_fields())
        });
        tables.change(&shape_list(self.root), |files| files.clear(shape_fields()));
        self.lake.forget_ledger(self.root);
    }

    /// Removes every document without reading any. The columns stay, and get the types of the documents to come.
    #[cfg(feature = "delta")]
    pub fn drop_rows(&mut self) -> Result<()> {
        self.drop_files();
        self.lake.root_mut(self.root).layouts.clear();
        for table in &mut self.schema.tables {
            table.user_columns.clear();
        }
        self.forget_repeated_keys_where(|_| true)?;
        self.recount()
    }

    /// Takes the rows and the entries of these ids out, and carries out the recasts that wait.
    pub(super) fn remove_ids(&mut self, ids: &Ids) -> Result<()> {
        self.lake.tables.remove(&self.keyed_tables(), ids)?;
        if !ids.is_empty() {
            self.lake.forget_ledger(self.root);
        }
        Ok(())
    }

    fn remove_rows(&mut self, documents: &[DocumentId]) -> Result<()> {
        let mut ids = Ids::default();
        if !documents.is_empty() {
            // They are read by the ledger as it was.
            drop(self.lake.holdings(self.root)?);
            let ledger = self.lake.ledger(self.root)?;
            ids.extend(documents.iter().map(|&document| ledger.id(document).into()));
        }
        let mut damaged = self.lake.cache.damaged.borrow_mut();
        for document in documents {
            damaged.remove(document);
        }
        self.remove_ids(&ids)
    }

    /// Takes the rows of `updated` and `removed` out, and writes the documents.
    fn replace(
        &mut self,
        updated: &[DocumentId],
        removed: &[DocumentId],
        feed: Feed,
        to_write: DocumentsToWrite,
    ) -> Result<()> {
        let kept = self.user_values(updated)?;
        self.remove_rows(&[updated, removed].concat())?;
        self.add(feed, to_write)?;
        kept.iter()
            .try_for_each(|values| values.restore(&self.lake.tables))
    }

    /// What the user's columns have in the rows of these documents.
    fn user_values(&self, documents: &[DocumentId]) -> Result<Vec<UserColumns>> {
        let mut kept = Vec::new();
        for (table, layout) in self
            .schema
            .tables
            .iter()
            .zip(&self.lake.root(self.root).layouts.clone())
        {
            let names = self.lake.foreign_columns(&table.name);
            if let Some(key) = layout
                .document_key(table)
                .filter(|_| !names.is_empty() && !documents.is_empty())
            {
                let ledger = self.lake.ledger(self.root)?;
                let ids = documents
                    .iter()
                    .map(|&document| ledger.id(document).into())
                    .collect();
                kept.push(UserColumns::collect(
                    &self.lake.tables,
                    &table.name,
                    &names,
                    key,
                    &ids,
                )?);
            }
        }
        Ok(kept)
    }

    fn forget_repeated_keys(&self, documents: &[DocumentId]) -> Result<()> {
        if documents.is_empty() {
            return Ok(());
        }
        let numbering = self.lake.numbering(self.root)?;
        let numbers: HashSet<i64> = documents
            .iter()
            .map(|&document| numbering.number(document))
            .collect();
        self.forget_repeated_keys_where(|number| numbers.contains(&number))
    }

    fn forget_repeated_keys_where(&self, is_gone: impl Fn(i64) -> bool) -> Result<()> {
        self.lake.with_repeated_keys(|kept| {
            let count = kept.values.len();
            kept.values
                .retain(|&(root, number, ..)| root != self.root.0 || !is_gone(number));
            kept.has_changed |= kept.values.len() < count;
        })
    }

    fn forget(&self, documents: &[DocumentId]) -> Result<()> {
        document_ranges(documents.iter().copied())
            .try_for_each(|range| self.lake.release_everywhere(range))?;
        self.forget_repeated_keys(documents)
    }

    fn add(&mut self, feed: Feed, to_write: DocumentsToWrite) -> Result<()> {
        let written = to_write.fates.iter().filter(|fate| fate.is_written());
        if let Some(last) = written.map(|fate| fate.document).max() {
            let numbering = self.lake.numbering(self.root)?;
            let layouts = self.lake.root(self.root).layouts.clone();
            let shredding = Shredding {
                tables: &self.lake.tables,
                root: self.root,
                layouts: &layouts,
                number_of: &|document| numbering.number(document),
            };
            shredding.run(feed, to_write)?;
            self.lake.forget_ledger(self.root);
            let mut state = self.lake.root_mut(self.root);
            state.next_number = state.next_number.max(numbering.number(last) + 1);
        }
        self.recount()
    }
}

/// The names that no key may take.
fn taken_names(lake: &Lake, table: &str, layout: &FieldLayout) -> Vec<String> {
    [layout.extra_names(), lake.foreign_columns(table)].concat()
}

fn updated(to_write: DocumentsToWrite) -> Vec<DocumentId> {
    let updates = to_write
        .fates
        .iter()
        .filter(|fate| fate.action == Action::Update);
    updates.map(|fate| fate.document).collect()
}

impl RootTables for LakeTables<'_> {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn heal(&mut self, root: &Root, is_thorough: bool) -> Result<Healing> {
        self.update_restored_columns()?;
        let has_rows = !self.lake.root(self.root).layouts.is_empty();
        if has_rows && (is_thorough || self.may_have_been_changed()?) {
            self.audit_and_heal(root, is_thorough)
        } else {
            Ok(Healing::default())
        }
    }

    fn grow(&mut self, inference: &Inference) -> Result<()> {
        let grown = self.grown(inference);
        let known_tables = self.schema.tables.len();
        let before = std::mem::replace(&mut self.schema, inference.plan.schema.clone());
        let mut state = self.lake.root_mut(self.root);
        state.layouts.clear();
        for ((id, table), (layout, recasts)) in self.schema.tables.iter_mut_enumerated().zip(grown)
        {
            let taken = before
                .tables
                .get(id)
                .map_or(&[][..], |old| &old.user_columns);
            for name in layout.extra_names() {
                if !taken.contains(&name) {
                    self.new_siblings.push(format!("{}.{name}", table.name));
                }
            }
            table.user_columns = taken_names(self.lake, &table.name, &layout);
            self.lake.tables.change(&table.name, |files| {
                // A table that a rebuild has left empty may have its name.
                if id >= known_tables && self.held.is_none() {
                    files.clear(Vec::new());
                }
                files.edit.fields.clone_from(&layout.fields);
                files.edit.recasts.extend(recasts);
            });
            state.layouts.push(layout);
        }
        state.schema.clone_from(&self.schema);
        Ok(())
    }

    fn write(
        &mut self,
        _: &Root,
        feed: Feed,
        to_write: DocumentsToWrite,
        outcome: Outcome,
    ) -> Result<()> {
        record_holdings(self.lake, outcome, self.lake.last_load + 1)?;
        let updated = updated(to_write);
        self.forget(&outcome.changes.removed)?;
        self.forget_repeated_keys(&updated)?;
        self.replace(&updated, &outcome.changes.removed, feed, to_write)
    }

    fn write_again(&mut self, _: &Root, feed: Feed, to_write: DocumentsToWrite) -> Result<()> {
        self.replace(&updated(to_write), &[], feed, to_write)
    }

    fn remove(&mut self, _: &Root, documents: &[DocumentId]) -> Result<()> {
        self.forget(documents)?;
        self.remove_rows(documents)?;
        self.recount()
    }

    /// Values in columns of the user's would be lost.
    fn can_take_out(&self) -> Result<bool> {
        Ok(self.lake.a_foreign_column(&self.schema).is_none())
    }

    fn outvoted_columns(&self) -> Result<Vec<String>> {
        if self.lake.format == LakeFormat::Parquet {
            return Ok(Vec::new());
        }
        let layouts = self.lake.root(self.root).layouts.clone();
        find_outvoted(self.lake, &self.schema, &layouts)
    }

    fn hold_user_values(&mut self) -> Result<()> {
        self.held = Some(self.user_values(&self.lake.documents(self.root)?)?);
        Ok(())
    }

    fn take_out(&mut self, root: &Root, visit: &mut Visit) -> Result<()> {
        if let Some(column) = self.lake.a_foreign_column(&self.schema)
            && self.held.is_none()
        {
            return Err(Error::database(format!(
                "your column {column} has no place in the new layout"
            )));
        }
        drop(self.lake.holdings(self.root)?);
        // Their documents may get new ids.
        self.lake
            .with_repeated_keys(|kept| kept.has_changed |= !kept.values.is_empty())?;
        self.lake.read(
            root.id,
            &self.schema,
            Documents::All,
            &mut |entry, reader| {
                reader.next(&entry)?;
                visit(entry, reader)
            },
        )
    }

    /// There is no history to keep it in.
    fn end_version(&mut self, _: &Root, _: DocumentId, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn abandon(&mut self, document: DocumentId) -> Result<()> {
        self.lake.release_everywhere([document; 2])
    }

    /// A Delta table that no longer has a use stays, empty, since dropping it would be no commit.
    fn clear(&mut self, root: &mut Root) -> Result<()> {
        self.drop_files();
        self.schema = Schema::new(&root.name);
        self.new_siblings.clear();
        self.lake.root_mut(self.root).layouts.clear();
        self.recount()
    }

    fn put_back(&mut self, _: &Root, feed: Feed, to_write: DocumentsToWrite) -> Result<()> {
        self.add(feed, to_write)?;
        let mut held = self.held.take().into_iter().flatten();
        held.try_for_each(|values| values.restore(&self.lake.tables))
    }

    fn finish(&mut self, _: &mut Root, _: &Schema, _: bool, notes: &mut Vec<Note>) -> Result<()> {
        let is_damaged = self
            .lake
            .cache
            .damaged
            .borrow()
            .iter()
            .any(|&document| RootId::of(document) == self.root);
        self.lake.root_mut(self.root).needs_audit = is_damaged;
        self.lake.root_mut(self.root).was_restored &= is_damaged;
        notes.retain(|note| !matches!(note, Note::MixedTypes(_)));
        notes.add_list(std::mem::take(&mut self.new_siblings), Note::SiblingColumns);
        Ok(())
    }

    fn purge(&mut self, purge: &mut Purge, before: &Schema, notes: &mut Vec<Note>) -> Result<()> {
        let lake = self.lake;
        lake.with_rejects(|rejects| rejects.purge(&lake.tables, purge))?;
        lake.with_repeated_keys(|kept| kept.purge(purge))?;
        // A Delta table that has no more use stays, and the names of its columns may be excluded keys.
        let is_used = |name: &String| self.schema.tables.iter().any(|table| table.name == *name);
        for table in before.tables.iter().filter(|table| !is_used(&table.name)) {
            let fields = Field::list(&[("__id__", StoredType::Text)]);
            lake.tables.change(&table.name, |files| files.clear(fields));
        }
        notes.extend((lake.format == LakeFormat::Delta).then_some(Note::DeltaNeedsVacuum));
        Ok(())
    }

    fn example_query(&self) -> String {
        let folder = format!(
            "{}/{}",
            self.lake.location.label().trim_end_matches('/'),
            self.schema.tables[ROOT_TABLE].name
        )
        .replace('\'', "''");
        match self.lake.format {
            LakeFormat::Parquet => {
                format!("SELECT * FROM read_parquet('{folder}/*.parquet') LIMIT 5")
            }
            LakeFormat::Delta => format!("SELECT * FROM delta_scan('{folder}') LIMIT 5"),
        }
    }
}
