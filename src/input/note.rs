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
}

impl InputNote {
    /// A name for the kind of note, which stays the same when its wording changes.
    pub fn code(&self) -> &'static str {
        match self {
            Self::TitleSkipped { .. } => "title-skipped",
            Self::NumberInHeader { .. } => "number-in-header",
        }
    }
}

impl fmt::Display for InputNote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TitleSkipped { source, header_line } => {
                write!(f, "{source}: the header is line {header_line}; the lines above it were taken for a title")
            }
            Self::NumberInHeader { source } => {
                write!(f, "{source}: the header holds a number; if the file has none, --columns names the columns")
            }
        }
    }
}
