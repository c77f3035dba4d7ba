//! Writes the rows of many tables at once: they wait until they make a row group, which any thread compresses.

use arrow_schema::SchemaRef;

use super::staging::Staging;
use super::storage::CATALOG;
use super::table::DataFile;
use crate::base::error::{Error, Result};
use crate::base::parallel::{Submit, map_in_order, map_waiting};
use crate::rows::columnar::{FileFormat, ParquetFile, RowBuffer, RowGroup};

const GROUP_ROWS: usize = 128 << 10;
const GROUP_BYTES: usize = 6 << 20;
/// Past this in all, the table with the most makes a smaller row group.
const MOST_WAITING_BYTES: usize = 40 << 20;
/// A re-load rewrites a whole file to take one row out.
const FILE_BYTES: u64 = 64 << 20;

pub fn format_for(folder: &str, schema: SchemaRef) -> Result<FileFormat> {
    if folder.split('/').next() == Some(CATALOG) {
        FileFormat::for_bookkeeping(schema)
    } else {
        FileFormat::new(schema)
    }
}

/// The new files of one table.
pub struct Output<'s> {
    staging: &'s Staging,
    folder: &'s str,
    format: &'s FileFormat,
    open: Option<GrowingFile>,
    files: Vec<DataFile>,
}

struct GrowingFile {
    file: ParquetFile,
    name: String,
    path: String,
}

impl<'s> Output<'s> {
    pub fn new(staging: &'s Staging, folder: &'s str, format: &'s FileFormat) -> Self {
        Self {
            staging,
            folder,
            format,
            open: None,
            files: Vec::new(),
        }
    }

    /// Even with no rows, this makes a file.
    pub fn append(&mut self, group: RowGroup) -> Result<()> {
        let mut open = match self.open.take() {
            Some(open) => open,
            None => self.create_file()?,
        };
        open.file.append(group).map_err(self.about(&open.path))?;
        let is_full = open.file.size() >= FILE_BYTES;
        self.open = Some(open);
        if is_full { self.close_file() } else { Ok(()) }
    }

    /// Names a file in an error.
    fn about(&self, path: &str) -> impl Fn(Error) -> Error {
        move |error| error.about(self.staging.storage.label(path))
    }

    fn create_file(&self) -> Result<GrowingFile> {
        let (name, path) = self.staging.new_file(self.folder, "parquet");
        let draft = self.staging.storage.draft(&path)?;
        let file = ParquetFile::create(draft, self.format).map_err(self.about(&path))?;
        Ok(GrowingFile { file, name, path })
    }

    fn close_file(&mut self) -> Result<()> {
        let Some(GrowingFile { file, name, path }) = self.open.take() else {
            return Ok(());
        };
        let rows = Some(file.rows);
        let size = file.finish().map_err(self.about(&path))?;
        self.files.push(DataFile { name, size, rows });
        self.staging.storage.keep(&path)
    }

    pub fn finish(mut self) -> Result<Vec<DataFile>> {
        self.close_file()?;
        Ok(self.files)
    }
}

#[derive(Default)]
struct Waiting {
    buffers: Vec<RowBuffer>,
    rows: usize,
    bytes: usize,
}

type WriteTask = (usize, Vec<RowBuffer>);

struct Queue<'a, 'b> {
    tables: Vec<Waiting>,
    bytes: usize,
    submit: &'a mut Submit<'b, WriteTask>,
}

impl Queue<'_, '_> {
    fn add(&mut self, table: usize, buffer: RowBuffer) -> Result<()> {
        if buffer.rows == 0 {
            return Ok(());
        }
        let bytes = buffer.size();
        let waiting = &mut self.tables[table];
        waiting.rows += buffer.rows;
        waiting.bytes += bytes;
        waiting.buffers.push(buffer);
        self.bytes += bytes;
        if waiting.rows >= GROUP_ROWS || waiting.bytes >= GROUP_BYTES {
            return self.flush(table);
        }
        if self.bytes <= MOST_WAITING_BYTES {
            return Ok(());
        }
        let fullest = (0..self.tables.len()).max_by_key(|&table| self.tables[table].bytes);
        self.flush(fullest.unwrap_or(table))
    }

    fn flush(&mut self, table: usize) -> Result<()> {
        let waiting = std::mem::take(&mut self.tables[table]);
        self.bytes -= waiting.bytes;
        if waiting.rows == 0 {
            return Ok(());
        }
        (self.submit)((table, waiting.buffers), waiting.bytes)
    }
}

/// `produce` is given the function that takes rows for the table at a position of `tables`, each of which is a folder
/// and a format. Returns the new files of each.
pub fn write_files(
    staging: &Staging,
    tables: &[(String, FileFormat)],
    threads: usize,
    produce: impl FnOnce(&mut dyn FnMut(usize, RowBuffer) -> Result<()>) -> Result<()>,
) -> Result<Vec<Vec<DataFile>>> {
    let mut outputs: Vec<Output> = tables
        .iter()
        .map(|(folder, format)| Output::new(staging, folder, format))
        .collect();
    map_in_order(
        threads,
        || (),
        |(), (table, buffers): WriteTask| (table, tables[table].1.encode(buffers)),
        |submit| {
            let mut queue = Queue {
                tables: tables.iter().map(|_| Waiting::default()).collect(),
                bytes: 0,
                submit,
            };
            produce(&mut |table, buffer| queue.add(table, buffer))?;
            (0..tables.len()).try_for_each(|table| queue.flush(table))
        },
        |(table, group)| outputs[table].append(group?),
    )?;
    map_waiting(outputs, Output::finish)
}
