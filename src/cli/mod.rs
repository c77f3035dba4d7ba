//! The command line: flags, printing and exit codes. It uses only the public API.
//!
//! It is public for the Python package, which is the same program and takes the same options.

mod answer;
mod args;
mod call;
mod command_options;
mod commands;
mod convert;
mod diff;
mod failure;
mod flag_sets;
mod help;
mod inspection;
mod invocation;
mod keywords;
mod mermaid;
mod next_command;
mod options;
mod passwords;
mod preview;
mod process;
mod progress;
mod query;
mod repeats;
mod report;
mod rule_flags;
mod rules_file;
mod rules_text;
mod rules_value;
mod schema_output;
mod signals;
mod terminal;

pub use call::{Answer, Call, schema_text};
pub use diff::diff_text;
pub use keywords::{Keyword, keywords_of};
pub use process::{keep_freed_memory, main};
pub use report::{report_text, verdict_text};
pub use rules_text::rules_text;
pub use terminal::clean;
