//! What is worth saying about a source that was read.

use std::fmt;

use crate::base::words::{counted, some_of};

/// Something that reading assumed or left out. `source` is the input as the user named it.
#[derive(Clone, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum InputNote {
    /// The lines above a table's header were taken for a title.
    #[non_exhaustive]
    TitleSkipped {
        /// The input.
        source: String,
        /// The line of the header.
        header_line: u64,
    },
    /// A column's name is a number, so the header may be a row of data.
    #[non_exhaustive]
    NumberInHeader {
        /// The input.
        source: String,
    },
    /// A new column is text, although nearly all of its cells are numbers.
    #[non_exhaustive]
    ColumnKeptText {
        /// The input.
        source: String,
        /// The line of the first cell that is no number.
        line: u64,
        /// The column's name.
        column: String,
        /// The start of that cell.
        cell: String,
    },
    /// Files in a folder or an archive that no `--from-path` pattern selects.
    #[non_exhaustive]
    FilesNotSelected {
        /// Those files.
        files: Vec<String>,
    },
    /// A `--from-path` pattern selects no file, while another does.
    #[non_exhaustive]
    PatternUnmatched {
        /// The flag with its pattern.
        flag: String,
    },
    /// Documents have a field of the path's, with another value.
    #[non_exhaustive]
    OwnFieldKept {
        /// The input.
        source: String,
        /// The field's name.
        field: String,
        /// How many documents have it so.
        count: u64,
    },
    /// Logs in a folder were passed over, since text stands before their JSON.
    #[non_exhaustive]
    LogsNeedPrefix {
        /// Those logs.
        files: Vec<String>,
    },
    /// Parquet files in a folder were passed over, since it holds other data.
    #[non_exhaustive]
    ParquetBesideData {
        /// Those files.
        files: Vec<String>,
        /// That data includes the log of a Delta or Iceberg table.
        has_table_log: bool,
    },
    /// Rows of a table hold the sums of the rows above them, and were left out.
    #[non_exhaustive]
    TotalsSkipped {
        /// The input.
        source: String,
        /// The line of the first.
        line: u64,
        /// How many there are.
        rows: u64,
    },
    /// The last line looks half written, and was left for a later load.
    #[non_exhaustive]
    LastLineWaits {
        /// The input.
        source: String,
        /// That line.
        line: u64,
    },
}

impl InputNote {
    /// A name for the kind of note, which stays the same when its wording changes.
    pub fn code(&self) -> &'static str {
        self.into()
    }
}

impl fmt::Display for InputNote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TitleSkipped {
                source,
                header_line,
            } => {
                write!(
                    f,
                    "{source}: the header is line {header_line}; the lines above it were taken for a title"
                )
            }
            Self::NumberInHeader { source } => {
                write!(
                    f,
                    "{source}: the header holds a number; if the file has none, --columns names the columns"
                )
            }
            Self::ColumnKeptText {
                source,
                line,
                column,
                cell,
            } => {
                write!(
                    f,
                    "{source}:{line}: column {column} is nearly all numbers, but `{cell}` keeps it text"
                )
            }
            Self::FilesNotSelected { files } => {
                let count = counted(files.len() as u64, "file", "files");
                write!(
                    f,
                    "passed over {count} that --from-path does not select: {}",
                    some_of(files)
                )
            }
            Self::PatternUnmatched { flag } => write!(f, "{flag} matched no file"),
            Self::OwnFieldKept {
                source,
                field,
                count,
            } => {
                let documents = counted(*count, "document has", "documents have");
                write!(
                    f,
                    "{source}: {documents} another {field} than the path has, which stays"
                )
            }
            Self::LogsNeedPrefix { files } => write!(
                f,
                "passed over {} with text before each line's JSON, which --line-prefix reads: {}",
                counted(files.len() as u64, "log", "logs"),
                some_of(files)
            ),
            Self::ParquetBesideData {
                files,
                has_table_log: true,
            } => write!(
                f,
                "read the log of a Delta or Iceberg table as JSON, and passed over {}, since such a table's files \
                keep deleted rows; for its rows, have its own reader write them to a new Parquet file",
                counted(files.len() as u64, "Parquet file", "Parquet files"),
            ),
            Self::ParquetBesideData { files, .. } => write!(
                f,
                "passed over {} beside other data; name any that you want: {}",
                counted(files.len() as u64, "Parquet file", "Parquet files"),
                some_of(files)
            ),
            Self::TotalsSkipped { source, line, rows } => match rows {
                1 => write!(f, "{source}:{line}: left out the row of totals"),
                _ => write!(
                    f,
                    "{source}:{line}: left out {rows} rows of totals, starting with this one"
                ),
            },
            Self::LastLineWaits { source, line } => {
                write!(
                    f,
                    "{source}:{line}: the last line is not complete, so it waits for the next load"
                )
            }
        }
    }
}
