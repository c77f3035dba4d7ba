//! Tests of awkward input, faults and limits, through the real binary.

#![cfg(feature = "cli")]

mod archives;
mod cases;
mod checks;
mod codes;
mod contradictions;
mod dialects;
mod encodings;
#[cfg(unix)]
mod endless;
mod escapes;
#[cfg(unix)]
mod faults;
#[cfg(target_os = "linux")]
mod file_systems;
mod files;
mod framing;
mod from_path;
mod input_flags;
#[cfg(unix)]
mod last_rows;
mod limits;
#[cfg(unix)]
mod locks;
mod logs;
mod loose_json;
mod malformed;
mod numbers;
mod prefixed_logs;
#[cfg(unix)]
mod process;
mod queries;
#[cfg(unix)]
mod read_only;
mod skip_bad;
mod spill;
#[path = "../support/mod.rs"]
mod support;
mod tables;
#[cfg(unix)]
mod terminal;
mod zip_and_tar;
