//! Lets other machines write a load's files, which the one that has the lake open then commits.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use index_vec::IndexVec;
use serde::{Deserialize, Serialize};

use super::catalog_files::{
    Rejects, RepeatedKeys, RootLedger, StoredHoldings, holding_fields, holdings_list, ledger_list,
    push_holding, shape_list,
};
use super::draft_folder::DraftFolder;
use super::files::{DataFile, Edit, FileRewrite, RootIds, Staging};
use super::location::Location;
use super::root_tables::LakeTables;
use super::shredding::DocumentTarget;
use super::state::LakeFormat;
use super::table_set::{OpenTable, TableSet, read_lists};
use super::transaction::Lake;
use crate::base::error::Result;
use crate::base::monitor::Monitor;
use crate::passes::Feed;
use crate::reconcile::{DocumentId, Membership};
use crate::rows::columnar::{Field, FieldLayout, RowBuffer};
use crate::rules::document::Overruled;
use crate::schema::inferrer::Inference;
use crate::schema::plan::TableId;
use crate::store::catalog::{DocumentsToWrite, Entry, Reject, RootId};

/// All that a task needs to know of the lake.
#[derive(Clone, Serialize, Deserialize)]
pub struct Detached {
    path: PathBuf,
    pub load: i64,
    pub root: RootId,
    /// The number in the ledger of the load's first document.
    pub first_number: i64,
    /// How many documents the input has, once that is known.
    pub documents: u64,
    stored_documents: u64,
    pub layouts: IndexVec<TableId, FieldLayout>,
    /// A Parquet snapshot is never loaded into again, so it has no holdings.
    pub keeps_holdings: bool,
    holdings_load: i64,
    /// The files of the tables that tasks read.
    files: BTreeMap<String, Vec<DataFile>>,
}

/// What a task has written. Only what the driver is told of gets into a table, so a task may run twice.
#[derive(Serialize, Deserialize)]
pub struct Written {
    tables: BTreeMap<String, (Vec<Field>, Vec<DataFile>)>,
    /// The path of the list of the ids whose stored rows go.
    gone: Option<String>,
}

/// One stored file, which may have rows that go or a type that changes.
#[derive(Clone, Serialize, Deserialize)]
pub struct FileTask {
    table: String,
    file: DataFile,
}

/// What is done to the stored files of each table.
pub type Edits = BTreeMap<String, Edit>;

impl Detached {
    fn staging(&self, part: u32) -> Result<Staging> {
        let storage = Location::of(&self.path).storage()?;
        Ok(Staging::new(storage, self.load, part))
    }

    fn table_set(&self, part: u32, files: BTreeMap<String, Vec<DataFile>>) -> Result<TableSet> {
        let open = |(name, files)| (name, OpenTable::without_log(files, Vec::new()));
        Ok(TableSet {
            staging: self.staging(part)?,
            monitor: Monitor::default(),
            threads: 1,
            records_removals: true,
            open: RefCell::new(files.into_iter().map(open).collect()),
        })
    }

    pub fn ledger_files(&self) -> &[DataFile] {
        self.files
            .get(&ledger_list(self.root))
            .map_or(&[], Vec::as_slice)
    }

    /// Visits the entries in one of `ledger_files`, each with its number, and with the sources and lines that hold it.
    pub fn read_ledger(
        &self,
        position: usize,
        mut visit: impl FnMut(i64, Entry, &[Membership]) -> Result<()>,
    ) -> Result<()> {
        let mut files = self.files.clone();
        let file = self.ledger_files()[position].clone();
        files.insert(ledger_list(self.root), vec![file]);
        let tables = self.table_set(0, files)?;
        let ledger = RootLedger::read(&tables, self.root, None)?;
        let holdings = StoredHoldings::read(&tables, self.root, &ledger, self.holdings_load)?;
        for document in ledger.documents() {
            if let Some(entry) = ledger.entry(document) {
                let held = holdings.fetched.of_document(document);
                visit(ledger.numbering.number(document), entry, held)?;
            }
        }
        Ok(())
    }

    /// Whether a document that this load writes needs no row to be held by its source in the ledger.
    pub fn implies_holdings(&self) -> bool {
        self.load > self.holdings_load
    }

    pub fn writer(&self, part: u32) -> Result<PartWriter<'_>> {
        let mut files = self.files.clone();
        files.remove(&ledger_list(self.root));
        Ok(PartWriter {
            lake: self,
            tables: self.table_set(part, files)?,
            gone: None,
        })
    }

    /// For each task, the files that take the place of its own.
    pub fn rewrite(&self, edits: &Edits, tasks: &[FileTask]) -> Result<Vec<Vec<DataFile>>> {
        let staging = self.staging(0)?;
        // All tables lose the same documents.
        let lists = edits.values().next().map_or(&[][..], |edit| &edit.gone);
        let gone = read_lists(&staging, lists)?;
        let mut rewritten = Vec::new();
        for FileTask { table, file } in tasks {
            let rewrite = FileRewrite {
                staging: &staging,
                folder: table,
                edit: &edits[table],
                gone: &gone,
                monitor: &Monitor::default(),
            };
            rewritten.push(rewrite.apply(file)?);
        }
        staging.release();
        Ok(rewritten)
    }
}

pub struct PartWriter<'a> {
    lake: &'a Detached,
    tables: TableSet,
    gone: Option<String>,
}

impl PartWriter<'_> {
    pub fn add_rows(
        &self,
        feed: Feed,
        to_write: DocumentsToWrite,
        number_of: &(dyn Fn(DocumentId) -> i64 + Sync),
    ) -> Result<()> {
        let Detached { root, layouts, .. } = self.lake;
        for (table, layout) in to_write.plan.schema.tables.iter().zip(layouts) {
            self.tables.change(&table.name, |files| {
                files.edit.fields.clone_from(&layout.fields);
                files.edit.partition.clone_from(&layout.partition);
            });
        }
        let others = self.lake.documents.max(self.lake.stored_documents);
        let target = DocumentTarget {
            tables: &self.tables,
            root: *root,
            layouts,
            other_documents: self.lake.keeps_holdings.then_some(others),
        };
        target.write(number_of, feed, to_write)
    }

    pub fn remove(&mut self, ids: &RootIds) -> Result<()> {
        self.gone = (!ids.is_empty())
            .then(|| self.tables.write_list(ids))
            .transpose()?;
        Ok(())
    }

    /// `numbers` has for each document's place its number in the ledger.
    pub fn add_holdings(&self, holdings: &[Membership], numbers: &[i64]) -> Result<()> {
        if holdings.is_empty() {
            return Ok(());
        }
        let list = holdings_list(self.lake.root);
        let mut rows = RowBuffer::new(&holding_fields());
        for held in holdings {
            push_holding(&mut rows, numbers[held.holding.document.place()], held);
        }
        self.tables.add_rows(&list, holding_fields(), rows)
    }

    pub fn keep_rejects(&self, new: &[Reject]) -> Result<()> {
        if new.is_empty() {
            return Ok(());
        }
        let mut rejects = Rejects::read(&self.tables)?;
        new.iter()
            .try_for_each(|reject| rejects.keep(&self.tables, reject))?;
        rejects.write(&self.tables)
    }

    /// For documents that `add_rows` has written, each with its number.
    pub fn keep_overruled(&self, documents: &[(i64, &Overruled)]) -> Result<()> {
        if documents.is_empty() {
            return Ok(());
        }
        let mut kept = RepeatedKeys::default();
        for &(number, overruled) in documents {
            kept.add(self.lake.root, number, overruled);
        }
        let ledger = RootLedger::read(&self.tables, self.lake.root, None)?;
        kept.write(&self.tables, |_, number| Ok(ledger.id_of_number(number)))
    }

    pub fn finish(self) -> Written {
        self.tables.staging.release();
        let mut tables = BTreeMap::new();
        for (name, OpenTable { files, .. }) in self.tables.open.take() {
            if !files.edit.added.is_empty() {
                tables.insert(name, (files.edit.fields, files.edit.added));
            }
        }
        Written {
            tables,
            gone: self.gone,
        }
    }
}

/// The driver's side of a load whose files tasks write.
pub struct Delegation<'l> {
    lake: &'l Lake,
    root: RootId,
    /// Every file in a Parquet folder counts, so tasks write elsewhere: one that was given up may still be running.
    attempts: Option<DraftFolder>,
}

impl<'l> Delegation<'l> {
    pub fn new(lake: &'l Lake, root: RootId) -> Result<Self> {
        // What is in memory would otherwise be written over the tasks' files.
        lake.write_catalog()?;
        let attempts = (lake.format == LakeFormat::Parquet)
            .then(|| DraftFolder::beside(&lake.path))
            .transpose()?;
        Ok(Self {
            lake,
            root,
            attempts,
        })
    }

    /// What tasks are told of the lake, with the layouts that `inference` would lead to, if there is one yet.
    pub fn detach(&self, tables: &LakeTables, inference: Option<&Inference>) -> Detached {
        let lake = self.lake;
        let path = match (&self.attempts, &lake.location) {
            (Some(attempts), _) => attempts.path.clone(),
            (None, Location::Address(address)) => address.into(),
            (None, Location::Folder(_)) => lake.path.clone(),
        };
        let read = [
            ledger_list(self.root),
            shape_list(self.root),
            holdings_list(self.root),
            Rejects::TABLE.to_owned(),
        ];
        let grown = inference.map_or(Vec::new(), |inference| tables.grown(inference));
        let files = read.map(|name| (name.clone(), lake.tables.files(&name)));
        Detached {
            keeps_holdings: lake.format == LakeFormat::Delta,
            holdings_load: lake.root(self.root).holdings_load,
            path,
            load: lake.last_load + 1,
            root: self.root,
            first_number: lake.root(self.root).next_number,
            documents: 0,
            stored_documents: files[0].1.iter().filter_map(|file| file.rows).sum(),
            layouts: grown.into_iter().map(|(layout, _)| layout).collect(),
            files: files.into(),
        }
    }

    /// From here on the lake answers for the files, and discards those that no table gets.
    pub fn take_over(&self, written: &Written) -> Result<()> {
        let mut paths = Vec::from_iter(written.gone.clone());
        for (table, (_, files)) in &written.tables {
            paths.extend(files.iter().map(|file| file.path_in(table)));
        }
        for path in paths {
            if let Some(attempts) = &self.attempts {
                std::fs::rename(attempts.path.join(&path), self.lake.storage().draft(&path)?)?;
            }
            self.lake.tables.staging.adopt(path);
        }
        Ok(())
    }

    /// How many partitions the tasks have begun in the root table.
    pub fn count_new_partitions(&self, table: &str, parts: &[Written]) -> usize {
        let written = parts.iter().filter_map(|part| part.tables.get(table));
        let written = written.flat_map(|(_, files)| files);
        let mut new = BTreeSet::from_iter(written.map(|file| &file.partition));
        for stored in self.lake.tables.files(table) {
            new.remove(&stored.partition);
        }
        new.len()
    }

    /// Puts what the tasks have written into tables that have grown for it. `rewrite` runs tasks for the stored files.
    pub fn commit(
        &self,
        tables: &mut LakeTables,
        parts: Vec<Written>,
        numbers_used: u64,
        rewrite: impl FnOnce(Edits, Vec<FileTask>) -> Result<Vec<Vec<DataFile>>>,
    ) -> Result<()> {
        let set = &self.lake.tables;
        let gone: Vec<String> = parts.iter().filter_map(|part| part.gone.clone()).collect();
        let mut edits = Edits::new();
        let mut tasks = Vec::new();
        let mut keyed_tables = tables.keyed_tables();
        if !set.files(RepeatedKeys::TABLE).is_empty() {
            set.set_fields(RepeatedKeys::TABLE, RepeatedKeys::fields());
            set.set_key(RepeatedKeys::TABLE, "__id__");
            keyed_tables.push(RepeatedKeys::TABLE.into());
        }
        for table in keyed_tables {
            set.change(&table, |files| {
                files.edit.gone.extend_from_slice(&gone);
                if !gone.is_empty() || !files.edit.recasts.is_empty() {
                    let mut edit = files.edit.clone();
                    edit.gone.clone_from(&gone);
                    edits.insert(table.clone(), edit);
                    tasks.extend(files.kept.drain(..).map(|file| FileTask {
                        table: table.clone(),
                        file,
                    }));
                }
            });
        }
        if !tasks.is_empty() {
            for (task, files) in tasks.iter().zip(rewrite(edits, tasks.clone())?) {
                for file in files.iter().filter(|file| file.name != task.file.name) {
                    set.staging.adopt(file.path_in(&task.table));
                }
                set.change(&task.table, |table| table.kept.extend(files));
            }
        }
        let ledger = ledger_list(self.root);
        let has_rows = parts.iter().any(|part| part.tables.contains_key(&ledger));
        for (table, (fields, added)) in parts.into_iter().flat_map(|part| part.tables) {
            set.change(&table, |files| {
                files.edit.fields = fields;
                files.edit.added.extend(added);
            });
        }
        if has_rows || !gone.is_empty() {
            self.lake.root_mut(self.root).has_whole_holdings = false;
        }
        if has_rows {
            self.lake.root_mut(self.root).next_number += numbers_used as i64;
        }
        self.lake.forget_ledger(self.root);
        tables.recount()
    }
}
