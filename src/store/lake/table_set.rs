//! The tables of an open lake, and the lists of its catalog, each as the files that it has by now.

use std::cell::RefCell;
use std::collections::BTreeMap;

use arrow_array::{BooleanArray, RecordBatch};
use arrow_select::filter::filter_record_batch;

use super::files::{
    DataFile, FileRewrite, FileTable, RootIds, RowQueue, Scan, Staging, TableTarget, Whereabouts,
    count_rows, write_files,
};
use super::log::TableVersion;
use super::state::GONE;
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::base::parallel::{map_all, map_in_order};
use crate::rows::columnar::{Cells, Field, RowBuffer};

#[derive(Default)]
pub struct OpenTable {
    pub files: FileTable,
    /// Only a Delta table that exists has one.
    pub version: Option<TableVersion>,
}

impl OpenTable {
    /// A Parquet table, or a list of the catalog.
    pub fn without_log(files: Vec<DataFile>, fields: Vec<Field>) -> Self {
        Self {
            files: FileTable::new(files, fields),
            version: None,
        }
    }
}

pub struct TableSet {
    pub staging: Staging,
    pub monitor: Monitor,
    pub threads: usize,
    /// Others may rewrite the files before we commit, so what goes must be written down.
    pub records_removals: bool,
    /// By folder.
    pub open: RefCell<BTreeMap<String, OpenTable>>,
}

impl TableSet {
    /// A table that is not there yet is made, empty.
    pub fn change<T>(&self, table: &str, change: impl FnOnce(&mut FileTable) -> T) -> T {
        let mut open = self.open.borrow_mut();
        change(&mut open.entry(table.to_owned()).or_default().files)
    }

    pub fn set_fields(&self, table: &str, fields: Vec<Field>) {
        self.change(table, |files| files.edit.fields = fields);
    }

    /// `key` is the field that says which document a row belongs to.
    pub fn set_key(&self, table: &str, key: &str) {
        self.change(table, |files| files.edit.key = key.to_owned());
    }

    /// Takes every row out of a table, and gives it these fields.
    pub fn clear(&self, table: &str, fields: Vec<Field>) {
        self.change(table, |files| files.clear(fields));
    }

    pub fn scan(&self, table: &str, file: &DataFile) -> Result<Scan<'_>> {
        Scan::open(&*self.staging.storage, table, file)
    }

    pub fn files(&self, table: &str) -> Vec<DataFile> {
        let open = self.open.borrow();
        let files = open.get(table).map(|open| open.files.files());
        files.into_iter().flatten().cloned().collect()
    }

    pub fn count_rows(&self, table: &str) -> Result<u64> {
        count_rows(&*self.staging.storage, table, &self.files(table))
    }

    /// Visits every row, with only the named columns if there are names.
    pub fn read(
        &self,
        table: &str,
        names: Option<&[&str]>,
        visit: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        self.read_at(table, &Whereabouts::default(), names, visit)
    }

    /// Like `read`, for the files that may have some documents.
    pub fn read_at(
        &self,
        table: &str,
        documents: &Whereabouts,
        names: Option<&[&str]>,
        mut visit: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        for file in self.files(table) {
            self.monitor.check()?;
            if documents.may_be_in(file.span) {
                self.scan(table, &file)?.read_all(names, &mut visit)?;
            }
        }
        Ok(())
    }

    /// Visits in order the rows of some files that are wanted for their named columns. The other columns are read only
    /// in the row groups that have such a row.
    pub fn select<const N: usize>(
        &self,
        table: &str,
        files: &[DataFile],
        names: [&str; N],
        is_wanted: impl Fn(&[Cells; N], usize) -> bool + Sync,
        mut visit: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let mask = |batch: &RecordBatch| -> Result<BooleanArray> {
            let columns = Cells::of_each(batch, names)?;
            let wanted = (0..batch.num_rows()).map(|row| is_wanted(&columns, row));
            Ok(BooleanArray::new(wanted.collect(), None))
        };
        let select = |(): &mut (), (scan, group): (Scan, usize)| {
            let mut has_any = false;
            scan.read(group, Some(&names), |batch| {
                has_any = has_any || mask(&batch)?.true_count() > 0;
                Ok(())
            })?;
            let mut batches = Vec::new();
            if has_any {
                scan.read(group, None, |batch| {
                    batches.push(filter_record_batch(&batch, &mask(&batch)?)?);
                    Ok(())
                })?;
            }
            Ok::<_, Error>(batches)
        };
        let selected = map_in_order(
            self.threads,
            || (),
            select,
            |submit| {
                for file in files {
                    self.monitor.check()?;
                    let scan = self.scan(table, file)?;
                    scan.groups()
                        .try_for_each(|group| submit((scan.clone(), group), 0))?;
                }
                Ok(())
            },
            |batches| batches?.into_iter().try_for_each(&mut visit),
        );
        selected.map(drop)
    }

    /// Visits every row, as the named columns of its batch and its position there.
    pub fn each_row<const N: usize>(
        &self,
        table: &str,
        names: [&str; N],
        mut visit: impl FnMut(&[Cells; N], usize),
    ) -> Result<()> {
        self.read(table, Some(&names), |batch| {
            let columns = Cells::of_each(&batch, names)?;
            (0..batch.num_rows()).for_each(|row| visit(&columns, row));
            Ok(())
        })
    }

    /// `produce` adds rows for the table at a position of `tables`. `all_documents` is as in `write_files`.
    pub fn append(
        &self,
        tables: &[&str],
        all_documents: Option<u64>,
        produce: impl FnOnce(&mut RowQueue) -> Result<()>,
    ) -> Result<()> {
        let mut targets = Vec::new();
        for &table in tables {
            targets.push(self.change(table, |files| TableTarget::new(table, &files.edit))?);
        }
        let written = write_files(
            &self.staging,
            &targets,
            all_documents,
            self.threads,
            produce,
        )?;
        for (table, added) in tables.iter().zip(written) {
            self.change(table, |files| files.edit.added.extend(added));
        }
        Ok(())
    }

    pub fn add_rows(&self, table: &str, fields: Vec<Field>, rows: RowBuffer) -> Result<()> {
        self.set_fields(table, fields);
        self.append(&[table], None, |queue| queue.add(0, None, rows))
    }

    /// Takes the rows of some documents out, and carries out the recasts that wait. Only the files that have such
    /// rows are written again.
    pub fn remove(&self, tables: &[String], gone: &RootIds, at: &Whereabouts) -> Result<()> {
        let list = (self.records_removals && !gone.is_empty())
            .then(|| self.write_list(gone))
            .transpose()?;
        let mut open = self.open.borrow_mut();
        let mut due: Vec<(&String, &mut FileTable)> = Vec::new();
        let tables: foldhash::HashSet<&str> = tables.iter().map(String::as_str).collect();
        for (name, OpenTable { files, .. }) in open.iter_mut() {
            if tables.contains(name.as_str()) && (!gone.is_empty() || files.needs_recasting()) {
                files.edit.gone.extend(list.clone());
                due.push((name, files));
            }
        }
        let mut tasks = Vec::new();
        for (folder, files) in &due {
            let rewrite = FileRewrite {
                staging: &self.staging,
                folder,
                edit: &files.edit,
                gone,
                monitor: &self.monitor,
            };
            let is_due = |file: &DataFile| files.needs_recasting() || at.may_be_in(file.span);
            tasks.extend(
                files
                    .files()
                    .map(|file| (is_due(file).then_some(rewrite), file)),
            );
        }
        if !tasks.is_empty() {
            self.monitor.begin("rewriting", Some(tasks.len() as u64));
        }
        let monitor = &self.monitor;
        let rewritten = map_all(self.threads, tasks, |(rewrite, file)| {
            let left = rewrite.map_or_else(|| Ok(vec![file.clone()]), |own| own.apply(file));
            left.inspect(|_| monitor.advance(1))
        })?;
        let mut rewritten = rewritten.into_iter();
        for (_, files) in due {
            for list in [&mut files.kept, &mut files.edit.added] {
                *list = rewritten.by_ref().take(list.len()).flatten().collect();
            }
            files.recasts_done = files.edit.recasts.len();
        }
        Ok(())
    }

    pub fn write_list(&self, ids: &RootIds) -> Result<String> {
        let (_, path) = self.staging.new_file(GONE, "txt");
        let lines: Vec<&[u8]> = ids.iter().map(|id| &**id).collect();
        self.staging.storage.create(&path, &lines.join(&b'\n'))?;
        Ok(path)
    }
}

pub fn read_lists(staging: &Staging, paths: &[String]) -> Result<RootIds> {
    let mut ids = RootIds::default();
    for path in paths {
        let list = staging.storage.read(path)?;
        let list = list.ok_or_else(|| {
            Error::database("this file of the catalog is missing")
                .about(staging.storage.label(path))
        })?;
        ids.extend(list.split(|&byte| byte == b'\n').map(Box::from));
    }
    Ok(ids)
}
