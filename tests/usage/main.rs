//! Tests of the rules, the reports and the manual, through the real binary.

#![cfg(feature = "cli")]

mod ids;
#[path = "../support/mod.rs"]
mod support;
