//! Reads Parquet files a row group at a time, fetching only the columns that are wanted.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, FieldRef, Schema, TimeUnit};
use parquet::DecodeResult;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::arrow::push_decoder::ParquetPushDecoderBuilder;
use parquet::basic::Type;
use parquet::file::metadata::{PageIndexPolicy, ParquetMetaData, ParquetMetaDataPushDecoder};

use super::storage::Storage;
use super::table::{DataFile, DeltaTypes};
use crate::base::error::{Error, ErrorKind, Result};

/// A batch has about this many cells, so that one of a wide table is not huge.
const BATCH_CELLS: usize = 1 << 20;

/// An open file.
#[derive(Clone)]
pub struct Scan<'s> {
    storage: &'s dyn Storage,
    path: Arc<str>,
    metadata: ArrowReaderMetadata,
}

pub fn count_rows(storage: &dyn Storage, folder: &str, files: &[DataFile]) -> Result<u64> {
    let mut count = 0;
    for file in files {
        count += match file.rows {
            Some(rows) => rows,
            None => {
                let footer = Scan::open(storage, folder, file)?.metadata;
                footer.metadata().file_metadata().num_rows() as u64
            }
        };
    }
    Ok(count)
}

/// Names the file in a complaint about its content.
fn in_file<T>(storage: &dyn Storage, path: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    work().map_err(|error| match error.kind() {
        ErrorKind::Database => error.about(storage.label(path)),
        _ => error,
    })
}

fn arrow_metadata(file: Arc<ParquetMetaData>) -> Result<ArrowReaderMetadata> {
    // Another writer's Arrow schema may call our text a view or a large string.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let metadata = ArrowReaderMetadata::try_new(Arc::clone(&file), options.clone())?;
    let columns = metadata.parquet_schema().columns().iter();
    let mut leaves = columns.map(|column| column.physical_type());
    if !leaves.clone().any(|leaf| leaf == Type::INT96) {
        return Ok(metadata);
    }
    let fields = metadata.schema().fields().iter();
    let fields: Vec<_> = fields
        .map(|field| int96_as_micros(field, &mut leaves))
        .collect();
    let schema = Schema::new_with_metadata(fields, metadata.schema().metadata().clone());
    let options = options.with_schema(Arc::new(schema));
    Ok(ArrowReaderMetadata::try_new(file, options)?)
}

/// Spark's INT96 timestamps would be read as nanoseconds, which reach only from 1677 to 2262.
fn int96_as_micros(field: &FieldRef, leaves: &mut dyn Iterator<Item = Type>) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(fields) => {
            let fields = fields.iter().map(|field| int96_as_micros(field, leaves));
            DataType::Struct(fields.collect())
        }
        DataType::List(element) => DataType::List(int96_as_micros(element, leaves)),
        DataType::Map(entry, is_sorted) => {
            DataType::Map(int96_as_micros(entry, leaves), *is_sorted)
        }
        other => match leaves.next() {
            Some(Type::INT96) => DataType::Timestamp(TimeUnit::Microsecond, None),
            _ => other.clone(),
        },
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

/// Converts those of the batch's columns that have a type in `types`.
#[cfg(feature = "delta")]
pub fn with_types(batch: RecordBatch, types: &DeltaTypes) -> Result<RecordBatch> {
    if types.is_empty() || batch.num_columns() == 0 {
        return Ok(batch);
    }
    let mut columns = Vec::new();
    for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        let name = field.name();
        let array = match types.get(name) {
            Some(to) => super::delta_types::to_delta_type(array, to).map_err(|error| {
                Error::database(format!(
                    "your column {name} does not have the type that the table gives it: {error}"
                ))
            })?,
            None => array.clone(),
        };
        columns.push((name, array, true));
    }
    Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
}

#[cfg(not(feature = "delta"))]
pub fn with_types(batch: RecordBatch, _: &DeltaTypes) -> Result<RecordBatch> {
    Ok(batch)
}

impl<'s> Scan<'s> {
    pub fn open(storage: &'s dyn Storage, folder: &str, file: &DataFile) -> Result<Self> {
        let path = file.path_in(folder);
        let metadata = in_file(storage, &path, || {
            let mut decoder = ParquetMetaDataPushDecoder::try_new(file.size)?
                .with_page_index_policy(PageIndexPolicy::Skip);
            loop {
                match decoder.try_decode()? {
                    DecodeResult::NeedsData(ranges) => {
                        decoder.push_ranges(ranges.clone(), storage.read_ranges(&path, &ranges)?)?
                    }
                    DecodeResult::Data(metadata) => return arrow_metadata(Arc::new(metadata)),
                    DecodeResult::Finished => {
                        return Err(Error::database("the file has no footer"));
                    }
                }
            }
        })?;
        Ok(Self {
            storage,
            path: path.into(),
            metadata,
        })
    }

    pub fn schema(&self) -> &Schema {
        self.metadata.schema()
    }

    #[cfg(feature = "delta")]
    pub fn footer(&self) -> &ParquetMetaData {
        self.metadata.metadata()
    }

    pub fn groups(&self) -> std::ops::Range<usize> {
        0..self.metadata.metadata().num_row_groups()
    }

    pub fn rows_in(&self, group: usize) -> usize {
        self.metadata.metadata().row_group(group).num_rows() as usize
    }

    /// The size of a row group before compression.
    pub fn bytes_in(&self, group: usize) -> usize {
        self.metadata.metadata().row_group(group).total_byte_size() as usize
    }

    /// Visits the rows of a row group, with only the named columns if there are names.
    pub fn read(
        &self,
        group: usize,
        names: Option<&[&str]>,
        mut visit: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let fields = self.schema().fields().iter().enumerate();
        let wanted = fields
            .filter(|(_, field)| names.is_none_or(|names| names.contains(&field.name().as_str())));
        let columns: Vec<usize> = wanted.map(|(position, _)| position).collect();
        let batch_size = (BATCH_CELLS / columns.len().max(1)).clamp(256, 16_384);
        let projection = ProjectionMask::roots(self.metadata.parquet_schema(), columns);
        let builder = ParquetPushDecoderBuilder::new_with_metadata(self.metadata.clone())
            .with_row_groups(vec![group])
            .with_batch_size(batch_size)
            .with_projection(projection);
        in_file(self.storage, &self.path, || {
            let mut decoder = builder.build()?;
            loop {
                match decoder.try_decode()? {
                    DecodeResult::NeedsData(ranges) => decoder.push_ranges(
                        ranges.clone(),
                        self.storage.read_ranges(&self.path, &ranges)?,
                    )?,
                    DecodeResult::Data(batch) => visit(batch)?,
                    DecodeResult::Finished => return Ok(()),
                }
            }
        })
    }

    pub fn read_all(
        &self,
        names: Option<&[&str]>,
        mut visit: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        self.groups()
            .try_for_each(|group| self.read(group, names, &mut visit))
    }
}
