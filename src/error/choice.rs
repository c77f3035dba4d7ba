//! The answers to a question.

/// One way to settle an [`Question`](crate::Question).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    /// What happens if this is chosen.
    pub effect: String,
    /// The root table to rebuild with `flags`; `None` if they are added to the same command.
    pub rebuild: Option<String>,
    /// The command-line arguments that choose it.
    pub flags: Vec<String>,
}

impl Choice {
    /// The same command again, with these flags.
    pub(crate) fn new(flags: &[&str], effect: impl Into<String>) -> Self {
        Self { effect: effect.into(), rebuild: None, flags: flags.iter().map(|&flag| flag.to_owned()).collect() }
    }
}
