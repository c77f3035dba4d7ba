//! The rules whose value is one of a few words.

use serde::{Deserialize, Serialize};

/// What becomes of a new column of ISO dates or timestamps, where the destination has types for them.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display,
)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Dates {
    /// It is a date or a timestamp
    #[default]
    Detect,
    /// It stays text
    Text,
}

/// How child tables are named.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display,
)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Names {
    /// One table per name: `address`
    #[default]
    Name,
    /// One table per path: `orders__customer__address`
    Path,
    /// As `name`, but without the names of flattened objects in front: `lines`, not `order_lines`
    Short,
    /// One table per path, unless it nests in itself, with the shortest clear name: `commits`, `cards_labels`
    Place,
}

/// What the rows of a SQLite table have in `__id__`.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display,
)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Ids {
    /// A hash of the row's content and place, the same in every database
    #[default]
    #[serde(alias = "md5")]
    #[cfg_attr(feature = "cli", value(alias = "md5"))]
    Hash,
    /// A number, in document order: a smaller file, and quicker loads and joins
    Integer,
}

/// The field in which `--envelope singer` gives each document the name of its stream.
pub const SINGER_STREAM: &str = "_stream";

/// What each document is wrapped in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Envelope {
    /// A change event, with the row in `after` or `before`
    Debezium,
    /// A bulk file, with an action on the line before each document
    Elasticsearch,
    /// The messages of a Singer tap, each with a record and its stream
    Singer,
}

/// What happens when a later load brings a new field or type.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display,
)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum SchemaMode {
    /// Add it, and report it
    #[default]
    Evolve,
    /// Stop the load, and show it
    Freeze,
    /// Drop it before hashing, and count it
    Ignore,
}

/// What the arrays are in a file that starts with one and goes on.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display,
)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Arrays {
    /// The elements of each array are the documents
    #[default]
    Pages,
    /// Each array is one document
    Documents,
}

/// What equal documents in two sources are.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display,
)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Duplicates {
    /// They are separate things: store each
    #[default]
    Keep,
    /// They are one thing: store it once
    Merge,
}

/// Which of two files is the newer, where their names leave that open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum FileOrder {
    /// The one whose name comes later
    Name,
    /// The one whose name comes earlier
    ReverseName,
    /// The one that was modified later, whatever the names say
    Modified,
    /// 01-02-03 in a name is 1 February
    DayFirst,
    /// 01-02-03 in a name is 2 January
    MonthFirst,
    /// 01-02-03 in a name is in 2001
    YearFirst,
}

impl FileOrder {
    /// A table has at most one order that says how to read dates, and one that does not.
    pub(crate) fn is_of_dates(self) -> bool {
        matches!(self, Self::DayFirst | Self::MonthFirst | Self::YearFirst)
    }
}
