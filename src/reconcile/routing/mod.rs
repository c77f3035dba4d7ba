//! Which known source a file is, and which root table it goes to. Start at [`identify`].

mod folders;
mod identify;
mod inheritance;
mod moves;
pub mod patterns;
mod series;

pub use folders::FolderFacts;
pub use identify::{FileFacts, identify, refuse_several_tables};
pub use inheritance::{FolderHeritage, inherit_totals, log_name};
pub use moves::{KnownFiles, Lookalike, Overlap, clues, has_plain_name, is_any_of};
pub use series::{NAMELESS, Series, other_table};
