//! What denest asks when a request could mean two things.

use super::choice::Choice;
use super::input_question::InputQuestion;

/// Why a request needs a decision. Nothing has been written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Question {
    /// A file could be read in two ways.
    #[error(transparent)]
    Input(InputQuestion),
}

impl Question {
    pub(super) fn choices(&self) -> Vec<Choice> {
        match self {
            Self::Input(question) => question.choices(),
        }
    }
}
