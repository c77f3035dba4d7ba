//! The kinds of destination.

use serde::{Deserialize, Serialize};

use crate::store::lake::LakeFormat;

/// What the tables are in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// One database file
    #[default]
    Sqlite,
    /// A folder with Parquet files for each table, as a snapshot
    Parquet,
    /// A folder, or an address such as s3://bucket/shop, with a Delta table for each
    Delta,
}

impl Format {
    pub(crate) fn of_lake(self) -> Option<LakeFormat> {
        match self {
            Self::Sqlite => None,
            Self::Parquet => Some(LakeFormat::Parquet),
            Self::Delta => Some(LakeFormat::Delta),
        }
    }
}

impl From<LakeFormat> for Format {
    fn from(format: LakeFormat) -> Self {
        match format {
            LakeFormat::Parquet => Self::Parquet,
            LakeFormat::Delta => Self::Delta,
        }
    }
}
