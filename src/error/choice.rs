//! The answers to a question.

/// One way to settle a [`Question`](crate::Question).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Choice {
    /// What happens if this is chosen.
    pub effect: String,
    /// The root table to rebuild with `flags` before the load is repeated; `None` if they are added to the same command.
    pub rebuild: Option<String>,
    /// The command-line arguments that choose it.
    pub flags: Vec<String>,
    /// The flags, without a value, to leave out of the same command.
    pub without: Vec<&'static str>,
    /// If there are any, `flags` are for a load of these inputs alone, after which the whole load is repeated.
    pub inputs: Vec<String>,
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

    pub(crate) fn rebuild(table: &str, flags: &[String], effect: &str) -> Self {
        Self {
            rebuild: Some(table.to_owned()),
            ..Self::new(flags, effect)
        }
    }
}
