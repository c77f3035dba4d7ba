//! The Parquet and Delta Lake destinations: a folder with a folder for each table, and `_denest` for the catalog.

mod catalog_files;
mod change;
#[cfg(feature = "delta")]
mod delta;
mod delta_commit;
#[cfg(feature = "delta")]
mod detached;
mod draft_folder;
mod files;
mod found_tables;
mod growing;
mod healing;
mod location;
mod log;
mod lookups;
mod open;
mod outvoted;
mod past;
mod past_root;
mod purge;
mod reading;
mod renamed_tables;
mod restored;
mod retention;
mod root_tables;
mod shredding;
mod state;
mod store;
mod table_set;
mod transaction;
mod user_values;
mod whole_tables;

#[cfg(feature = "delta")]
pub use catalog_files::RootHoldings;
pub use change::change;
#[cfg(feature = "delta")]
pub use detached::{Delegation, Detached, Edits, FileTask, PartWriter, Written};
pub use location::Location;
pub use open::{Opening, begin_reading};
#[cfg(feature = "delta")]
pub use root_tables::LakeTables;
pub use state::LakeFormat;
pub use transaction::Lake;
