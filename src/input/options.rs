//! What the caller says about the inputs.

use std::collections::BTreeMap;
use std::io::Read;
use std::num::NonZeroUsize;
use std::path::PathBuf;

#[cfg(feature = "parquet")]
use arrow_array::RecordBatch;
#[cfg(feature = "parquet")]
use arrow_schema::ArrowError;
use serde::{Deserialize, Serialize};

use crate::rules::{Arrays, FilePattern};

/// Where documents come from.
#[non_exhaustive]
pub enum Input<'a> {
    /// A file, or a folder or a zip or tar archive that stands for the data files in it.
    Path(PathBuf),
    /// Standard input.
    Stdin,
    /// Bytes as a file would hold them, compressed or not.
    Reader(Box<dyn Read + Send + 'a>),
    /// Documents in memory.
    Values(Box<dyn Iterator<Item = serde_json::Value> + Send + 'a>),
    /// Documents in memory that are JSON text already, each on one line. Unlike a file's, an array is one document.
    Lines(Box<dyn Read + Send + 'a>),
    /// Arrow batches of one schema, with a document in each row. All of them are kept until the command ends.
    #[cfg(feature = "parquet")]
    Arrow(Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send + 'a>),
    /// A stream, with what messages are to call it.
    Labelled(String, Box<Input<'a>>),
}

impl<'a> Input<'a> {
    /// A file or a folder.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        Self::Path(path.into())
    }

    /// Bytes as a file would hold them.
    pub fn reader(reader: impl Read + Send + 'a) -> Self {
        Self::Reader(Box::new(reader))
    }

    /// One document a value.
    pub fn values(
        values: impl IntoIterator<Item = serde_json::Value, IntoIter: Send + 'a>,
    ) -> Self {
        Self::Values(Box::new(values.into_iter()))
    }
}

/// What an input holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum InputFormat {
    /// JSON or JSON Lines
    Json,
    /// Values set apart by commas, semicolons or bars
    Csv,
    /// Values set apart by tabs
    Tsv,
}

/// The mark between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Decimal {
    /// 1,200.50
    Point,
    /// 1.200,50
    Comma,
}

/// What a backslash means in a table's cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Escapes {
    /// A backslash is plain text
    None,
    /// As in PostgreSQL's COPY text: `\N` is null, `\n` a line break, and nothing is quoted
    Postgres,
    /// As in Spark's CSV: `\"` is a quote inside a quoted cell
    Spark,
}

/// What becomes of a table's row that holds the sums of the rows above it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Totals {
    /// It is a row like the others
    Keep,
    /// It is left out
    Skip,
}

/// What a source's numbers have shown, for the sake of its table's later files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NumberStyle {
    pub(super) separator: u8,
    /// As its cells show, or `--decimal` says.
    pub(super) mark: Option<Decimal>,
    /// It has shown what a comma in a number is.
    pub(super) has_commas: bool,
    /// By column.
    pub(super) places: BTreeMap<String, Fractions>,
}

impl NumberStyle {
    pub(crate) fn has_mark(&self) -> bool {
        self.mark.is_some()
    }
}

/// How one file writes the fractions of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Fractions {
    /// It has such as `1.1`.
    Shortest,
    /// It has such as `1.10`.
    Padded,
    /// It has numbers that are no versions.
    Measured,
}

/// How a file is divided into documents. The database remembers this with each source.
///
/// Later versions add fields, so end a literal with `..Dialect::default()`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[expect(clippy::exhaustive_structs, reason = "built by literal")]
pub struct Dialect {
    /// Overrules the file's extension.
    pub format: Option<InputFormat>,
    /// What the arrays are in a file that starts with one and goes on.
    pub arrays: Option<Arrays>,
    /// The separator of a table's cells.
    pub delimiter: Option<u8>,
    /// The column names of a table that has no header.
    pub columns: Option<Vec<String>>,
    /// How many lines stand above a table's header.
    pub skip_rows: Option<usize>,
    /// Whether quotes enclose a table's cells, or are plain text.
    pub quoted: Option<bool>,
    /// How many rows a table's header has. A column's name joins its cells in them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header_rows: Option<NonZeroUsize>,
    /// The decimal mark of a table's numbers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decimal: Option<Decimal>,
    /// What a backslash means in a table's cells.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub escapes: Option<Escapes>,
    /// What becomes of a row of sums. A root table's later files take this over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub totals: Option<Totals>,
    /// The field that keeps the text before each line's JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line_prefix: Option<String>,
    /// The pattern of [`Rules::from_path`](crate::Rules::from_path) that has selected the file. A load sets it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_path: Option<FilePattern>,
    /// How the file has written its numbers. A load sets it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub number_style: Option<NumberStyle>,
    /// Its documents were last loaded as patches. A load sets it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_patches: bool,
}

impl Dialect {
    pub(crate) fn or(self, earlier: Dialect) -> Dialect {
        Dialect {
            format: self.format.or(earlier.format),
            arrays: self.arrays.or(earlier.arrays),
            delimiter: self.delimiter.or(earlier.delimiter),
            columns: self.columns.or(earlier.columns),
            skip_rows: self.skip_rows.or(earlier.skip_rows),
            quoted: self.quoted.or(earlier.quoted),
            header_rows: self.header_rows.or(earlier.header_rows),
            decimal: self.decimal.or(earlier.decimal),
            escapes: self.escapes.or(earlier.escapes),
            totals: self.totals.or(earlier.totals),
            line_prefix: self.line_prefix.or(earlier.line_prefix),
            from_path: self.from_path.or(earlier.from_path),
            number_style: self.number_style.or(earlier.number_style),
            has_patches: self.has_patches || earlier.has_patches,
        }
    }
}

/// The rows to read from inputs that are SQLite databases.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selection {
    /// Every row of a table or view.
    Table(String),
    /// The result of a read-only statement.
    Query(String),
}

/// How inputs are read. Later versions add fields, so end a literal with `..ReadOptions::default()`.
#[derive(Clone, Debug, Default)]
#[expect(clippy::exhaustive_structs, reason = "built by literal")]
pub struct ReadOptions {
    /// How each file is divided into documents.
    pub dialect: Dialect,
    /// Python's or WHATWG's name for an encoding, such as `latin-1` or `windows-1252`, for text that has no byte-order mark.
    pub encoding: Option<String>,
    /// Set if the inputs are SQLite databases.
    pub selection: Option<Selection>,
    /// Count bad documents and go on, where the next one's start is known.
    pub skip_bad: bool,
    /// Leave out a last line that has no line end and is no good document, since a log may be half written.
    pub waits_for_last_line: bool,
    /// Let `from_path` select the files but add no fields, so that each file shows its own shape.
    pub omits_path_fields: bool,
}
