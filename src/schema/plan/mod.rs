//! The plan: all that decides which rows a document gives. The inferrer extends it, and nothing else changes it.

mod census;
mod definition;
mod encoding;
mod limits;
mod map_choice;
mod names;
mod novelty;
mod numeral;
mod paths;
mod prepare;
mod redact;
mod scalar;
mod schema;
mod shape;
mod spread;
mod state;
mod states;
mod table_key;
#[cfg(test)]
mod tests;
mod treatment;
mod types;
mod wanted_names;

pub use census::Census;
pub use definition::{KeyEncodings, Plan};
pub use encoding::Encoding;
pub use limits::Limits;
pub use map_choice::{MapChoice, MapChoices};
pub use names::{Namespace, ROWID, Spelling};
pub use numeral::Numeral;
pub use paths::StoredAs;
pub use prepare::{Prepared, Preparer, RuleEffects};
pub use redact::{Redactor, redact_error, sample, without_found_word};
pub use scalar::{Conversion, Converter, Scalar, StoredScalar};
pub use schema::{Column, ColumnId, Link, ROOT_TABLE, Schema, Table, TableId};
pub use shape::{Part, RowBody, Shape};
pub use spread::{element_keys, short_length};
pub use state::{KeyId, ROOT_STATE, StateId};
pub use states::{NO_KEY, PathStates};
pub use table_key::{ColumnRole, Nesting, TableKey, TableRole};
pub use treatment::{Treatment, ValueKind};
pub use types::{StoredType, ValueType, ValueTypes};
pub use wanted_names::{Renaming, Speller, WantedColumn, WantedNames, changed_name};
