//! Tests of the rules, the reports and the manual, through the real binary.

#![cfg(feature = "cli")]

mod array_layouts;
mod change_feeds;
mod convert;
mod deletions;
mod diff_inputs;
mod first_tries;
mod flatten_lists;
mod format;
mod help;
mod huge_documents;
mod ids;
mod manual;
mod many_changes;
mod maps;
mod names;
mod no_database;
mod order;
mod pages;
mod patches;
mod pinned;
mod pivot;
mod places;
mod query;
mod random_documents;
mod rebuild;
mod rules;
mod safeguards;
mod schema;
mod stored_values;
#[path = "../support/mod.rs"]
mod support;
mod table_by;
mod tidy_cases;
mod tidy_counts;
mod tidy_guesses;
mod tidy_restraint;
