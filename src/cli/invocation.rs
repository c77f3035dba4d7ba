//! From the arguments of a process or a call to its command.

use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, FromArgMatches};

use super::answer::AnswerParser;
use super::args::{Cli, Command};
use super::passwords::{restore_password, without_passwords};
use super::repeats::refuse_second_values;

/// A command, and the words that it was given as, which advice repeats.
pub struct Invocation {
    pub command: Command,
    pub words: Vec<String>,
    /// Whether the words have lost a password.
    pub has_password: bool,
}

impl Invocation {
    /// The arguments are those after the program's name.
    pub fn parse(given: &[OsString]) -> Result<Self, clap::Error> {
        let arguments = &without_passwords(given);
        let parser = Cli::command().no_binary_name(true).bin_name("denest");
        let matches = parser.clone().try_get_matches_from(arguments);
        let matches =
            matches.map_err(|error| flag_of_others(&error, arguments).unwrap_or(error))?;
        refuse_second_values(parser, arguments)?;
        let mut command = Cli::from_arg_matches(&matches)?.command;
        restore_password(&mut command, given, arguments);
        parse_answers(&mut command)?;
        let words = arguments
            .iter()
            .map(|word| word.to_string_lossy().into_owned());
        Ok(Self {
            command,
            words: words.collect(),
            has_password: given != arguments,
        })
    }
}

/// A better message where an unknown flag is one that other commands take. The parser would offer a lookalike.
fn flag_of_others(error: &clap::Error, arguments: &[OsString]) -> Option<clap::Error> {
    if error.kind() != ErrorKind::UnknownArgument {
        return None;
    }
    let flag = error.get(ContextKind::InvalidArg)?.to_string();
    let long = flag.strip_prefix("--")?;
    let all = Cli::command();
    let name = all.find_subcommand(arguments.first()?)?.get_name();
    let mut others = Vec::new();
    for command in all.get_subcommands() {
        if command
            .get_arguments()
            .any(|flag| flag.get_long() == Some(long))
        {
            others.push(command.get_name());
        }
    }
    let message = format!(
        "{name} does not take {flag}; it is a flag of {}\n",
        others.join(", ")
    );
    (!others.is_empty()).then(|| clap::Error::raw(ErrorKind::UnknownArgument, message))
}

/// An answer holds a flag, so it can be parsed only by what knows all the flags.
fn parse_answers(command: &mut Command) -> Result<(), clap::Error> {
    let source = match command {
        Command::Load(args) => &mut args.source,
        Command::Query(args) => &mut args.source,
        Command::Verify(args) => &mut args.source,
        Command::Diff(args) => &mut args.source,
        Command::Inspect(args) => &mut args.no_database.source,
        Command::Rows(args) => &mut args.no_database.source,
        Command::Flatten(args) => &mut args.no_database.source,
        _ => return Ok(()),
    };
    let mut parser = AnswerParser::default();
    for text in &source.answer {
        let answer = parser.parse(text).map_err(|cause| {
            let message = format!("invalid value {text:?} for --answer: {cause}\n");
            clap::Error::raw(ErrorKind::InvalidValue, message)
        })?;
        source.parsed_answers.push(answer);
    }
    Ok(())
}
