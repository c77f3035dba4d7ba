//! Why SQLite will not run a statement.

use rusqlite::ErrorCode;

use crate::base::error::Error;
use crate::json::position_after;

pub struct SqlFault {
    pub error: Error,
    /// As the statement has it, with any table or database in front.
    pub unknown_name: Option<String>,
}

impl SqlFault {
    pub(super) fn would_write() -> Self {
        Error::usage("a query is one statement that only reads, such as a SELECT").into()
    }

    pub(super) fn of(error: rusqlite::Error) -> Self {
        use rusqlite::Error as Cause;
        let (message, place) = match &error {
            Cause::Empty | Cause::MultipleStatement => return Self::would_write(),
            Cause::SqliteFailure(failure, _) | Cause::SqlInputError { error: failure, .. }
                if failure.code == ErrorCode::AuthorizationForStatementDenied =>
            {
                return Self::would_write();
            }
            Cause::SqlInputError {
                msg, sql, offset, ..
            } => (msg.clone(), sql.as_bytes().get(..*offset as usize)),
            Cause::SqliteFailure(failure, Some(message)) if failure.code == ErrorCode::Unknown => {
                (message.clone(), None)
            }
            _ => return Error::from(error).into(),
        };
        let unknown_name = unknown_name(&message);
        let hint = syntax_hint(&message);
        let mut ours = match unknown_name {
            Some(_) => Error::database(message),
            None => Error::usage(message),
        };
        if let Some(before) = place {
            let (line, column) = position_after(before, 1, 1);
            ours = ours.at("SQL", line, Some(column));
        }
        Self {
            error: hint.into_iter().fold(ours, Error::hint).caused_by(error),
            unknown_name,
        }
    }
}

/// Fields are often named like SQL's own words, and files have hyphens.
fn syntax_hint(message: &str) -> Option<String> {
    let token = message
        .strip_prefix("near \"")?
        .strip_suffix("\": syntax error")?;
    if token == "-" {
        return Some("a table has _ where its file's name has -".to_owned());
    }
    let is_word = token.bytes().all(|byte| byte.is_ascii_alphabetic());
    is_word.then(|| format!("if that is a table or a column, write it as \"{token}\""))
}

fn unknown_name(message: &str) -> Option<String> {
    let starts = [
        "no such table: ",
        "no such column: ",
        "cannot join using column ",
    ];
    let rest = starts
        .iter()
        .find_map(|start| message.strip_prefix(start))?;
    let name = rest.rsplit_once(" - ").map_or(rest, |(name, _advice)| name);
    Some(name.trim_matches('"').to_owned())
}

impl From<Error> for SqlFault {
    fn from(error: Error) -> Self {
        Self {
            error,
            unknown_name: None,
        }
    }
}
