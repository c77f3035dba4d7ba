//! The answers to a question.

use crate::base::advice::flag_with;
use crate::base::words::counted;

const ANSWER: &str = "--answer";

/// One way to settle a [`Question`](crate::Question).
///
/// In a command with other files or tables, its flags are `--answer`s, which leave those alone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Choice {
    /// What happens if this is chosen.
    pub effect: String,
    /// The root table to rebuild with `flags` before the load is repeated; `None` if they are added to the same command.
    pub rebuild: Option<String>,
    /// The command-line arguments that choose it.
    pub flags: Vec<String>,
    /// The flags to leave out of the same command.
    pub without: Vec<&'static str>,
    /// How many documents it would replace or remove.
    pub documents_lost: u64,
}

impl Choice {
    /// The same command again, with these flags.
    pub(crate) fn new(flags: &[impl AsRef<str>], effect: impl Into<String>) -> Self {
        Self {
            effect: effect.into(),
            flags: flags.iter().map(|flag| flag.as_ref().to_owned()).collect(),
            ..Self::default()
        }
    }

    /// The same command again, without this flag.
    pub(crate) fn without(flag: &'static str, effect: impl Into<String>) -> Self {
        Self {
            effect: effect.into(),
            without: vec![flag],
            ..Self::default()
        }
    }

    pub(crate) fn rebuild(table: &str, flags: &[String], effect: &str) -> Self {
        Self {
            rebuild: Some(table.to_owned()),
            ..Self::new(flags, effect)
        }
    }

    /// Says in the effect how many documents the choice `verb`, which is "removes" or "replaces".
    pub(crate) fn losing(mut self, verb: &str, count: u64) -> Self {
        if count > 0 {
            self.documents_lost = count;
            self.effect += &format!(" ({verb} {})", counted(count, "document", "documents"));
        }
        self
    }

    /// Whether it has this flag or value, for the whole command or in an `--answer`.
    pub(crate) fn gives(&self, flag: &str) -> bool {
        let answer = format!(" {flag}");
        let is_it = |word: &String| word == flag || word.ends_with(&answer);
        self.flags.iter().any(is_it)
    }

    /// Makes its flags hold only for these files, folders or root tables. The first confinement stays.
    pub(crate) fn confine(&mut self, scopes: &[impl AsRef<str>]) {
        let is_confined = self.flags.iter().any(|flag| flag.starts_with(ANSWER));
        if is_confined || scopes.is_empty() || self.rebuild.is_some() {
            return;
        }
        let left_out = self.without.drain(..);
        let mut answers = Vec::from_iter(left_out.map(|flag| format!("without {flag}")));
        for word in self.flags.drain(..) {
            // `flag_with` joins a value that starts with a dash to its flag.
            match answers.last_mut().filter(|_| !word.starts_with('-')) {
                Some(flag) => *flag += &format!(" {word}"),
                None => answers.push(word),
            }
        }
        for scope in scopes {
            for answer in &answers {
                let scope = scope.as_ref();
                self.flags
                    .extend(flag_with(ANSWER, format!("{scope}: {answer}")));
            }
        }
    }
}
