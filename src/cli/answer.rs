//! The value of `--answer`, which is `SCOPE: --flag value` or `SCOPE: without --flag`.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{CommandFactory, Parser};
use denest::{Mode, Monitor, ScopedOptions};

use super::args::{Cli, Command};
use super::keywords::refusal;
use super::repeats::refuse_second_values;

/// These say how the command runs, or what its inputs are, and so cannot hold for a part of it.
const FOR_WHOLE_COMMAND: [&str; 15] = [
    "answer",
    "dry-run",
    "encoding",
    "format",
    "from-path",
    "from-table",
    "help",
    "patch",
    "query",
    "quiet",
    "repair",
    "source",
    "threads",
    "to",
    "wait",
];

/// The parts of an answer's text.
pub struct AnswerText<'a> {
    scope: &'a str,
    /// The flag, without its dashes.
    pub name: &'a str,
    value: Option<&'a str>,
    is_without: bool,
}

impl<'a> AnswerText<'a> {
    pub fn split(text: &'a str) -> Option<Self> {
        let without = text.rsplit_once(": without --");
        let (scope, flag) = without.or(text.split_once(": --"))?;
        let (name, value) = match flag.split_once([' ', '=']) {
            Some((name, value)) if without.is_none() => (name, Some(value)),
            _ => (flag, None),
        };
        Some(Self {
            scope,
            name,
            value,
            is_without: without.is_some(),
        })
    }

    /// The scope, in one form for all its spellings: a table's name has no case, and a path may start with `./`.
    pub fn plain_scope(&self) -> PathBuf {
        let path = Path::new(self.scope);
        if self.scope.contains(['.', '/']) || path.exists() {
            path.strip_prefix(".").unwrap_or(path).to_owned()
        } else {
            self.scope.to_ascii_lowercase().into()
        }
    }
}

/// Parses the answers of one command, in order. A flag that is repeated for a scope means what it does when
/// repeated for the whole command: two `--key`s are a composite key, and two `--table`s contradict each other.
#[derive(Default)]
pub struct AnswerParser {
    /// The uses so far of each flag for each scope.
    uses: HashMap<(PathBuf, String), Vec<String>>,
}

impl AnswerParser {
    pub fn parse(&mut self, text: &str) -> Result<ScopedOptions, String> {
        let text = AnswerText::split(text)
            .ok_or("expected a file or a table, a colon and a flag, such as 'stock: --key sku'")?;
        let name = text.name;
        let uses = self.uses.entry((text.plain_scope(), name.to_owned()));
        let uses = uses.or_default();
        let mut answer = ScopedOptions::default();
        if text.is_without {
            uses.clear();
            leave_out(name, &mut answer)?;
        } else if FOR_WHOLE_COMMAND.contains(&name) {
            return Err(format!("--{name} holds for the whole command"));
        } else {
            uses.push(match text.value {
                Some(value) => format!("--{name}={value}"),
                None => format!("--{name}"),
            });
            give(uses, &mut answer)?;
        }
        answer.scope = text.scope.to_owned();
        Ok(answer)
    }
}

fn leave_out(name: &str, answer: &mut ScopedOptions) -> Result<(), String> {
    match name {
        "sync" | "append" | "replace" => answer.mode = Some(Mode::Merge),
        "seed-filename" => answer.seed_filename = Some(false),
        "key" => answer.without_key = true,
        "tidy" => answer.tidy = Some(false),
        _ => {
            return Err(format!(
                "--{name} cannot be left out for a part of a command"
            ));
        }
    }
    Ok(())
}

fn give(flags: &[String], answer: &mut ScopedOptions) -> Result<(), String> {
    let mut words = Vec::from(["denest", "load"].map(OsString::from));
    words.extend(flags.iter().map(OsString::from));
    words.extend(["DB", "INPUT"].map(OsString::from));
    let cause = |error| refusal(error).to_string();
    let parsed = Cli::try_parse_from(&words).map_err(cause)?;
    if flags.len() > 1 {
        refuse_second_values(Cli::command(), &words).map_err(cause)?;
    }
    let Command::Load(load) = parsed.command else {
        unreachable!("the command is `load`");
    };
    let given = load.options(&Monitor::default());
    let given = given.map_err(|error| error.to_string())?;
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
    Ok(())
}
