//! What denest asks when a file could be read in two ways.

use super::choice::Choice;

/// What is unclear about a file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InputQuestion {
    /// A JSON file has more after its first array.
    #[error("the file starts with an array and goes on, so its arrays could be pages or documents")]
    ArraysUnclear,
    /// A table's first row may be a title.
    #[error("this row could be a title or the header; the table may start at line {header_line}")]
    TitleOrHeader {
        /// The line that is the header if the first row is not.
        header_line: u64,
    },
    /// A table's first row looks like data.
    #[error("the first row holds values, so the file may have no header")]
    HeaderMissing {
        /// How many cells the row has.
        columns: usize,
    },
}

impl InputQuestion {
    pub(super) fn choices(&self) -> Vec<Choice> {
        match self {
            Self::ArraysUnclear => vec![
                Choice::new(&["--arrays", "pages"], "the elements of each array are the documents"),
                Choice::new(&["--arrays", "documents"], "each array is one document"),
            ],
            Self::TitleOrHeader { header_line } => vec![header_at(*header_line), header_at(1)],
            Self::HeaderMissing { columns } => {
                let names: Vec<String> = (1..=*columns).map(|number| format!("c{number}")).collect();
                let effect = "it has none: give the columns these names, or better ones";
                vec![Choice::new(&["--columns", &names.join(",")], effect), header_at(1)]
            }
        }
    }
}

fn header_at(line: u64) -> Choice {
    let effect = if line == 1 { "the first row is the header".into() } else { format!("the header is line {line}") };
    Choice::new(&["--skip-rows", &(line - 1).to_string()], effect)
}
