//! Errors as messages and exit codes.

use std::io::Write;

use console::style;
use denest::{Error, ErrorKind};

use super::args::Command;
use super::invocation::Invocation;
use super::next_command::command_line;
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
    let label = style("error:").red().bold().for_stderr();
    let mut lines = vec![format!("{label} {}", clean(&error.to_string()))];
    for hint in error.hints() {
        lines.push(format!("  {}", clean(hint)));
    }
    let writes = matches!(
        invocation.command,
        Command::Load(_) | Command::Rebuild(_) | Command::Restore(_)
    );
    let is_undone = writes && status != Status::Usage && error.kind() != ErrorKind::Unfinished;
    match (is_undone, error.remedy()) {
        (true, Some(remedy)) => lines.push(format!("  nothing was written; {remedy}")),
        (true, None) if error.choices().len() > 1 => {
            lines.push("  nothing was written; choose one:".into());
        }
        (true, None) => lines.push("  nothing was written".into()),
        (false, remedy) => lines.extend(remedy.map(|remedy| format!("  {remedy}"))),
    }
    for choice in error.choices() {
        let command = style(command_line(choice, invocation)).bold().for_stderr();
        lines.push(format!("  {}:\n    {command}", clean(&choice.effect)));
    }
    if invocation.has_password && !error.choices().is_empty() {
        lines.push(
            "  the password is not repeated: set PGPASSWORD, or put it back in the URL".into(),
        );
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
