//! Tests of awkward input, faults and limits, through the real binary.

#![cfg(feature = "cli")]

mod archives;
mod cases;
mod checks;
mod escapes;
mod files;
mod framing;
mod malformed;
mod queries;
mod skip_bad;
mod spill;
#[path = "../support/mod.rs"]
mod support;
mod tables;
