//! What the user can say about a root table: what its documents are, what identifies them, and
//! how they are laid out.

mod by_root;
mod check;
mod choices;
mod column_type;
mod declaration;
pub mod document;
mod family;
mod file_pattern;
#[cfg(feature = "cli")]
mod flags;
mod listing;
mod map_choice;
mod marks;
mod matcher;
mod name;
mod naming;
mod nesting;
mod path;
mod pinned;
mod pinned_type;
mod record_lists;
mod set;
mod setting;
pub mod stored;
mod values;

pub(crate) use choices::SINGER_STREAM;
pub use choices::{Arrays, Dates, Duplicates, Envelope, FileOrder, Ids, Names, SchemaMode};
pub use column_type::{ColumnType, DecimalSize, EpochUnit};
pub use file_pattern::FilePattern;
#[cfg(feature = "cli")]
pub use flags::RuleGroup;
pub(crate) use map_choice::{MapChoice, MapChoices, site_name, site_of};
pub(crate) use marks::FamilyRole;
pub(crate) use matcher::{Matcher, Progress};
pub(crate) use name::{Name, free_name, free_name_after};
pub use naming::Case;
pub(crate) use nesting::Nesting;
pub use path::Path;
pub(crate) use path::{Step, letters};
pub use pinned::PinnedSchema;
pub(crate) use pinned::{
    OptionalColumn, PinnedChild, PinnedColumn, PinnedFamily, PinnedObjects, PinnedTable,
};
pub(crate) use pinned_type::PinnedType;
pub(crate) use set::PathRule;
pub use set::Rules;
pub use setting::Setting;
