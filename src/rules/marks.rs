//! What is noted beside the rules: what `--tidy` has chosen, which key `--mask` has, and the table's family.

use serde::{Deserialize, Serialize};

use super::path::Path;
use super::values::if_unset;

/// These are no rules: a destination stores them, and no user can give or see them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
    /// The paths of `unwrap` that were stored by 0.2.0, which left the values of GA4 and OpenTelemetry as they were. They
    /// go on so, or the same input would give other documents.
    #[serde(skip)]
    pub(crate) narrow_unwrap: Vec<Path>,
    #[serde(skip_serializing_if = "if_unset")]
    pub(crate) family: Option<Box<FamilyMark>>,
}

/// A root table's place among those that one input is divided into.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct FamilyMark {
    pub name: String,
    pub role: FamilyRole,
    /// Those of the whole family, as they are stored. The table's own may have more.
    pub(super) rules: serde_json::Value,
    /// Each type counts its own ids, so that an id under another type is no sign that a document has moved.
    pub shares_ids: bool,
}

/// Which of its family's documents a table has.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FamilyRole {
    /// Those that have no type.
    Plain,
    Type(String),
    /// The records of one list, where there is no `table_by`.
    List(Path),
}
