//! What the user can say about a root table: what its documents are, what identifies them, and
//! how they are laid out.

mod action;
mod check;
mod choices;
pub mod document;
mod file_pattern;
mod listing;
mod matcher;
mod name;
mod path;
mod set;
mod setting;

pub(crate) use action::PathRule;
pub use choices::{Arrays, ColumnType, Duplicates, Envelope, FileOrder, Names, SchemaMode};
pub use file_pattern::FilePattern;
pub(crate) use matcher::{Matcher, Progress};
pub(crate) use name::Name;
pub use path::Path;
pub(crate) use path::Step;
pub use set::Rules;
pub use setting::Setting;
