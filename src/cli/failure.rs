//! Errors as messages and exit codes.

use std::io::Write;
use std::process::ExitCode;

use console::style;

use super::args::Command;
use super::terminal::clean;
use crate::advice::shell_words;
use crate::error::{Choice, Error, ErrorKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Done = 0,
    Failed = 1,
    Usage = 2,
    Decision = 3,
    /// What a shell reports for a process that Ctrl-C ended.
    Interrupted = 130,
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

pub fn report(error: &Error, command: &Command) -> Status {
    let status = match error.kind() {
        ErrorKind::ClosedPipe => return Status::Done,
        ErrorKind::Usage => Status::Usage,
        ErrorKind::Decision => Status::Decision,
        ErrorKind::Interrupted => Status::Interrupted,
        ErrorKind::Input | ErrorKind::Database | ErrorKind::Locked | ErrorKind::Io => Status::Failed,
    };
    let mut lines = vec![format!("{} {}", style("error:").red().bold().for_stderr(), clean(&error.to_string()))];
    lines.extend(error.hints().iter().map(|hint| format!("  {}", clean(hint))));
    let writes = matches!(command, Command::Load(_) | Command::Rebuild(_));
    if writes && status != Status::Usage && !error.hints().iter().any(|hint| hint.starts_with("nothing was written")) {
        lines.push(format!("  nothing was written{}", if error.choices().len() > 1 { "; choose one:" } else { "" }));
    }
    for choice in error.choices() {
        lines.push(format!("  {}:", clean(&choice.effect)));
        lines.push(format!("    {}", style(command_line(choice, command)).bold().for_stderr()));
    }
    let _ = writeln!(std::io::stderr(), "{}", lines.join("\n"));
    status
}

/// The exact command that makes a choice.
fn command_line(choice: &Choice, command: &Command) -> String {
    const MODES: [&str; 3] = ["--append", "--sync", "--replace"];
    let mut words: Vec<String> = match (&choice.rebuild, command) {
        (Some(table), Command::Load(load)) => {
            vec!["rebuild".into(), load.database.path.display().to_string(), table.clone()]
        }
        _ => std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect(),
    };
    if choice.flags.iter().any(|flag| MODES.contains(&flag.as_str())) {
        words.retain(|word| !MODES.contains(&word.as_str()));
    }
    for flag in choice.flags.iter().filter(|flag| matches!(flag.as_str(), "--schema" | "--table")) {
        if let Some(given) = words.iter().position(|word| word == flag) {
            words.drain(given..words.len().min(given + 2));
        }
    }
    // After `--` a flag would be taken for a file.
    let end_of_flags = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.splice(end_of_flags..end_of_flags, choice.flags.iter().cloned());
    format!("denest {}", shell_words(&words))
}
