//! A Parquet file as Arrow batches, which are decoded one at a time.

use std::io::BufReader;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::extension::EXTENSION_TYPE_NAME_KEY;
use arrow_schema::{ArrowError, DataType, FieldRef, Fields};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::{ConvertedType, LogicalType, Type as PhysicalType};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetStatisticsPolicy, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

use super::footer::load_metadata;
use super::pandas::RangeIndex;
use super::values::{INT96, INTERVAL, UUID};
use crate::input::bytes::SeekableBytes;

/// About how many bytes a batch has, and the most rows: values that repeat take far less room in a file.
const BATCH_BYTES: i64 = 512 << 10;
const BATCH_ROWS: i64 = 1024;
/// A batch costs some allocations for each column, so it has room for this much of each, if that is more.
const COLUMN_BYTES: i64 = 16 << 10;

pub struct ParquetInput {
    bytes: SeekableBytes,
    metadata: ArrowReaderMetadata,
    /// Those of its batches, with the meaning of each column of fixed bytes as an extension type.
    pub fields: Fields,
    /// It is the last of the fields.
    index: Option<RangeIndex>,
}

impl ParquetInput {
    pub fn open(bytes: SeekableBytes) -> Result<Self> {
        let options = ArrowReaderOptions::new()
            .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
            .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll);
        let mut metadata = load_metadata(&bytes, options.clone())?;
        let schema = metadata.parquet_schema();
        let leaves = schema.columns().iter();
        let meanings = Vec::from_iter(leaves.map(|leaf| meaning(leaf.self_type())));
        let plain = with_plain_bytes(&schema.root_schema_ptr())?;
        if *plain != *schema.root_schema() {
            let options = options
                .with_skip_arrow_metadata(true)
                .with_parquet_schema(Arc::new(SchemaDescriptor::new(plain)));
            metadata = load_metadata(&bytes, options)?;
        }
        let mut meanings = meanings.into_iter();
        let stored = metadata.schema().fields().iter();
        let stored = stored.map(|field| annotated(field, &mut meanings));
        let index = RangeIndex::of(metadata.metadata().file_metadata())
            .filter(|index| metadata.schema().index_of(index.field().name()).is_err());
        Ok(Self {
            fields: Fields::from_iter(stored.chain(index.iter().map(|own| own.field().into()))),
            index,
            bytes,
            metadata,
        })
    }

    pub fn rows(&self) -> u64 {
        self.metadata.metadata().file_metadata().num_rows() as u64
    }

    /// The batches of these `fields`, by their positions in ascending order.
    pub fn batches(
        &self,
        fields: &[usize],
    ) -> Result<impl Iterator<Item = Result<RecordBatch, ArrowError>> + use<>> {
        let groups = self.metadata.metadata().row_groups().iter();
        let columns = self.metadata.parquet_schema().num_columns() as i64;
        let room = BATCH_BYTES.max(columns * COLUMN_BYTES);
        let rows = room / groups.map(row_bytes).max().unwrap_or_default().max(1);
        let stored_count = self.metadata.schema().fields().len();
        let stored = fields.iter().copied().filter(|&at| at < stored_count);
        let wanted = ProjectionMask::roots(self.metadata.parquet_schema(), stored);
        let (bytes, metadata) = (self.bytes.clone(), self.metadata.clone());
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(bytes, metadata)
            .with_batch_size(rows.clamp(1, BATCH_ROWS) as usize)
            .with_projection(wanted)
            .build()?;
        let mut index = self
            .index
            .clone()
            .filter(|_| fields.contains(&stored_count));
        Ok(reader.map(move |batch| match &mut index {
            Some(index) => index.add_to(batch?),
            None => batch,
        }))
    }
}

/// What one of its rows takes once it is decoded, as far as the file says.
fn row_bytes(group: &RowGroupMetaData) -> i64 {
    let sizes = group.columns().iter().map(|column| {
        let texts = column.unencoded_byte_array_data_bytes().unwrap_or_default();
        let values = column.num_values().saturating_mul(8);
        column.uncompressed_size().max(texts).max(values)
    });
    sizes.fold(0, i64::saturating_add) / group.num_rows().max(1)
}

fn meaning(leaf: &Type) -> Option<&'static str> {
    let info = leaf.get_basic_info();
    if leaf.get_physical_type() == PhysicalType::INT96 {
        return Some(INT96);
    }
    if info.converted_type() == ConvertedType::INTERVAL {
        return Some(INTERVAL);
    }
    (info.logical_type_ref() == Some(&LogicalType::Uuid)).then_some(UUID)
}

/// Has INT96 and INTERVAL read as twelve bytes, which are stored alike. The parquet crate would wrap the one around
/// outside the years 1677 to 2262, and drop the months of the other.
fn with_plain_bytes(node: &TypePtr) -> Result<TypePtr> {
    let plain = match &**node {
        Type::GroupType { basic_info, fields } => Type::GroupType {
            basic_info: basic_info.clone(),
            fields: fields.iter().map(with_plain_bytes).collect::<Result<_>>()?,
        },
        leaf if matches!(meaning(leaf), Some(INT96 | INTERVAL)) => {
            Type::primitive_type_builder(leaf.name(), PhysicalType::FIXED_LEN_BYTE_ARRAY)
                .with_length(12)
                .with_repetition(leaf.get_basic_info().repetition())
                .build()?
        }
        _ => return Ok(Arc::clone(node)),
    };
    Ok(Arc::new(plain))
}

/// `meanings` are those of the file's leaves, which come in the same order as those of the fields.
fn annotated(
    field: &FieldRef,
    meanings: &mut impl Iterator<Item = Option<&'static str>>,
) -> FieldRef {
    let mut inner = |field| annotated(field, meanings);
    let mut own = field.as_ref().clone();
    match field.data_type() {
        DataType::Struct(fields) => {
            own.set_data_type(DataType::Struct(fields.iter().map(inner).collect()))
        }
        DataType::List(of) => own.set_data_type(DataType::List(inner(of))),
        DataType::LargeList(of) => own.set_data_type(DataType::LargeList(inner(of))),
        DataType::ListView(of) => own.set_data_type(DataType::ListView(inner(of))),
        DataType::LargeListView(of) => own.set_data_type(DataType::LargeListView(inner(of))),
        DataType::FixedSizeList(of, length) => {
            own.set_data_type(DataType::FixedSizeList(inner(of), *length))
        }
        DataType::Map(of, is_sorted) => own.set_data_type(DataType::Map(inner(of), *is_sorted)),
        _ => {
            if let Some(name) = meanings.next().flatten() {
                let key = EXTENSION_TYPE_NAME_KEY.to_owned();
                own.metadata_mut().insert(key, name.to_owned());
            }
        }
    }
    Arc::new(own)
}

impl Length for SeekableBytes {
    fn len(&self) -> u64 {
        self.size()
    }
}

impl ChunkReader for SeekableBytes {
    type T = BufReader<Self>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(BufReader::new(self.starting_at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<bytes::Bytes> {
        if start.saturating_add(length as u64) > self.size() {
            return Err(ParquetError::EOF("a page lies past the file's end".into()));
        }
        let mut buffer = vec![0; length];
        std::io::Read::read_exact(&mut self.starting_at(start), &mut buffer)?;
        Ok(buffer.into())
    }
}
