//! What the user can say about a root table: what its documents are, what identifies them, and
//! how they are laid out.

mod check;
mod choices;
mod column_type;
mod declaration;
pub mod document;
mod file_pattern;
#[cfg(feature = "cli")]
mod flags;
mod listing;
mod marks;
mod matcher;
mod name;
mod naming;
mod path;
mod set;
mod setting;
pub mod stored;
mod values;

pub use choices::{Arrays, Dates, Duplicates, Envelope, FileOrder, Ids, Names, SchemaMode};
pub use column_type::{ColumnType, DecimalSize, EpochUnit};
pub use file_pattern::FilePattern;
#[cfg(feature = "cli")]
pub use flags::RuleGroup;
pub(crate) use matcher::{Matcher, Progress};
pub(crate) use name::{Name, free_name, free_name_after};
pub use naming::Case;
pub use path::Path;
pub(crate) use path::{Step, letters};
pub(crate) use set::PathRule;
pub use set::Rules;
pub use setting::Setting;
