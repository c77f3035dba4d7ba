//! Writes Parquet files whose row groups were encoded on any thread.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, SchemaRef};
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnPath, TypePtr};

use super::buffer::RowBuffer;
use crate::base::error::{Error, Result};

/// Hashes gain nothing from a dictionary or from Snappy. zstd halves their digits.
const HASHES: [&str; 4] = ["__id__", "__parent_id__", "__root_id__", "__child_id__"];

/// A column with more distinct values than fit in this many bytes is quicker to write without a dictionary.
const DICTIONARY_BYTES: usize = 32 << 10;

/// The columns and settings of one table's files.
pub struct FileFormat {
    schema: SchemaRef,
    root: TypePtr,
    properties: Arc<WriterProperties>,
    writers: ArrowRowGroupWriterFactory,
}

/// Some rows, encoded and compressed.
pub struct RowGroup {
    pub rows: usize,
    columns: Vec<ArrowColumnChunk>,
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
            .set_compression(Compression::SNAPPY)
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
        let root = ArrowSchemaConverter::new()
            .convert(&schema)?
            .root_schema_ptr();
        let model = SerializedFileWriter::new(io::sink(), root.clone(), properties.clone())?;
        let writers = ArrowRowGroupWriterFactory::try_new(&model, schema.clone())?;
        Ok(Self {
            schema,
            root,
            properties,
            writers,
        })
    }

    pub fn encode(&self, buffers: Vec<RowBuffer>) -> Result<RowGroup> {
        let mut parts: Vec<_> = buffers
            .into_iter()
            .map(|buffer| (buffer.rows, buffer.columns.into_iter()))
            .collect();
        let rows = parts.iter().map(|(rows, _)| rows).sum();
        self.encode_columns(rows, |_| {
            let columns = parts
                .iter_mut()
                .filter_map(|(rows, columns)| Some(columns.next()?.into_array(*rows)));
            columns.collect()
        })
    }

    pub fn encode_batches(&self, batches: &[RecordBatch]) -> Result<RowGroup> {
        let rows = batches.iter().map(RecordBatch::num_rows).sum();
        self.encode_columns(rows, |column| {
            Ok(batches
                .iter()
                .map(|batch| batch.column(column).clone())
                .collect())
        })
    }

    /// One column at a time, so that only one is ever spread out with its NULLs.
    fn encode_columns(
        &self,
        rows: usize,
        mut arrays_of: impl FnMut(usize) -> Result<Vec<ArrayRef>>,
    ) -> Result<RowGroup> {
        let mut writers = self.writers.create_column_writers(0)?.into_iter();
        let mut columns = Vec::new();
        for (position, field) in self.schema.fields().iter().enumerate() {
            // A column that the user added may be a struct, which has several leaves.
            let mut leaf_writers = Vec::new();
            for array in arrays_of(position)? {
                for (number, leaf) in compute_leaves(field, &array)?.iter().enumerate() {
                    if number == leaf_writers.len() {
                        leaf_writers.extend(writers.next());
                    }
                    leaf_writers[number].write(leaf)?;
                }
            }
            for writer in leaf_writers {
                columns.push(writer.close()?);
            }
        }
        Ok(RowGroup { rows, columns })
    }
}

/// A file that is open only while a row group is added, since a load may write more tables than it may open files.
struct Appender {
    path: PathBuf,
    file: Option<File>,
}

impl Write for Appender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.file {
            Some(file) => file.write(bytes),
            None => self
                .file
                .insert(File::options().append(true).open(&self.path)?)
                .write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file = None;
        Ok(())
    }
}

pub struct ParquetFile {
    writer: SerializedFileWriter<Appender>,
    pub rows: u64,
}

impl ParquetFile {
    pub fn create(path: PathBuf, format: &FileFormat) -> Result<Self> {
        let file = Some(File::create_new(&path)?);
        let writer = SerializedFileWriter::new(
            Appender { path, file },
            format.root.clone(),
            format.properties.clone(),
        )?;
        Ok(Self { writer, rows: 0 })
    }

    pub fn append(&mut self, group: RowGroup) -> Result<()> {
        if group.rows == 0 {
            return Ok(());
        }
        let mut writer = self.writer.next_row_group()?;
        for column in group.columns {
            column.append_to_row_group(&mut writer)?;
        }
        writer.close()?;
        self.rows += group.rows as u64;
        Ok(self.writer.flush()?)
    }

    /// Adds bytes that readers pass over, and returns where they are.
    pub fn append_bytes(&mut self, bytes: &[u8]) -> Result<std::ops::Range<u64>> {
        let start = self.size();
        self.writer.write_all(bytes)?;
        Ok(start..self.size())
    }

    pub fn size(&self) -> u64 {
        self.writer.bytes_written() as u64
    }

    /// Returns the file's size.
    pub fn finish(mut self) -> Result<u64> {
        self.writer.finish()?;
        let columns = self.writer.schema_descr().num_columns();
        declare_type_order(&self.writer.inner().path, columns)?;
        Ok(self.size())
    }
}

/// Makes the footer say that each column's statistics are in the order of its type. For floats the `parquet` crate
/// always names the IEEE 754 total order, which some readers fail on. The bounds suit both orders.
fn declare_type_order(path: &Path, columns: usize) -> Result<()> {
    // In Thrift's compact form, a union with an empty struct in field 1 or 2. The list of them is the footer's last field.
    const TYPE_ORDER: [u8; 3] = [0x1c, 0, 0];
    const TOTAL_ORDER: [u8; 3] = [0x2c, 0, 0];
    // The footer's stop byte, its length, and `PAR1`.
    const ENDING: usize = 1 + 4 + 4;

    let mut file = File::options().read(true).write(true).open(path)?;
    let mut orders = vec![0; columns * TYPE_ORDER.len()];
    let start = SeekFrom::End(-((orders.len() + ENDING) as i64));
    file.seek(start)?;
    file.read_exact(&mut orders)?;
    let is_known = |order: &[u8]| order == TYPE_ORDER || order == TOTAL_ORDER;
    if !orders.chunks(TYPE_ORDER.len()).all(is_known) {
        return Err(Error::internal(
            "a Parquet footer does not end with its column orders",
        ));
    }
    file.seek(start)?;
    Ok(file.write_all(&TYPE_ORDER.repeat(columns))?)
}

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        match error {
            ParquetError::External(cause) => match cause.downcast::<io::Error>() {
                Ok(failure) => Self::from(*failure),
                Err(other) => Self::database(other.to_string()),
            },
            error => Self::database(error.to_string()).caused_by(error),
        }
    }
}
