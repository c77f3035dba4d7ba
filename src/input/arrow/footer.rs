//! The footer of a Parquet file, mended where the parquet crate would misread it.

use std::sync::Arc;

use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::errors::Result;
use parquet::file::metadata::{
    FileMetaData, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData,
};
use parquet::file::reader::ChunkReader;

use crate::input::bytes::SeekableBytes;

/// Thrift's ids of the row groups, their columns, a column's metadata, and the length of its Bloom filter.
const BLOOM_FILTER_LENGTH: [u64; 4] = [4, 1, 3, 15];
const THRIFT_LIST: u8 = 9;
const THRIFT_STRUCT: u8 = 12;
const MOST_LEVELS: usize = 32;

pub fn load_metadata(
    bytes: &SeekableBytes,
    options: ArrowReaderOptions,
) -> Result<ArrowReaderMetadata> {
    let read = ParquetMetaDataReader::new()
        .with_metadata_options(Some(options.metadata_options().clone()))
        .parse_and_finish(bytes);
    let metadata = read.or_else(|error| as_dremio_wrote(bytes, &options).ok_or(error))?;
    let file = metadata.file_metadata().clone();
    let mut groups = metadata.into_builder().take_row_groups();
    for column in groups.iter_mut().flat_map(RowGroupMetaData::columns_mut) {
        // Some writers mean by 0 that there is no dictionary, and the crate would look for one at the file's start.
        if column.dictionary_page_offset() == Some(0) {
            let builder = column.clone().into_builder();
            *column = builder.set_dictionary_page_offset(None).build()?;
        }
    }
    // Some leave the file's own count of rows at 0, and the crate then reads none.
    let counts = groups.iter().map(|group| group.num_rows().max(0));
    let rows = counts.fold(0, i64::saturating_add);
    let (pairs, schema) = (file.key_value_metadata().cloned(), file.schema_descr_ptr());
    let file = FileMetaData::new(file.version(), rows, None, pairs, schema, None);
    ArrowReaderMetadata::try_new(Arc::new(ParquetMetaData::new(file, groups)), options)
}

/// Dremio keeps a list under the id that Parquet later gave to a number. Other readers pass over it by its type.
fn as_dremio_wrote(bytes: &SeekableBytes, options: &ArrowReaderOptions) -> Option<ParquetMetaData> {
    let end = bytes.size().checked_sub(8)?;
    let length = u32::from_le_bytes(*bytes.get_bytes(end, 4).ok()?.first_chunk()?);
    let footer = bytes.get_bytes(end.checked_sub(length.into())?, length as usize);
    let mut footer = footer.ok()?.to_vec();
    let mut walk = ThriftWalk {
        rest: footer.iter_mut(),
        ids: Vec::new(),
    };
    walk.value(THRIFT_STRUCT, 0)?;
    let options = Some(options.metadata_options());
    ParquetMetaDataReader::decode_metadata_with_options(&footer, options).ok()
}

/// Passes through Thrift's compact protocol, and gives each of Dremio's lists an id that means nothing.
struct ThriftWalk<'a> {
    rest: std::slice::IterMut<'a, u8>,
    /// Of the fields that it is in.
    ids: Vec<u64>,
}

impl ThriftWalk<'_> {
    /// A boolean field has its value in its header, so a boolean here is a list's.
    fn value(&mut self, thrift_type: u8, level: usize) -> Option<()> {
        match thrift_type {
            _ if level > MOST_LEVELS => None,
            1..=3 => self.skip(1),
            4..=6 => self.varint().map(drop),
            7 => self.skip(8),
            8 => self.varint().and_then(|length| self.skip(length)),
            THRIFT_LIST => {
                let header = *self.rest.next()?;
                let length = match header >> 4 {
                    15 => self.varint()?,
                    short => short.into(),
                };
                (0..length).try_for_each(|_| self.value(header & 15, level + 1))
            }
            THRIFT_STRUCT => self.fields(level),
            _ => None,
        }
    }

    fn fields(&mut self, level: usize) -> Option<()> {
        let mut id: u64 = 0;
        loop {
            let header = self.rest.next()?;
            let thrift_type = *header & 15;
            id = match *header >> 4 {
                _ if thrift_type == 0 => return Some(()),
                0 => self.varint()? / 2,
                step => id + u64::from(step),
            };
            self.ids.push(id);
            if self.ids == BLOOM_FILTER_LENGTH && thrift_type == THRIFT_LIST {
                // The longest step from the id before it.
                *header |= 0xF0;
            }
            if thrift_type > 2 {
                self.value(thrift_type, level + 1)?;
            }
            self.ids.pop();
        }
    }

    fn skip(&mut self, length: u64) -> Option<()> {
        (0..length).try_for_each(|_| self.rest.next().map(drop))
    }

    fn varint(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = *self.rest.next()?;
            number |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }
}
