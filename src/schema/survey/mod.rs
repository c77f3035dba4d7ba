//! Pass 1: what is at each path of the documents, and what tells each document from the others.

mod clues;
mod conversions;
mod field_set;
mod field_values;
mod hints;
mod key_aliases;
mod node;
mod surveyor;
#[cfg(test)]
mod tests;
mod walk;
mod whole;

pub use clues::Bounds;
pub use field_set::FieldSet;
pub use field_values::{FieldValues, KeyName, hash_value};
pub use key_aliases::key_encodings;
pub use node::{KindCounts, Node};
pub use surveyor::{Aim, Identity, Remarks, Surveyor};
pub use whole::Survey;
