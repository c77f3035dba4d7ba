//! Tests of loading into a database that already holds documents, through the real binary.

#![cfg(feature = "cli")]

mod advice;
mod altered_tables;
mod checks;
mod damage;
mod decisions;
mod generate;
mod history;
mod keys;
mod model;
mod modes;
mod properties;
mod reports;
mod snapshot;
mod sources;
#[path = "../support/mod.rs"]
mod support;
mod user_objects;
mod writes;
