//! The tables of an open lake, and the lists of its catalog, each as the files that it has by now.

use std::cell::RefCell;
use std::collections::BTreeMap;

use arrow_array::RecordBatch;

use super::files::{
    CATALOG, DataFile, FileRewrite, FileTable, Output, RootIds, Scan, Staging, count_rows,
    format_for, write_files,
};
use super::log::TableVersion;
use super::state::GONE;
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::base::parallel::map_all;
use crate::rows::columnar::{Cells, Field, RowBuffer, arrow_schema};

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

pub fn is_list(table: &str) -> bool {
    table
        .strip_prefix(CATALOG)
        .is_some_and(|rest| rest.starts_with('/'))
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
        mut visit: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        for file in self.files(table) {
            self.monitor.check()?;
            self.scan(table, &file)?.read_all(names, &mut visit)?;
        }
        Ok(())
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

    /// `produce` is given the function that takes rows for the table at a position of `tables`.
    pub fn append(
        &self,
        tables: &[&str],
        produce: impl FnOnce(&mut dyn FnMut(usize, RowBuffer) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        let mut formats = Vec::new();
        for &table in tables {
            let schema = self.change(table, |files| arrow_schema(&files.edit.fields));
            formats.push((table.to_owned(), format_for(table, schema)?));
        }
        let written = write_files(&self.staging, &formats, self.threads, produce)?;
        for (table, added) in tables.iter().zip(written) {
            self.change(table, |files| files.edit.added.extend(added));
        }
        Ok(())
    }

    pub fn add_rows(&self, table: &str, fields: Vec<Field>, rows: RowBuffer) -> Result<()> {
        self.set_fields(table, fields);
        self.append(&[table], |add| add(0, rows))
    }

    /// Takes the rows of some documents out, and carries out the recasts that wait. Only the files that have such
    /// rows are written again.
    pub fn remove(&self, tables: &[String], gone: &RootIds) -> Result<()> {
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
            tasks.extend(files.files().map(|file| (rewrite, file)));
        }
        if !tasks.is_empty() {
            self.monitor.begin("rewriting", Some(tasks.len() as u64));
        }
        let monitor = &self.monitor;
        let rewritten = map_all(self.threads, tasks, |(rewrite, file)| {
            rewrite.apply(file).inspect(|_| monitor.advance(1))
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

    /// Each load adds a file to the catalog's lists, and reads them all. Where a list has changed, many small become one.
    /// Only those at its end do, so that the rows keep their order.
    /// More than one machine would have written are left to stay, since the driver must not read them.
    pub fn merge_small_lists(&self) -> Result<()> {
        const SMALL: u64 = 256 << 10;
        const MANY: std::ops::Range<usize> = 16..64;
        for (name, OpenTable { files, .. }) in self.open.borrow_mut().iter_mut() {
            let mut large = Vec::from_iter(files.files().cloned());
            let last_large = large.iter().rposition(|file| file.size >= SMALL);
            let small = large.split_off(last_large.map_or(0, |position| position + 1));
            if !is_list(name) || !files.has_other_files() || !MANY.contains(&small.len()) {
                continue;
            }
            let format = format_for(name, arrow_schema(&files.edit.fields))?;
            let mut batches = Vec::new();
            for file in &small {
                self.scan(name, file)?.read_all(None, |batch| {
                    batches.push(batch);
                    Ok(())
                })?;
            }
            let mut output = Output::new(&self.staging, name, &format);
            output.append(format.encode_batches(&batches)?)?;
            files.kept = large;
            files.edit.added = output.finish()?;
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
