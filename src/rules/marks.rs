//! What is noted beside the rules: what `--tidy` has chosen, and which key `--mask` has.

use serde::{Deserialize, Serialize};

use super::values::if_unset;

/// These are no rules: a destination stores them, and no user can give or see them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct TidyMarks {
    /// `--tidy` has chosen rules for the table, and does not choose again.
    #[serde(skip_serializing_if = "if_unset")]
    pub(crate) tidied: bool,
    /// The key is only a guess, so a document that would replace another's stops the load.
    #[serde(skip_serializing_if = "if_unset")]
    pub(crate) guessed_key: bool,
    /// `records` or the documents' `header` is only a guess, so a source that would lose data to it stops the load.
    #[serde(skip_serializing_if = "if_unset")]
    pub(crate) guessed_documents: bool,
    /// Tells the key of `mask` from others, and does not reveal it.
    #[serde(skip_serializing_if = "if_unset")]
    pub(crate) mask_check: Option<u64>,
}
