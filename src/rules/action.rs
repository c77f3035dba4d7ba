//! Every path rule as one mechanism: a pattern, and what to do where it matches.

use super::choices::ColumnType;
use super::path::Path;
use crate::base::advice::flag_with;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PathRule {
    Parse,
    TryParse,
    Unwrap,
    Header,
    Transpose,
    AsNumber,
    AsObject,
    Exclude,
    Flatten,
    NoFlatten,
    KeepJson,
    Spread,
    AsList,
    Map,
    NoMap,
    Share,
    Carry,
    Type(ColumnType),
}

impl PathRule {
    pub fn flag_name(self) -> &'static str {
        match self {
            PathRule::Parse => "--parse",
            PathRule::TryParse => "--try-parse",
            PathRule::Unwrap => "--unwrap",
            PathRule::Header => "--header",
            PathRule::Transpose => "--transpose",
            PathRule::AsNumber => "--as-number",
            PathRule::AsObject => "--as-object",
            PathRule::Exclude => "--exclude",
            PathRule::Flatten => "--flatten",
            PathRule::NoFlatten => "--no-flatten",
            PathRule::KeepJson => "--keep-json",
            PathRule::Spread => "--spread",
            PathRule::AsList => "--as-list",
            PathRule::Map => "--map",
            PathRule::NoMap => "--no-map",
            PathRule::Share => "--share",
            PathRule::Carry => "--carry",
            PathRule::Type(_) => "--type",
        }
    }

    /// The flag and the path that name this rule in a message. `Rules::flags` has what a command needs.
    pub fn flag(self, path: &Path) -> Vec<String> {
        match self {
            PathRule::Type(to) => flag_with(self.flag_name(), format!("{path}={to}")),
            _ => flag_with(self.flag_name(), path),
        }
    }

    /// Whether the rule changes the document itself, and not only its rows.
    pub fn reshapes(self) -> bool {
        matches!(
            self,
            PathRule::Parse
                | PathRule::TryParse
                | PathRule::Unwrap
                | PathRule::Header
                | PathRule::Transpose
                | PathRule::AsNumber
                | PathRule::AsObject
                | PathRule::Exclude
        )
    }

    /// Whether the rule at this path says what the documents are, so that the reader applies it.
    pub fn makes_documents(self, path: &Path) -> bool {
        matches!(self, PathRule::Header | PathRule::Transpose) && path.steps.is_empty()
    }
}
