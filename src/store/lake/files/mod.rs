//! Tables as sets of Parquet files, on a disk or in an object store.

mod contents;
#[cfg(feature = "delta")]
mod delta_types;
mod local;
mod output;
mod read;
mod rewrite;
mod span;
mod staging;
mod storage;
mod table;
mod write;

pub use contents::{LOOKUP_COLUMNS, id_hash, lookup_hashes, natural_hash};
pub use local::{LocalFolder, unless_absent};
pub use output::{Output, format_for};
pub use read::{Scan, count_rows, with_types};
pub use rewrite::{FileRewrite, RootIds};
pub use span::{Whereabouts, partition_tag};
pub use staging::{Staging, load_of};
pub use storage::{CATALOG, Listed, Storage, is_list};
pub use table::{DataFile, DeltaTypes, Edit, FileTable, HashedNames, names_present};
pub use write::{FILES_A_TABLE, RowQueue, TableTarget, write_files};
