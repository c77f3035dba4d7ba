//! Every path rule as one mechanism: a pattern, and what to do where it matches.

use super::choices::ColumnType;
use super::path::Path;
use crate::advice::flag_with;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Parse,
    Exclude,
    Flatten,
    KeepJson,
    Map,
    NoMap,
    Share,
    Carry,
    Type(ColumnType),
}

impl Action {
    /// The flag and the value that say this rule.
    pub fn flag(self, path: &Path) -> Vec<String> {
        let flag = match self {
            Action::Parse => "--parse",
            Action::Exclude => "--exclude",
            Action::Flatten => "--flatten",
            Action::KeepJson => "--keep-json",
            Action::Map => "--map",
            Action::NoMap => "--no-map",
            Action::Share => "--share",
            Action::Carry => "--carry",
            Action::Type(column_type) => {
                return flag_with("--type", format!("{path}={column_type}"));
            }
        };
        flag_with(flag, path)
    }

    /// Whether the rule changes the document itself, and not only its rows.
    pub fn reshapes(self) -> bool {
        matches!(self, Action::Parse | Action::Exclude)
    }
}
