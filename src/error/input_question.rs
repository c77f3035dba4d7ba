//! What denest asks when a file could be read in two ways.

use super::choice::Choice;

/// What is unclear about a file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InputQuestion {
    /// A JSON file has more after its first array.
    #[error("the file starts with an array and goes on, so its arrays could be pages or documents")]
    ArraysUnclear,
}

impl InputQuestion {
    pub(super) fn choices(&self) -> Vec<Choice> {
        match self {
            Self::ArraysUnclear => vec![
                Choice::new(&["--arrays", "pages"], "the elements of each array are the documents"),
                Choice::new(&["--arrays", "documents"], "each array is one document"),
            ],
        }
    }
}
