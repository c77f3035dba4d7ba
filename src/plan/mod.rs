//! The plan: all that decides which rows a document gives. `infer` extends it, and nothing else changes it.

mod definition;
mod encoding;
mod limits;
mod map_choice;
mod names;
mod novelty;
mod paths;
mod prepare;
mod scalar;
mod schema;
mod shape;
mod states;
mod table_key;
mod types;

pub use definition::Plan;
pub use encoding::Encoding;
pub use limits::Limits;
pub use map_choice::{MapChoice, MapChoices};
pub use names::{Namespace, ROWID};
pub use paths::StoredAs;
pub use prepare::{Prepared, Preparer, RuleEffects};
pub use scalar::{Cell, Conversion, Converter, DateForm, Scalar};
pub use schema::{Column, ColumnId, Link, ROOT_TABLE, Schema, Table, TableId};
pub use shape::{Body, Part, Shape};
pub use states::{KeyId, PathStates, ROOT_STATE, StateId, Treatment, ValueKind};
pub use table_key::{ColumnRole, Nesting, TableKey, TableRole};
pub use types::{Declared, ValueType, ValueTypes};
