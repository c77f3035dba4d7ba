//! The value of `--answer`, which is `SCOPE: --flag value` or `SCOPE: without --flag`.

use clap::Parser;
use denest::{Mode, Monitor, ScopedOptions};

use super::args::{Cli, Command};
use super::keywords::refusal;

/// These say how the command runs, or what its inputs are, and so cannot hold for a part of it.
const FOR_WHOLE_COMMAND: [&str; 14] = [
    "answer",
    "dry-run",
    "encoding",
    "format",
    "from-path",
    "from-table",
    "help",
    "query",
    "quiet",
    "repair",
    "source",
    "threads",
    "to",
    "wait",
];

pub fn parse_answer(text: &str) -> Result<ScopedOptions, String> {
    let mut answer = ScopedOptions::default();
    if let Some((scope, flag)) = text.rsplit_once(": without --") {
        answer.scope = scope.to_owned();
        match flag {
            "sync" | "append" | "replace" => answer.mode = Some(Mode::Merge),
            "seed-filename" => answer.seed_filename = Some(false),
            "key" => answer.without_key = true,
            "tidy" => answer.tidy = Some(false),
            _ => {
                return Err(format!(
                    "--{flag} cannot be left out for a part of a command"
                ));
            }
        }
        return Ok(answer);
    }
    let (scope, flag) = text
        .split_once(": --")
        .ok_or("expected a file or a table, a colon and a flag, such as 'stock: --key sku'")?;
    let (name, value) = match flag.split_once([' ', '=']) {
        Some((name, value)) => (name, format!("={value}")),
        None => (flag, String::new()),
    };
    if FOR_WHOLE_COMMAND.contains(&name) {
        return Err(format!("--{name} holds for the whole command"));
    }
    let words = ["denest", "load", &format!("--{name}{value}"), "DB", "INPUT"];
    let parsed = Cli::try_parse_from(words).map_err(|error| refusal(error).to_string())?;
    let Command::Load(load) = parsed.command else {
        unreachable!("the command is `load`");
    };
    let given = load.options(&Monitor::default());
    let given = given.map_err(|error| error.to_string())?;
    answer.scope = scope.to_owned();
    answer.table = given.table;
    answer.table_per_name = given.table_per_name;
    answer.moved = given.moved;
    answer.seed = given.seed;
    answer.rules = given.rules;
    answer.tidy = given.tidy.then_some(true);
    answer.skip_bad = given.read.skip_bad;
    answer.dialect = given.read.dialect;
    answer.mode = Some(given.mode).filter(|&mode| mode != Mode::Merge);
    answer.allow_removal = given.allow_removal;
    answer.allow_unmatched = given.allow_unmatched;
    Ok(answer)
}
