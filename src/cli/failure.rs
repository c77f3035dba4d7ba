//! Errors as messages and exit codes.

use std::collections::HashSet;
use std::io::Write;
use std::ops::Range;

use clap::{ArgAction, CommandFactory};
use console::style;
use denest::text::shell_words;
use denest::{Choice, Error, ErrorKind};

use super::answer::AnswerText;
use super::args::{Cli, Command};
use super::invocation::Invocation;
use super::terminal::{clean, print_json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Done = 0,
    Failed = 1,
    Usage = 2,
    Decision = 3,
    /// What a shell reports for a process that Ctrl-C ended.
    Interrupted = 130,
}

pub fn report(error: &Error, invocation: &Invocation) -> Status {
    let status = match error.kind() {
        ErrorKind::ClosedPipe => return Status::Done,
        ErrorKind::Usage => Status::Usage,
        ErrorKind::Decision => Status::Decision,
        ErrorKind::Interrupted => Status::Interrupted,
        _ => Status::Failed,
    };
    let mut lines = vec![format!(
        "{} {}",
        style("error:").red().bold().for_stderr(),
        clean(&error.to_string())
    )];
    lines.extend(
        error
            .hints()
            .iter()
            .map(|hint| format!("  {}", clean(hint))),
    );
    let writes = matches!(invocation.command, Command::Load(_) | Command::Rebuild(_));
    let advice = error
        .remedy()
        .or((error.choices().len() > 1).then_some("choose one:"));
    if writes && status != Status::Usage && error.kind() != ErrorKind::Unfinished {
        lines.push(format!(
            "  nothing was written{}",
            advice.map_or(String::new(), |advice| format!("; {advice}"))
        ));
    } else {
        lines.extend(error.remedy().map(|remedy| format!("  {remedy}")));
    }
    for choice in error.choices() {
        lines.push(format!("  {}:", clean(&choice.effect)));
        lines.push(format!(
            "    {}",
            style(command_line(choice, invocation)).bold().for_stderr()
        ));
    }
    let _ = writeln!(std::io::stderr(), "{}", lines.join("\n"));
    if status == Status::Decision && invocation.command.reports_as_json() {
        let _ = print_json(&as_json(error, invocation), &mut std::io::stdout());
    }
    status
}

/// A question, for a script that answers it.
fn as_json(error: &Error, invocation: &Invocation) -> serde_json::Value {
    let choices = error.choices().iter().map(|choice| {
        serde_json::json!({
            "effect": choice.effect,
            "documents_lost": choice.documents_lost,
            "command": command_line(choice, invocation),
        })
    });
    serde_json::json!({
        "question": error.to_string(),
        "hints": error.hints(),
        "choices": Vec::from_iter(choices),
    })
}

/// The command that is running, with more flags.
pub fn same_command_with(given: &[String], flags: &[&str]) -> String {
    let flags = Vec::from_iter(flags.iter().map(|&flag| flag.to_owned()));
    let mut words = given.to_vec();
    add_flags(&mut words, &flags, &[]);
    format!("denest {}", shell_words(&words))
}

/// The exact command that makes a choice.
fn command_line(choice: &Choice, invocation: &Invocation) -> String {
    let (words, is_repeated) = choice_words(choice, invocation);
    let first = format!("denest {}", shell_words(&words));
    if is_repeated {
        format!("{first} && denest {}", shell_words(&invocation.words))
    } else {
        first
    }
}

/// The arguments that make a choice, and whether the given command is to be repeated after them.
pub fn choice_words(choice: &Choice, invocation: &Invocation) -> (Vec<String>, bool) {
    let mut words = invocation.words.clone();
    let mut is_repeated = false;
    if let (Command::Load(load), Some(table)) = (&invocation.command, &choice.rebuild) {
        let database = load.database.path.display().to_string();
        let has_dash = database.starts_with('-') || table.starts_with('-');
        words = vec!["rebuild".into(), "--".into(), database, table.clone()];
        words.retain(|word| has_dash || word != "--");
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
