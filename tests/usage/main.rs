//! Tests of the rules, the reports and the manual, through the real binary.

#![cfg(feature = "cli")]

mod ids;
mod manual;
mod maps;
mod preview;
mod rebuild;
mod rules;
mod safeguards;
mod schema;
#[path = "../support/mod.rs"]
mod support;
