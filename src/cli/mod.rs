//! The command line: flags, printing and exit codes.

mod args;
mod commands;
mod failure;
mod flat_output;
mod inspection;
mod options;
mod progress;
mod report;
mod schema_output;
mod terminal;

use std::io::{BufWriter, Write};
use std::process::ExitCode;

use clap::Parser;

use crate::store::configure_process;
use args::Cli;

pub fn main() -> ExitCode {
    configure_process();
    let command = Cli::parse().command;
    let mut out = BufWriter::with_capacity(1 << 16, std::io::stdout().lock());
    let result = commands::run(&command, &mut out).and_then(|status| Ok(out.flush().map(|()| status)?));
    result
        .unwrap_or_else(|error| {
            // What was written before the failure comes before its message.
            let _ = out.flush();
            failure::report(&error, &command)
        })
        .into()
}
