//! From the arguments of a process or a call to its command.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches};

use super::answer::AnswerParser;
use super::args::{Cli, Command};
use super::repeats::refuse_second_values;

/// A command, and the words that it was given as, which advice repeats.
pub struct Invocation {
    pub command: Command,
    pub words: Vec<String>,
}

impl Invocation {
    /// The arguments are those after the program's name.
    pub fn parse(arguments: &[OsString]) -> Result<Self, clap::Error> {
        let parser = Cli::command().no_binary_name(true).bin_name("denest");
        let matches = parser.clone().try_get_matches_from(arguments)?;
        refuse_second_values(parser, arguments)?;
        let mut command = Cli::from_arg_matches(&matches)?.command;
        parse_answers(&mut command)?;
        let words = arguments
            .iter()
            .map(|word| word.to_string_lossy().into_owned());
        Ok(Self {
            command,
            words: words.collect(),
        })
    }
}

/// An answer holds a flag, so it can be parsed only by what knows all the flags.
fn parse_answers(command: &mut Command) -> Result<(), clap::Error> {
    let source = match command {
        Command::Load(args) => &mut args.source,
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
