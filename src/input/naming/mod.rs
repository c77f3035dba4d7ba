//! What a file's name says: whether it holds data, the root table it fills, and how old it is.

mod counters;
mod order;
mod parts;
mod paths;
mod times;

pub use order::{FileAge, batches};
pub use parts::{shape_of, without_front_date};
pub(super) use paths::LINE_FORMATS;
pub(super) use paths::is_writers_own;
pub use paths::{
    data_extension, is_archive, is_parquet, names_in, path_values, series_of_folder, spells_table,
    table_of_file, table_of_folder, table_of_path, table_of_source, without_compression,
    without_rotation,
};
pub use times::NameTime;
