//! What the user can say about a root table: what its documents are, what identifies them, and
//! how they are laid out.

mod action;
mod choices;
mod matcher;
mod path;
mod set;

pub(crate) use action::Action;
pub use choices::{Arrays, ColumnType, Duplicates, HashKind, Names, SchemaMode};
pub(crate) use matcher::{Matcher, Progress};
pub use path::Path;
pub(crate) use path::Step;
pub use set::Rules;
