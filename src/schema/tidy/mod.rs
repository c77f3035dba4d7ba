//! `--tidy`: chooses ordinary rules from what the data is like. Nothing else in the crate recognises a format.
//!
//! Each recogniser reads a survey and proposes rules. `search` tries them on all the documents, and withdraws a
//! rule that any value does not fit.

mod arrays;
mod columns;
mod debezium;
mod dynamodb;
mod elasticsearch;
mod embedded;
mod firestore;
mod key;
mod layout;
mod lists;
mod look;
mod numbers;
mod pairs;
mod pandas;
mod places;
mod proposal;
mod recognise;
mod rows;
mod search;
mod times;
mod type_field;
mod typed;
mod varied;
mod wikidata;
mod wrapper;
mod xml;

pub use layout::choose_layout;
pub use look::{Look, plan_for_looking};
pub use recognise::{Reach, recognise_documents, recognise_values};
pub use search::{Search, Tidied};
pub use type_field::{TypeTally, bundle_rules, may_wrap_types, singer_rules};
