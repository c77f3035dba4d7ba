//! What a command has to say besides its result: notes, and the tree of tables.

mod layout_notes;
mod note;
mod rename_notes;
mod rule_notes;
mod table_count;
mod wording;

pub use layout_notes::layout_notes;
pub use note::{Note, Notes, serialize_notes};
pub use rename_notes::rename_notes;
pub use rule_notes::{RuleOutcome, add_source_notes, unmatched_records};
pub use table_count::TableCount;
