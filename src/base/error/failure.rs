//! The one error type: where it happened, what happened, and what to do.

use std::fmt;
use std::sync::Arc;

use super::choice::Choice;
use super::input_question::InputQuestion;
use super::question::Question;
use crate::base::password::without_password;

/// The result of everything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for a caller that acts on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An input is malformed or past a limit.
    Input,
    /// The options make no sense, whatever the data.
    Usage,
    /// The request could mean two things; [`Error::choices`] lists them.
    Decision,
    /// The database or its server failed, or it is not one that this version can use.
    Database,
    /// Another connection holds the database's lock.
    Locked,
    /// Reading or writing a file failed.
    Io,
    /// Whoever read the output has closed it.
    ClosedPipe,
    /// The caller cancelled the work.
    Interrupted,
    /// A load into Delta tables is recorded, and not yet in all of them. The next load finishes it.
    /// Or a change to a SQLite file is committed, and what it excludes is not yet erased. A rebuild finishes that.
    /// Or a PostgreSQL server was lost during the commit, and has all of the change or none.
    Unfinished,
}

/// A position in an input. Lines and columns count from 1, columns in characters.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The input as the user named it.
    pub source: String,
    /// The line, or the row number of a query.
    pub line: u64,
    /// The column, where one is known.
    pub column: Option<u64>,
}

/// A failure. Its texts quote user data, so escape them before showing them on a terminal.
#[derive(Clone, Debug)]
pub struct Error(Box<ErrorDetails>);

#[derive(Clone, Debug)]
struct ErrorDetails {
    kind: ErrorKind,
    place: Option<Place>,
    message: String,
    hints: Vec<String>,
    /// The ways in which documents break a frozen schema or `--require`, without their values.
    violations: Vec<String>,
    remedy: Option<&'static str>,
    choices: Vec<Choice>,
    question: Option<Question>,
    /// What `about` first named.
    subject: Option<String>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    /// An error with no place and no hint yet.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(ErrorDetails {
            kind,
            place: None,
            message: message.into(),
            hints: Vec::new(),
            violations: Vec::new(),
            remedy: None,
            choices: Vec::new(),
            question: None,
            subject: None,
            source: None,
        }))
    }

    /// Keeps the failure behind this one, for [`std::error::Error::source`].
    pub(crate) fn caused_by(
        mut self,
        source: impl std::error::Error + Send + Sync + 'static,
    ) -> Self {
        self.0.source = Some(Arc::new(source));
        self
    }

    pub(crate) fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn database(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Database, message)
    }

    /// Something that denest's own steps should have ruled out. Going on would lose data.
    pub(crate) fn internal(what: &str) -> Self {
        Self::database(format!("{what}; this is a fault in denest"))
    }

    pub(crate) fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted")
    }

    /// Adds a line that says more, or says what to do.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hints.push(hint.into());
        self
    }

    /// Puts the name of the thing that failed before the message. An address is named without its password.
    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        if self.0.place.is_none() && self.0.kind != ErrorKind::Interrupted {
            let subject = without_password(&subject.to_string());
            self.0.message = format!("{subject}: {}", self.0.message);
            self.0.subject.get_or_insert(subject);
        }
        self
    }

    /// Gives it a place in a file.
    pub fn at(mut self, source: &str, line: u64, column: Option<u64>) -> Self {
        self.0.place = Some(Place {
            source: source.to_owned(),
            line,
            column,
        });
        self
    }

    pub(crate) fn with_message(mut self, message: String) -> Self {
        self.0.message = message;
        self.0.source = None;
        self
    }

    pub(crate) fn with_violations(mut self, violations: Vec<String>) -> Self {
        self.0.violations = violations;
        self
    }

    pub(crate) fn violations(&self) -> &[String] {
        &self.0.violations
    }

    pub(crate) fn with_hints(mut self, hints: Vec<String>) -> Self {
        self.0.hints = hints;
        self
    }

    /// Says how the same command could be made to go on.
    pub(crate) fn with_remedy(mut self, remedy: &'static str) -> Self {
        self.0.remedy = Some(remedy);
        self
    }

    /// The choices that lose no document come first.
    pub(crate) fn with_choice(mut self, choice: Choice) -> Self {
        self.0.choices.push(choice);
        self.0
            .choices
            .sort_by_key(|choice| choice.documents_lost > 0);
        self
    }

    /// Says how many documents the choice with this flag `verb`, which is "removes" or "replaces".
    pub(crate) fn losing(mut self, flag: &str, verb: &str, count: u64) -> Self {
        match self.0.choices.iter().position(|choice| choice.gives(flag)) {
            Some(position) => {
                let choice = self.0.choices.remove(position);
                self.with_choice(choice.losing(verb, count))
            }
            None => self,
        }
    }

    /// Makes every choice hold only for these files, folders or root tables.
    pub(crate) fn confined_to(mut self, scopes: &[impl AsRef<str>]) -> Self {
        for choice in self.choices_mut() {
            choice.confine(scopes);
        }
        self
    }

    pub(crate) fn take_choices(&mut self) -> Vec<Choice> {
        std::mem::take(&mut self.0.choices)
    }

    pub(crate) fn choices_mut(&mut self) -> &mut [Choice] {
        &mut self.0.choices
    }

    /// The input that it is about, as the user named it.
    pub(crate) fn subject(&self) -> Option<&str> {
        let of_place = self.place().map(|place| place.source.as_str());
        of_place.or(self.0.subject.as_deref())
    }

    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Where in the input it happened.
    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    /// The cause, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Further lines: samples, and what to do.
    pub fn hints(&self) -> &[String] {
        &self.0.hints
    }

    /// What a flag could do about a bad document, or why none can.
    pub fn remedy(&self) -> Option<&'static str> {
        self.0.remedy
    }

    /// What a decision is about.
    pub fn question(&self) -> Option<&Question> {
        self.0.question.as_ref()
    }

    /// The ways to settle a decision.
    pub fn choices(&self) -> &[Choice] {
        &self.0.choices
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.source, self.line)?;
        self.column.map_or(Ok(()), |column| write!(f, ":{column}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = self.place() {
            write!(f, "{place}: ")?;
        }
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.source.as_deref()?)
    }
}

impl From<Question> for Error {
    fn from(question: Question) -> Self {
        let mut error = Self::new(ErrorKind::Decision, question.to_string());
        error.0.choices = question.choices();
        error.0.question = Some(question);
        error
    }
}

impl From<InputQuestion> for Error {
    fn from(question: InputQuestion) -> Self {
        Question::Input(question).into()
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        match error.downcast::<Error>() {
            Ok(ours) => ours,
            Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => {
                Self::new(ErrorKind::ClosedPipe, error.to_string()).caused_by(error)
            }
            Err(error) => Self::new(ErrorKind::Io, error.to_string()).caused_by(error),
        }
    }
}
