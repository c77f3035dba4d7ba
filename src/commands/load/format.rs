//! The kinds of destination.

use serde::{Deserialize, Serialize};

/// What the tables are in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// One database file
    #[default]
    Sqlite,
    /// A folder with Parquet files for each table, as a snapshot
    Parquet,
    /// A folder, or an address such as s3://bucket/shop, with a Delta table for each
    Delta,
    /// A schema in the database at a postgresql:// URL
    Postgres,
}
