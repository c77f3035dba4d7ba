//! Every path rule as one mechanism: a pattern, and what to do where it matches.

use super::{ColumnType, Matcher, Path, Rules};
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
            Action::Type(column_type) => return flag_with("--type", format!("{path}={column_type}")),
        };
        flag_with(flag, path)
    }

    /// Whether the rule changes the document itself, and not only its rows.
    pub fn reshapes(self) -> bool {
        matches!(self, Action::Parse | Action::Exclude)
    }
}

impl Rules {
    pub(crate) fn by_path(&self) -> Vec<(Path, Action)> {
        let lists = [
            (&self.parse, Action::Parse),
            (&self.exclude, Action::Exclude),
            (&self.flatten, Action::Flatten),
            (&self.keep_json, Action::KeepJson),
            (&self.map, Action::Map),
            (&self.no_map, Action::NoMap),
            (&self.share, Action::Share),
            (&self.carry, Action::Carry),
        ];
        let listed = lists.into_iter().flat_map(|(paths, action)| paths.iter().map(move |path| (path.clone(), action)));
        listed.chain(self.types.iter().map(|(path, &to)| (path.clone(), Action::Type(to)))).collect()
    }

    /// A matcher for the rules whose action is `wanted`.
    pub(crate) fn matcher(&self, wanted: impl Fn(Action) -> bool) -> Matcher<Action> {
        Matcher::new(self.by_path().into_iter().filter(|&(_, action)| wanted(action)))
    }
}
