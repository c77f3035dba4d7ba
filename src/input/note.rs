//! What is worth saying about a source that was read.

use std::fmt;

/// Something that reading assumed or left out. `source` is the input as the user named it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputNote {
    /// The lines above a table's header were taken for a title.
    TitleSkipped {
        /// The input.
        source: String,
        /// The line of the header.
        header_line: u64,
    },
    /// A column's name is a number, so the header may be a row of data.
    NumberInHeader {
        /// The input.
        source: String,
    },
    /// A new column is text, although nearly all of its cells are numbers.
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
    /// The last line looks half written, and was left for a later load.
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
        match self {
            Self::TitleSkipped { .. } => "title-skipped",
            Self::NumberInHeader { .. } => "number-in-header",
            Self::ColumnKeptText { .. } => "column-kept-text",
            Self::LastLineWaits { .. } => "last-line-waits",
        }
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
            Self::LastLineWaits { source, line } => {
                write!(
                    f,
                    "{source}:{line}: the last line is not complete, so it waits for the next load"
                )
            }
        }
    }
}
