//! Writes the rows of many tables at once: they wait until they make a row group, which any thread compresses.

use arrow_schema::SchemaRef;

use super::staging::Staging;
use super::storage::CATALOG;
use super::table::DataFile;
use crate::base::error::Result;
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
    /// With its name and its path.
    open: Option<(ParquetFile, String, String)>,
    files: Vec<DataFile>,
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
        let storage = &self.staging.storage;
        let (mut file, name, path) = match self.open.take() {
            Some(open) => open,
            None => {
                let (name, path) = self.staging.new_file(self.folder, "parquet");
                let file = ParquetFile::create(storage.draft(&path)?, self.format);
                (
                    file.map_err(|error| error.about(storage.label(&path)))?,
                    name,
                    path,
                )
            }
        };
        file.append(group)
            .map_err(|error| error.about(storage.label(&path)))?;
        let is_full = file.size() >= FILE_BYTES;
        self.open = Some((file, name, path));
        if is_full { self.close_file() } else { Ok(()) }
    }

    fn close_file(&mut self) -> Result<()> {
        let Some((file, name, path)) = self.open.take() else {
            return Ok(());
        };
        let storage = &self.staging.storage;
        let rows = Some(file.rows);
        let size = file
            .finish()
            .map_err(|error| error.about(storage.label(&path)))?;
        self.files.push(DataFile { name, size, rows });
        storage.keep(&path)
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
        let Waiting {
            buffers,
            rows,
            bytes,
        } = std::mem::take(&mut self.tables[table]);
        self.bytes -= bytes;
        if rows == 0 {
            Ok(())
        } else {
            (self.submit)((table, buffers), bytes)
        }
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
