//! Tests of loading into a database that already holds documents, through the real binary.

#![cfg(feature = "cli")]

mod checks;
mod generate;
mod model;
mod properties;
mod snapshot;
#[path = "../support/mod.rs"]
mod support;
