//! Writes the rows of many tables at once: they wait until they make a row group, which any thread compresses.

use std::collections::BTreeMap;

use arrow_schema::SchemaRef;
use indexmap::IndexMap;

use super::output::{DescribedGroup, MOST_FILE_BYTES, Output, format_for};
use super::span::{SerialSpan, partition_tag};
use super::staging::Staging;
use super::storage::is_list;
use super::table::{DataFile, Edit};
use crate::base::error::Result;
use crate::base::parallel::{Submit, map_in_order, map_waiting};
use crate::rows::columnar::{Field, FileFormat, RowBuffer, arrow_schema};

const GROUP_ROWS: usize = 128 << 10;
const GROUP_BYTES: usize = 6 << 20;
/// Past this in all, the tables and partitions with the most make smaller row groups.
const MOST_WAITING_BYTES: usize = 40 << 20;
/// Partitions share the room, and their row groups must not become tiny.
const MOST_WAITING_IN_PARTITIONS: usize = 256 << 20;

/// A re-load rewrites a whole file to take one row out, so a table that takes re-loads has about this many.
pub const FILES_A_TABLE: u64 = 20;
/// But none is cut short before its rows have taken this much memory.
const LEAST_FILE_BYTES: u64 = 2 << 20;

/// A table that is written to.
pub struct TableTarget {
    folder: String,
    schema: SchemaRef,
    format: FileFormat,
    partition: Option<Field>,
}

impl TableTarget {
    pub fn new(folder: &str, edit: &Edit) -> Result<Self> {
        let schema = arrow_schema(&edit.fields);
        Ok(Self {
            folder: folder.to_owned(),
            format: format_for(folder, schema.clone())?,
            schema,
            partition: edit.partition.clone(),
        })
    }

    fn encode(&self, waiting: Waiting) -> Result<DescribedGroup> {
        let span = waiting.span;
        if !is_list(&self.folder) {
            let rows = self.format.encode(waiting.buffers)?;
            let summary = None;
            return Ok(DescribedGroup {
                rows,
                summary,
                span,
            });
        }
        let buffers = waiting.buffers.into_iter();
        let batches = buffers.map(|rows| rows.into_batch(self.schema.clone()));
        let batches: Vec<_> = batches.collect::<Result<_>>()?;
        let group = DescribedGroup::of_batches(&self.folder, &self.format, &batches)?;
        Ok(DescribedGroup { span, ..group })
    }
}

/// A table's position, and the value of one of its partitions.
type StreamKey = (usize, Option<String>);

#[derive(Default)]
struct Waiting {
    buffers: Vec<RowBuffer>,
    rows: usize,
    bytes: usize,
    span: Option<SerialSpan>,
}

#[derive(Default)]
struct RowStream {
    waiting: Waiting,
    /// The memory that the rows of its open file have taken.
    file_bytes: u64,
}

struct WriteTask {
    stream: StreamKey,
    waiting: Waiting,
    ends_file: bool,
}

pub struct RowQueue<'a, 'b> {
    tables: &'a [TableTarget],
    streams: IndexMap<StreamKey, RowStream>,
    /// The memory of all rows so far, by table.
    table_bytes: Vec<u64>,
    waiting_bytes: usize,
    most_waiting_bytes: usize,
    /// How many documents the tables will have, if their files are sized by that.
    all_documents: Option<u64>,
    documents: u64,
    first_serial: i64,
    serial: i64,
    submit: &'a mut Submit<'b, WriteTask>,
}

impl RowQueue<'_, '_> {
    /// Says that the next rows are those of so many documents, and returns the serial that these get.
    pub fn begin_documents(&mut self, count: usize) -> i64 {
        self.serial = self.first_serial.wrapping_add(self.documents as i64);
        self.documents += count as u64;
        self.serial
    }

    /// `table` is a position among the targets.
    pub fn add(&mut self, table: usize, partition: Option<String>, rows: RowBuffer) -> Result<()> {
        if rows.rows == 0 {
            return Ok(());
        }
        let bytes = rows.size();
        self.table_bytes[table] += bytes as u64;
        self.waiting_bytes += bytes;
        let file_limit = self.file_limit(table);
        let is_partitioned = self.tables[table].partition.is_some();
        let span = SerialSpan {
            first: self.serial,
            last: self.serial,
            partition: is_partitioned.then(|| partition_tag(partition.as_deref())),
        };
        let entry = self.streams.entry((table, partition));
        let position = entry.index();
        let stream = entry.or_default();
        stream.file_bytes += bytes as u64;
        let waiting = &mut stream.waiting;
        waiting.rows += rows.rows;
        waiting.bytes += bytes;
        rows.add_to(&mut waiting.buffers);
        if self.all_documents.is_some() {
            waiting.span = Some(waiting.span.unwrap_or(span).union(span));
        }
        let ends_file = stream.file_bytes >= file_limit;
        if ends_file || waiting.rows >= GROUP_ROWS || waiting.bytes >= GROUP_BYTES {
            return self.flush(position, ends_file);
        }
        if self.waiting_bytes <= self.most_waiting_bytes {
            return Ok(());
        }
        let fullest = (0..self.streams.len()).max_by_key(|&at| self.streams[at].waiting.bytes);
        self.flush(fullest.unwrap_or(position), false)
    }

    /// A file's share of what the table will have, if the other documents are like those so far.
    fn file_limit(&self, table: usize) -> u64 {
        let Some(all) = self.all_documents else {
            return u64::MAX;
        };
        let expected = self.table_bytes[table] as f64 * all as f64 / self.documents.max(1) as f64;
        (expected as u64 / FILES_A_TABLE).max(LEAST_FILE_BYTES)
    }

    fn flush(&mut self, position: usize, ends_file: bool) -> Result<()> {
        let Some((key, stream)) = self.streams.get_index_mut(position) else {
            return Ok(());
        };
        let waiting = std::mem::take(&mut stream.waiting);
        let bytes = waiting.bytes;
        self.waiting_bytes -= bytes;
        if ends_file {
            stream.file_bytes = 0;
        }
        if waiting.rows == 0 {
            return Ok(());
        }
        let task = WriteTask {
            stream: key.clone(),
            waiting,
            ends_file,
        };
        (self.submit)(task, bytes)
    }
}

/// The files that are whole. They are made to last many at a time, since that mostly waits.
struct ClosedFiles<'a> {
    staging: &'a Staging,
    tables: &'a [TableTarget],
    by_table: Vec<Vec<DataFile>>,
    unkept: Vec<String>,
    unkept_bytes: u64,
}

impl ClosedFiles<'_> {
    fn take_from(&mut self, table: usize, output: &mut Output) -> Result<()> {
        for file in output.take_closed() {
            self.unkept.push(file.path_in(&self.tables[table].folder));
            self.unkept_bytes += file.size;
            self.by_table[table].push(file);
        }
        if self.unkept_bytes < MOST_FILE_BYTES {
            return Ok(());
        }
        self.keep()
    }

    fn keep(&mut self) -> Result<()> {
        let storage = &self.staging.storage;
        self.unkept_bytes = 0;
        map_waiting(std::mem::take(&mut self.unkept), |path| storage.keep(&path)).map(drop)
    }
}

/// Returns the new files of each table. They get spans, and a size to suit their table, if `all_documents` says how many
/// documents that will have.
pub fn write_files(
    staging: &Staging,
    tables: &[TableTarget],
    all_documents: Option<u64>,
    threads: usize,
    produce: impl FnOnce(&mut RowQueue) -> Result<()>,
) -> Result<Vec<Vec<DataFile>>> {
    let mut outputs: BTreeMap<StreamKey, Output> = BTreeMap::new();
    let mut closed = ClosedFiles {
        staging,
        tables,
        by_table: vec![Vec::new(); tables.len()],
        unkept: Vec::new(),
        unkept_bytes: 0,
    };
    let mut most_waiting_bytes = MOST_WAITING_BYTES;
    if tables.iter().any(|table| table.partition.is_some()) {
        most_waiting_bytes = MOST_WAITING_IN_PARTITIONS;
    }
    map_in_order(
        threads,
        || (),
        |(), task: WriteTask| {
            let group = tables[task.stream.0].encode(task.waiting);
            (task.stream, group, task.ends_file)
        },
        |submit| {
            let mut queue = RowQueue {
                tables,
                streams: IndexMap::new(),
                table_bytes: vec![0; tables.len()],
                waiting_bytes: 0,
                most_waiting_bytes,
                all_documents,
                documents: 0,
                first_serial: staging.first_serial,
                serial: staging.first_serial,
                submit,
            };
            produce(&mut queue)?;
            queue.streams.sort_keys();
            (0..queue.streams.len()).try_for_each(|position| queue.flush(position, true))
        },
        |(stream, group, ends_file)| {
            let table = stream.0;
            let target = &tables[table];
            let output = outputs.entry(stream).or_insert_with_key(|(_, value)| {
                Output::new(staging, &target.folder, &target.format)
                    .in_partition(target.partition.as_ref(), value.clone())
            });
            output.append(group?)?;
            if ends_file {
                output.close_file()?;
            }
            closed.take_from(table, output)
        },
    )?;
    for ((table, _), mut output) in outputs {
        output.close_file()?;
        closed.take_from(table, &mut output)?;
    }
    closed.keep()?;
    Ok(closed.by_table)
}
