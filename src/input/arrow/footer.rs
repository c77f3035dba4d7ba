//! The footer of a Parquet file, mended where the parquet crate would misread it.

use std::sync::Arc;

use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::errors::Result;
use parquet::file::metadata::{
    FileMetaData, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData,
};

use crate::input::bytes::SeekableBytes;

pub fn load_metadata(
    bytes: &SeekableBytes,
    options: ArrowReaderOptions,
) -> Result<ArrowReaderMetadata> {
    let metadata = ParquetMetaDataReader::new()
        .with_metadata_options(Some(options.metadata_options().clone()))
        .parse_and_finish(bytes)?;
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
