//! Stage 1: from files, streams and tables to the text of each document.

mod bytes;
mod discover;
mod lines;
pub mod naming;
mod records;
mod scan;
mod split;
mod table;
mod window;

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use bytes::Stop;
pub use discover::{Found, discover};
pub use table::{ColumnKinds, TableReader, write_row};
pub use window::position_after;

use crate::error::{Error, Result};
use crate::monitor::Monitor;
use crate::rules::{Arrays, Path, Rules};

/// Where documents come from.
pub enum Input<'a> {
    /// A file, or a folder that stands for the data files in it.
    Path(PathBuf),
    /// Standard input.
    Stdin,
    /// Bytes as a file would hold them, compressed or not.
    Reader(Box<dyn Read + Send + 'a>),
    /// Documents in memory.
    Values(Box<dyn Iterator<Item = serde_json::Value> + Send + 'a>),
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
    pub fn values(values: impl IntoIterator<Item = serde_json::Value, IntoIter: Send + 'a>) -> Self {
        Self::Values(Box::new(values.into_iter()))
    }
}

/// What an input holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum InputFormat {
    /// JSON or JSON Lines
    Json,
    /// Values set apart by commas, semicolons or bars
    Csv,
    /// Values set apart by tabs
    Tsv,
}

/// How a file is divided into documents. The database remembers this with each source.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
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
        }
    }
}

/// The rows to read from inputs that are SQLite databases.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selection {
    /// Every row of a table or view.
    Table(String),
    /// The result of a read-only statement.
    Query(String),
}

/// How inputs are read.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// How each file is divided into documents.
    pub dialect: Dialect,
    /// A WHATWG label such as `windows-1252`, for text that has no byte-order mark.
    pub encoding: Option<String>,
    /// Set if the inputs are SQLite databases.
    pub selection: Option<Selection>,
    /// Count bad documents and go on, where the next one's start is known.
    pub skip_bad: bool,
}

/// One file, stream or query.
pub struct Source<'a> {
    /// As the user named it, for messages.
    pub label: String,
    pub path: Option<PathBuf>,
    /// The folder argument that brought it.
    pub folder: Option<PathBuf>,
    /// Its bytes on disk, unless it is a stream.
    pub size: Option<u64>,
    pub dialect: Dialect,
    pub body: Body<'a>,
}

pub enum Body<'a> {
    Input(Input<'a>),
    /// Rows that `write_row` has set aside.
    Rows(File),
}

/// The text of a document, not yet parsed.
pub struct Frame<'a> {
    pub text: &'a [u8],
    pub line: u64,
    /// `None` where the text was composed here, so that offsets in it mean nothing to the user.
    pub column: Option<u64>,
    /// Set if the reader already knows that the document is bad.
    pub fault: Option<Error>,
}

pub type Sink<'a> = dyn FnMut(Frame) -> Result<()> + 'a;

/// What reading a source found, besides its documents.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// It holds nothing but white space, or a line that is not the header of the table.
    pub is_blank: bool,
    pub records_matched: bool,
    /// The first line where it matched something other than an array.
    pub single_record: Option<u64>,
    /// The first line with a value in which the `records` rule found no list, and the number of such values.
    pub without_records: Option<(u64, u64)>,
    /// Whether quotes enclose the cells of a tab-separated file, if any cell starts with one.
    pub quoted: Option<bool>,
    /// Paths met while the `records` rule had not matched.
    pub paths_seen: Vec<Path>,
    pub notes: Vec<String>,
}

/// What reading needs besides the source.
pub struct Reading<'a> {
    pub options: &'a ReadOptions,
    pub rules: &'a Rules,
    pub column_kinds: &'a mut ColumnKinds,
    pub monitor: &'a Monitor,
    pub stop: &'a Stop,
}

impl Source<'_> {
    /// Hands each document's text to `sink`, in order.
    pub fn read(self, reading: Reading, sink: &mut Sink) -> Result<Outcome> {
        let Source { label, path, size, dialect, body, .. } = self;
        let about = |error: io::Error| Error::from(error).about(&label);
        let (stop, monitor) = (reading.stop.clone(), reading.monitor.clone());
        let raw: Box<dyn Read + Send> = match body {
            Body::Rows(file) => return TableReader::new(&label, reading).read_spooled(file, sink),
            Body::Input(Input::Values(values)) => return read_values(values, &label, reading, sink),
            Body::Input(Input::Reader(reader)) => reader,
            Body::Input(Input::Stdin) => Box::new(bytes::Pipe::new(|| Ok(io::stdin()), stop, monitor)),
            Body::Input(Input::Path(path)) if size.is_some() => Box::new(File::open(path).map_err(about)?),
            Body::Input(Input::Path(path)) => Box::new(bytes::Pipe::new(|| File::open(path), stop, monitor)),
        };
        let text = bytes::text_of(raw, reading.options.encoding.as_deref(), reading.monitor)
            .map_err(|error| error.about(&label))?;
        let extension = path.as_deref().and_then(naming::data_extension).unwrap_or_default();
        let format = dialect.format.unwrap_or(match extension {
            "tsv" | "tab" => InputFormat::Tsv,
            "csv" => InputFormat::Csv,
            "" if dialect.delimiter.is_some() || dialect.columns.is_some() => InputFormat::Csv,
            _ => InputFormat::Json,
        });
        if format == InputFormat::Json {
            let named_as_lines = matches!(extension, "jsonl" | "ndjson" | "jsonlines");
            split::Splitter::new(text, &label, &reading, sink).run(dialect.arrays, named_as_lines)
        } else {
            TableReader::new(&label, reading).read_delimited(text, format, &dialect, sink)
        }
    }
}

fn read_values(
    values: impl Iterator<Item = serde_json::Value>,
    label: &str,
    reading: Reading,
    sink: &mut Sink,
) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    for (value, line) in values.zip(1..) {
        split::composed(value.to_string().as_bytes(), line, label, &reading, &mut outcome, sink)?;
    }
    Ok(outcome)
}
