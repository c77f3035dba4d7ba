//! Rows as typed columns: for Arrow, and for Parquet files.
//!
//! A row has only SQLite's kinds of value: a time is the text that sorts, and a decimal a double or its digits. This
//! module turns those into typed fields and back. A detected time stays a string until here, so it is parsed once in
//! each pass and never printed.

mod buffer;
mod cell;
mod column_cells;
mod encode;
mod field_positions;
mod file_format;
mod id_chunk;
mod id_runs;
mod layout;
mod parquet_file;
mod partition;
mod pinned_fields;
mod plain_field;
mod zstd_repeats;

pub use buffer::{ColumnBuffer, RowBuffer};
pub use cell::{Cells, Field, TypedValue, arrow_schema};
pub use column_cells::{ColumnCells, conform, to_rich};
pub use encode::{EncodedRows, Encoder};
pub use field_positions::FieldPositions;
pub use file_format::{FileFormat, RowGroup};
pub use layout::{FieldLayout, Recast};
pub use parquet_file::ParquetFile;
pub use partition::{
    Partitioner, partition_column, partition_folder, partition_type, refuse_many_partitions,
    require_partition_field,
};
