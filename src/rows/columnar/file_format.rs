//! Encodes and compresses the row groups of a Parquet file, on any thread.

use std::io;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, SchemaRef};
use bytes::Bytes;
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnPath, SchemaDescriptor};

use super::buffer::{ColumnBuffer, RowBuffer};
use super::id_chunk::IdChunk;
use super::id_runs::IdRuns;
use crate::base::error::Result;

/// At this level zstd only looks for repeats. It makes text about as small as Snappy does, in less time.
const QUICK_LEVEL: i32 = -3;

/// Hashes gain nothing from a dictionary. zstd's default level halves their digits.
const HASHES: [&str; 4] = ["__id__", "__parent_id__", "__root_id__", "__child_id__"];

/// A column with more distinct values than fit in this many bytes is quicker to write without a dictionary.
const DICTIONARY_BYTES: usize = 32 << 10;

/// The columns and settings of one table's files.
pub struct FileFormat {
    schema: SchemaRef,
    pub(super) columns: SchemaDescriptor,
    pub(super) properties: Arc<WriterProperties>,
    writers: ArrowRowGroupWriterFactory,
}

/// Some rows, encoded and compressed.
pub struct RowGroup {
    pub rows: usize,
    pub(super) columns: Vec<EncodedColumn>,
}

pub(super) enum EncodedColumn {
    Any(ArrowColumnChunk),
    Ids(Bytes, ColumnCloseResult),
}

/// The values of one field in a row group.
enum FieldParts {
    Arrays(Vec<ArrayRef>),
    Ids(Vec<Arc<IdRuns>>),
}

impl FileFormat {
    /// The format of a table that any reader is to read.
    pub fn new(schema: SchemaRef) -> Result<Self> {
        Self::with(schema, false)
    }

    /// The format of a list with a row a document, whose numbers mostly count up and whose texts do not repeat.
    pub fn for_bookkeeping(schema: SchemaRef) -> Result<Self> {
        Self::with(schema, true)
    }

    fn with(schema: SchemaRef, is_bookkeeping: bool) -> Result<Self> {
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::try_new(QUICK_LEVEL)?))
            .set_dictionary_page_size_limit(DICTIONARY_BYTES)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        for field in schema.fields() {
            let path = ColumnPath::from(field.name().as_str());
            let is_hash =
                HASHES.contains(&field.name().as_str()) && *field.data_type() == DataType::Utf8;
            if is_hash {
                properties = properties
                    .set_column_compression(path.clone(), Compression::ZSTD(ZstdLevel::default()));
            }
            // zstd is quicker if the lengths do not stand between the digits, but not every reader knows that encoding.
            if is_bookkeeping && is_hash {
                properties =
                    properties.set_column_encoding(path.clone(), Encoding::DELTA_LENGTH_BYTE_ARRAY);
            }
            if is_bookkeeping || is_hash {
                properties = properties.set_column_dictionary_enabled(path.clone(), false);
            }
            if is_bookkeeping {
                properties =
                    properties.set_column_statistics_enabled(path.clone(), EnabledStatistics::None);
            }
            if is_bookkeeping && *field.data_type() == DataType::Int64 {
                properties = properties.set_column_encoding(path, Encoding::DELTA_BINARY_PACKED);
            }
        }
        let properties = Arc::new(properties.build());
        let columns = ArrowSchemaConverter::new().convert(&schema)?;
        let root = columns.root_schema_ptr();
        let model = SerializedFileWriter::new(io::sink(), root, properties.clone())?;
        let writers = ArrowRowGroupWriterFactory::try_new(&model, schema.clone())?;
        Ok(Self {
            schema,
            columns,
            properties,
            writers,
        })
    }

    pub fn encode(&self, buffers: Vec<RowBuffer>) -> Result<RowGroup> {
        let lengths = Vec::from_iter(buffers.iter().map(|buffer| buffer.rows));
        let mut parts = Vec::from_iter(buffers.into_iter().map(|own| own.columns.into_iter()));
        self.encode_columns(lengths.iter().sum(), |_| {
            let columns = Vec::from_iter(parts.iter_mut().filter_map(Iterator::next));
            if columns.iter().any(|own| !own.ids().is_empty()) {
                let ids = columns.iter().flat_map(ColumnBuffer::ids);
                return Ok(FieldParts::Ids(ids.cloned().collect()));
            }
            let parts = columns.into_iter().zip(&lengths);
            let arrays = parts.map(|(part, &rows)| part.into_array(rows));
            arrays.collect::<Result<_>>().map(FieldParts::Arrays)
        })
    }

    pub fn encode_batches(&self, batches: &[RecordBatch]) -> Result<RowGroup> {
        let rows = batches.iter().map(RecordBatch::num_rows).sum();
        self.encode_columns(rows, |column| {
            let arrays = batches.iter().map(|batch| batch.column(column).clone());
            Ok(FieldParts::Arrays(arrays.collect()))
        })
    }

    /// One column at a time, so that only one is ever spread out with its NULLs.
    fn encode_columns(
        &self,
        rows: usize,
        mut values_of: impl FnMut(usize) -> Result<FieldParts>,
    ) -> Result<RowGroup> {
        let mut writers = self.writers.create_column_writers(0)?.into_iter();
        let mut columns = Vec::new();
        // Where the parents are documents, `__root_id__` has the ids of the column before it.
        let mut last_ids: Option<(Vec<Arc<IdRuns>>, IdChunk)> = None;
        for (position, field) in self.schema.fields().iter().enumerate() {
            let arrays = match values_of(position)? {
                FieldParts::Arrays(arrays) => arrays,
                FieldParts::Ids(ids) => {
                    let chunk = match last_ids.take() {
                        Some((last, chunk)) if are_same(&last, &ids) => chunk,
                        _ => IdChunk::encode(&ids, rows)?,
                    };
                    let description = chunk.describe(self.columns.column(columns.len()))?;
                    columns.push(EncodedColumn::Ids(chunk.pages.clone(), description));
                    last_ids = Some((ids, chunk));
                    writers.next();
                    continue;
                }
            };
            // A column that the user added may be a struct, which has several leaves.
            let mut leaf_writers = Vec::new();
            for array in arrays {
                for (number, leaf) in compute_leaves(field, &array)?.iter().enumerate() {
                    if number == leaf_writers.len() {
                        leaf_writers.extend(writers.next());
                    }
                    leaf_writers[number].write(leaf)?;
                }
            }
            for writer in leaf_writers {
                columns.push(EncodedColumn::Any(writer.close()?));
            }
        }
        Ok(RowGroup { rows, columns })
    }
}

fn are_same(left: &[Arc<IdRuns>], right: &[Arc<IdRuns>]) -> bool {
    left.iter()
        .map(Arc::as_ptr)
        .eq(right.iter().map(Arc::as_ptr))
}
