//! Tables as sets of Parquet files, on a disk or in an object store.

#[cfg(feature = "delta")]
mod delta_types;
mod local;
mod read;
mod rewrite;
mod staging;
mod storage;
mod table;
mod write;

pub use local::{LocalFolder, unless_absent};
pub use read::{Scan, count_rows, with_types};
pub use rewrite::{FileRewrite, RootIds};
pub use staging::{Staging, load_of};
pub use storage::{CATALOG, Listed, Storage};
pub use table::{DataFile, DeltaTypes, Edit, FileTable, HashedNames};
pub use write::{Output, format_for, write_files};
