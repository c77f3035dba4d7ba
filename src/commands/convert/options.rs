//! What to convert, to what, and where.

use std::io::Write;
use std::path::Path;

use crate::base::monitor::Monitor;
use crate::rules::Dates;

/// The form in which tables are handed on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum ConvertFormat {
    /// A folder with a folder of Parquet for each table
    Parquet,
    /// A folder with a file for each table
    #[default]
    Csv,
    /// An Excel workbook with a sheet for each table
    #[cfg_attr(feature = "cli", value(alias = "excel"))]
    Xlsx,
    /// A script for psql that makes and fills the tables, in one transaction
    #[cfg_attr(feature = "cli", value(alias = "postgresql"))]
    Postgres,
}

/// Where the tables go.
#[non_exhaustive]
pub enum ConvertOutput<'a> {
    /// A file or a folder, as the format needs. It appears whole or not at all.
    Path(&'a Path),
    /// Only for [`ConvertFormat::Postgres`].
    Stream(&'a mut dyn Write),
}

/// Which tables to convert, and how. Later versions add fields, so end a literal with `..ConvertOptions::default()`.
#[derive(Clone, Debug, Default)]
#[expect(clippy::exhaustive_structs, reason = "built by literal")]
pub struct ConvertOptions {
    /// What to write.
    pub format: ConvertFormat,
    /// Exactly these tables or views; by default every table that denest has made.
    pub tables: Vec<String>,
    /// Replace an earlier output of the same kind. A database, or a folder with other files, is never replaced.
    pub replace: bool,
    /// In CSV, put no apostrophe before a text that a spreadsheet would run as a formula.
    pub verbatim: bool,
    /// What columns of ISO dates and timestamps become; by default what the `dates` rule of their table says.
    pub dates: Option<Dates>,
    /// For watching and cancelling from another thread.
    pub monitor: Monitor,
}
