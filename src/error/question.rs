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
    /// A document has a new field or type, under `--schema freeze`.
    #[error("this document does not fit the schema, which is frozen")]
    SchemaFrozen,
    /// A new key would merge stored documents that one source holds side by side.
    #[error("two documents of this source have the same {key}, so that key would keep only one of them")]
    KeyRepeats {
        /// The fields of the key.
        key: String,
    },
    /// Under `--schema ignore`, an update has a value of a new type where the stored version has a value.
    #[error("{path} has a new type here, and ignoring it would erase the stored value")]
    IgnoredValueErases {
        /// The field.
        path: String,
    },
}

impl Question {
    pub(super) fn choices(&self) -> Vec<Choice> {
        match self {
            Self::Input(question) => question.choices(),
            Self::SchemaFrozen => vec![
                Choice::new(&["--schema", "evolve"], "add new fields and types from now on"),
                Choice::new(&["--schema", "ignore"], "drop them from now on"),
            ],
            Self::KeyRepeats { .. } => {
                vec![Choice::new(&["--allow-removal"], "they are versions of one document: keep the last")]
            }
            Self::IgnoredValueErases { .. } => {
                vec![Choice::new(&["--schema", "evolve"], "store it, and add new fields and types from now on")]
            }
        }
    }
}
