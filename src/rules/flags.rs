//! How each type of rule is a flag.

use std::collections::BTreeMap;
use std::str::FromStr;

use clap::{Arg, ArgAction, ArgMatches};

use super::column_type::ColumnType;
use super::declaration::Declaration;
use super::path::Path;
use crate::base::error::{Error, Result};

/// It can be repeated, although its field holds only the first path.
const RECORDS_FLAG: &str = "--records";

/// The rules whose flags stand together in help. A command takes all of a group, or none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RuleGroup {
    /// What a later load does.
    Reloads,
    /// The seed of a source's ids.
    Seed,
    /// What the ids are made from.
    Ids,
    /// What the documents and their values are.
    Document,
    /// What a single column holds.
    Leaves,
    /// Which tables there are.
    Tables,
}

impl Declaration {
    fn name(&self) -> &'static str {
        self.flag.trim_start_matches('-')
    }
}

pub trait FlagValue: Sized {
    /// What one use of the flag gives.
    type Parsed: Clone + Send + Sync + 'static;
    const ACTION: ArgAction;

    fn collect(given: Vec<Self::Parsed>) -> Result<Self>;

    fn flag(rule: &Declaration, help: &'static str) -> Arg {
        let action = match rule.flag {
            RECORDS_FLAG => ArgAction::Append,
            _ => Self::ACTION,
        };
        Arg::new(rule.name())
            .long(rule.name())
            .value_name(rule.value_name)
            .help(help.trim())
            .action(action)
    }

    /// The rule is unset if the command does not have its flag.
    fn read(rule: &Declaration, given: &ArgMatches) -> Result<Self> {
        let values = given.try_get_many(rule.name()).unwrap_or_default();
        Self::collect(values.into_iter().flatten().cloned().collect())
    }
}

impl FlagValue for bool {
    type Parsed = bool;
    const ACTION: ArgAction = ArgAction::SetTrue;

    fn collect(given: Vec<bool>) -> Result<Self> {
        Ok(given.contains(&true))
    }
}

impl<T: Clone + Send + Sync + 'static> FlagValue for Option<T> {
    type Parsed = T;
    const ACTION: ArgAction = ArgAction::Set;

    fn collect(mut given: Vec<T>) -> Result<Self> {
        Ok(given.pop())
    }
}

impl<T: Clone + Send + Sync + 'static> FlagValue for Vec<T> {
    type Parsed = T;
    const ACTION: ArgAction = ArgAction::Append;

    fn collect(given: Vec<T>) -> Result<Self> {
        Ok(given)
    }
}

impl FlagValue for BTreeMap<Path, ColumnType> {
    type Parsed = TypedPath;
    const ACTION: ArgAction = ArgAction::Append;

    fn collect(given: Vec<TypedPath>) -> Result<Self> {
        let mut types = BTreeMap::new();
        for TypedPath(path, to) in given {
            if let Some(earlier) = types.insert(path.clone(), to)
                && earlier != to
            {
                let message = format!("--type {path}={to} contradicts --type {path}={earlier}");
                return Err(Error::usage(message));
            }
        }
        Ok(types)
    }
}

#[derive(Clone)]
pub struct TypedPath(Path, ColumnType);

impl FromStr for TypedPath {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let expected = || Error::usage("expected PATH=TYPE, such as price=real");
        let (path, to) = text.rsplit_once('=').ok_or_else(expected)?;
        Ok(Self(path.parse()?, to.parse()?))
    }
}
