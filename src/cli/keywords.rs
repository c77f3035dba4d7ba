//! Between flags and the keywords of a function call. The flags' own definitions say which there are.

use std::ffi::OsString;

use clap::parser::ValueSource;
use clap::{Arg, CommandFactory};
use denest::{Error, ErrorKind, Result};

use super::args::Cli;
use super::flag_sets::is_repeatable;
use super::rules_value;

/// These only say how the command prints.
const PRINTING: [&str; 3] = ["format", "quiet", "array"];

/// The value of a keyword, which is named as its flag with `_` for `-`.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[expect(clippy::exhaustive_enums, reason = "no value, one, or many")]
pub enum Keyword {
    /// Whether a flag without a value is given, or the answer of one that takes yes or no.
    Switch(bool),
    /// The flag's value.
    One(OsString),
    /// The values of a flag that can be repeated.
    Many(Vec<OsString>),
}

impl Keyword {
    /// The value of `rules` for a JSON object with what a rules file would have.
    pub fn of_rules(json: &str) -> Self {
        Self::One(rules_value::word_of(json))
    }

    /// What [`Keyword::of_rules`] was given.
    pub fn as_rules(&self) -> Option<&str> {
        match self {
            Self::One(word) => rules_value::json_in(word),
            _ => None,
        }
    }
}

pub fn usage(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Usage, message)
}

/// Each flag that is a keyword, with that keyword.
fn named_flags(command: &clap::Command) -> impl Iterator<Item = (String, &Arg)> {
    command
        .get_arguments()
        .filter_map(|flag| Some((flag.get_long()?.replace('-', "_"), flag)))
        .filter(|(name, _)| !PRINTING.contains(&name.as_str()))
}

/// The keywords of a command, each with the flag that defines it.
pub fn keywords_of(command: &str) -> Vec<(String, Arg)> {
    let all = Cli::command();
    let flags = all
        .find_subcommand(command)
        .into_iter()
        .flat_map(named_flags);
    flags.map(|(name, flag)| (name, flag.clone())).collect()
}

pub fn to_flags(command: &str, keywords: &[(String, Keyword)]) -> Result<Vec<OsString>> {
    let all = Cli::command();
    let command = all
        .find_subcommand(command)
        .ok_or_else(|| usage(format!("there is no command {command}")))?;
    let mut words = Vec::new();
    for (name, value) in keywords {
        let (_, flag) = named_flags(command)
            .find(|(known, _)| known == name)
            .ok_or_else(|| unknown(name, command))?;
        add_flag(name, flag, value, &mut words)?;
    }
    Ok(words)
}

fn unknown(name: &str, command: &clap::Command) -> Error {
    let error = usage(format!("there is no option {name} here"));
    let nearest = named_flags(command)
        .map(|(known, _)| (strsim::damerau_levenshtein(name, &known), known))
        .filter(|(distance, known)| *distance <= 2 || known.ends_with(&format!("_{name}")))
        .min();
    match nearest {
        Some((_, known)) => error.hint(format!("did you mean {known}?")),
        None => error,
    }
}

fn add_flag(name: &str, flag: &Arg, value: &Keyword, words: &mut Vec<OsString>) -> Result<()> {
    let long = format!("--{}", name.replace('_', "-"));
    if !flag.get_action().takes_values() {
        match value {
            Keyword::Switch(true) => words.push(long.into()),
            Keyword::Switch(false) => {}
            _ => return Err(usage(format!("{name} is either true or false"))),
        }
        return Ok(());
    }
    let values = match value {
        Keyword::Switch(answer) if is_yes_or_no(flag) => &[answer.to_string().into()][..],
        Keyword::Switch(_) => {
            return Err(usage(format!("{name} takes a value, not true or false")));
        }
        Keyword::One(value) => std::slice::from_ref(value),
        Keyword::Many(values) if is_repeatable(flag) => values,
        Keyword::Many(_) => return Err(usage(format!("{name} takes one value, not a list"))),
    };
    for one in values {
        if let Some(delimiter) = flag.get_value_delimiter()
            && matches!(value, Keyword::Many(_))
            && one.to_string_lossy().contains(delimiter)
        {
            return Err(usage(format!(
                "an element of {name} cannot hold '{delimiter}'"
            )));
        }
        // Joined to its flag, a value is never taken for another flag.
        let mut word = OsString::from(format!("{long}="));
        word.push(one);
        words.push(word);
    }
    Ok(())
}

fn is_yes_or_no(flag: &Arg) -> bool {
    flag.get_value_parser().type_id() == std::any::TypeId::of::<bool>()
}

/// The flags among a command's arguments, as keywords.
pub fn from_words(words: &[String]) -> Result<Vec<(String, Keyword)>> {
    let all = Cli::command().no_binary_name(true);
    let matches = all.clone().try_get_matches_from(words).map_err(refusal)?;
    let mut keywords = Vec::new();
    for command in all.get_subcommands() {
        let Some(given) = matches.subcommand_matches(command.get_name()) else {
            continue;
        };
        for (name, flag) in named_flags(command) {
            let id = flag.get_id().as_str();
            if given.value_source(id) != Some(ValueSource::CommandLine) {
                continue;
            }
            let mut values = given.get_raw(id).into_iter().flatten().map(OsString::from);
            let value = if let Ok(Some(&answer)) = given.try_get_one::<bool>(id) {
                Keyword::Switch(answer)
            } else if is_repeatable(flag) {
                Keyword::Many(values.collect())
            } else {
                Keyword::One(values.next_back().unwrap_or_default())
            };
            keywords.push((name, value));
        }
    }
    Ok(keywords)
}

/// What the parser says of the flags, without its advice on typing them.
pub fn refusal(error: clap::Error) -> Error {
    let text = error.to_string();
    let mut lines = text.lines().take_while(|line| !line.is_empty());
    let first = lines.next().unwrap_or_default();
    let mut error = usage(first.trim_start_matches("error: "));
    for line in lines {
        error = error.hint(line.trim());
    }
    error
}
