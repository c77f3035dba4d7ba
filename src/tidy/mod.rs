//! `--tidy`: chooses ordinary rules from what the data is like. Nothing else in the crate recognises a format.
//!
//! Each recogniser reads a survey and proposes rules. `search` tries them on all the documents, and withdraws a
//! rule that any value does not fit.

mod arrays;
mod choose;
mod columns;
mod debezium;
mod dynamodb;
mod elasticsearch;
mod embedded;
mod firestore;
mod hint;
mod key;
mod layout;
mod lists;
mod look;
mod numbers;
mod pandas;
mod places;
mod proposal;
mod recognise;
mod rows;
mod search;
mod typed;
mod wrapper;
mod xml;

pub use choose::{Tidying, tidy_stored};
pub use hint::hint;
