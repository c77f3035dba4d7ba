//! Which known source a file is, and which root table it goes to. Start at [`identify`].

mod folders;
mod identify;
mod moves;
pub mod patterns;
mod series;

pub use folders::FolderFacts;
pub use identify::{FileFacts, identify, refuse_several_tables};
pub use moves::{Clue, KnownFiles, Lookalike, Overlap};
pub use series::{NAMELESS, Series, other_table};
