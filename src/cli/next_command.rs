//! The command to run next, which is the given one with the flags of a choice.

use std::collections::HashSet;
use std::ops::Range;

use clap::{ArgAction, CommandFactory};
use denest::Choice;
use denest::text::{flag_with, shell_words, without_password};

use super::answer::AnswerText;
use super::args::{Cli, Command};
use super::invocation::Invocation;

/// The command that is running, with more flags.
pub fn same_command_with(given: &[String], flags: &[&str]) -> String {
    let flags = Vec::from_iter(flags.iter().map(|&flag| flag.to_owned()));
    let mut words = given.to_vec();
    add_flags(&mut words, &flags, &[]);
    format!("denest {}", shell_words(&words))
}

/// The exact command that makes a choice.
pub fn command_line(choice: &Choice, invocation: &Invocation) -> String {
    let (words, is_repeated) = choice_words(choice, invocation);
    let first = format!("denest {}", shell_words(&words));
    if is_repeated {
        let mut repeated = invocation.words.clone();
        add_flags(&mut repeated, &[], &choice.without);
        format!("{first} && denest {}", shell_words(&repeated))
    } else {
        first
    }
}

/// The arguments that make a choice, and whether the given command is to be repeated after them.
pub fn choice_words(choice: &Choice, invocation: &Invocation) -> (Vec<String>, bool) {
    let mut words = invocation.words.clone();
    let mut is_repeated = false;
    if let (Command::Load(load), Some(table)) = (&invocation.command, &choice.rebuild) {
        let database = without_password(&load.database.path.to_string_lossy());
        let has_dash = database.starts_with('-') || table.starts_with('-');
        words = vec!["rebuild".into(), "--".into(), database, table.clone()];
        words.retain(|word| has_dash || word != "--");
        if let Some(schema) = &load.database.db_schema {
            add_flags(&mut words, &flag_with("--db-schema", schema), &[]);
        }
        is_repeated = true;
    }
    add_flags(&mut words, &choice.flags, &choice.without);
    (words, is_repeated)
}

/// How a flag is given, by the first command that has it.
fn action_of(flag: &str) -> Option<ArgAction> {
    let all = Cli::command();
    let mut flags = all.get_subcommands().flat_map(clap::Command::get_arguments);
    let name = flag.strip_prefix("--")?;
    let known = flags.find(|known| known.get_long() == Some(name))?;
    Some(known.get_action().clone())
}

/// Takes a flag out, with its values.
fn remove_flag(words: &mut Vec<String>, flag: &str) {
    let length = 1 + usize::from(action_of(flag).is_some_and(|action| action.takes_values()));
    while let Some(given) = words.iter().position(|word| word == flag) {
        words.drain(given..words.len().min(given + length));
    }
    words.retain(|word| !word.starts_with(&format!("{flag}=")));
}

/// The answers among the arguments, each with the positions that it takes up.
fn answers(words: &[String]) -> Vec<(Range<usize>, AnswerText<'_>)> {
    let mut answers = Vec::new();
    for (at, word) in words.iter().enumerate() {
        let (place, text) = match (word.strip_prefix("--answer="), words.get(at + 1)) {
            (Some(text), _) => (at..at + 1, text),
            (None, Some(text)) if word == "--answer" => (at..at + 2, text.as_str()),
            _ => continue,
        };
        answers.extend(AnswerText::split(text).map(|answer| (place, answer)));
    }
    answers
}

/// Takes out each answer that would contradict one in `flags`, by giving its scope a second value.
fn remove_outdated_answers(words: &mut Vec<String>, flags: &[String]) {
    let subject = |answer: &AnswerText| (answer.plain_scope(), format!("--{}", answer.name));
    let new: HashSet<_> = answers(flags).iter().map(|(_, new)| subject(new)).collect();
    let mut outdated = Vec::new();
    for (place, answer) in answers(words) {
        let subject = subject(&answer);
        if new.contains(&subject) && matches!(action_of(&subject.1), Some(ArgAction::Set)) {
            outdated.push(place);
        }
    }
    for place in outdated.into_iter().rev() {
        words.drain(place);
    }
}

fn add_flags(words: &mut Vec<String>, flags: &[String], without: &[&str]) {
    const MODES: [&str; 3] = ["--append", "--sync", "--replace"];
    let mut outdated = without.to_vec();
    for flag in flags.iter().filter_map(|flag| flag.split('=').next()) {
        if MODES.contains(&flag) {
            outdated.extend(MODES);
        } else if flag == "--table" {
            outdated.extend([flag, "--table-per-name"]);
        } else if matches!(action_of(flag), Some(ArgAction::Set)) {
            outdated.push(flag);
        }
    }
    for flag in outdated {
        remove_flag(words, flag);
    }
    remove_outdated_answers(words, flags);
    // After `--` a flag would be taken for a file.
    let end_of_flags = words
        .iter()
        .position(|word| word == "--")
        .unwrap_or(words.len());
    words.splice(end_of_flags..end_of_flags, flags.iter().cloned());
}
