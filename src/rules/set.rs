//! The rules of one root table.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::action::Action;
use super::choices::{ColumnType, Duplicates, HashKind, Names, SchemaMode};
use super::matcher::Matcher;
use super::path::Path;
use crate::advice::flag_with;
use crate::error::{Error, Result};

/// The rules of one root table. The database remembers them, so a later load needs none.
///
/// Each field is the command-line flag of the same name, and a key of a `--rules` file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Rules {
    /// The documents are the values at this path.
    pub records: Option<Path>,
    /// Strings here hold JSON.
    pub parse: Vec<Path>,
    /// Values here are dropped before hashing.
    pub exclude: Vec<Path>,
    /// The fields that identify a document.
    pub key: Vec<Path>,
    /// With a key, a document replaces the stored one only if this field is not lower.
    pub newest: Option<Path>,
    /// The hash behind the row ids.
    pub hash: Option<HashKind>,
    /// Seed the ids of each source with its name.
    #[serde(alias = "seed_filename")]
    pub seed_filename: bool,
    /// What equal documents in two sources are, where nothing else tells.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duplicates: Option<Duplicates>,
    /// Keep replaced and removed versions.
    pub history: bool,
    /// Objects here become columns of their parent.
    pub flatten: Vec<Path>,
    /// Values here stay one column of JSON text.
    #[serde(alias = "keep_json")]
    pub keep_json: Vec<Path>,
    /// Everything nested deeper than this many levels stays JSON text.
    #[serde(alias = "max_depth")]
    pub max_depth: Option<usize>,
    /// Objects here are maps: one row an entry.
    pub map: Vec<Path>,
    /// Objects here are records: one column a key.
    #[serde(alias = "no_map")]
    pub no_map: Vec<Path>,
    /// Equal objects here are stored once.
    pub share: Vec<Path>,
    /// These fields of the document are copied onto its child rows.
    pub carry: Vec<Path>,
    /// Values here are converted for querying.
    #[serde(rename = "type")]
    pub types: BTreeMap<Path, ColumnType>,
    /// How child tables are named.
    pub names: Option<Names>,
    /// What a new field or type does.
    pub schema: Option<SchemaMode>,
}

impl Rules {
    /// These rules with `other` on top: lists are joined, and where the two disagree it wins.
    pub fn merged(mut self, other: &Rules) -> Rules {
        self.map.retain(|path| !other.no_map.contains(path));
        self.no_map.retain(|path| !other.map.contains(path));
        for (ours, theirs) in [
            (&mut self.parse, &other.parse),
            (&mut self.exclude, &other.exclude),
            (&mut self.flatten, &other.flatten),
            (&mut self.keep_json, &other.keep_json),
            (&mut self.map, &other.map),
            (&mut self.no_map, &other.no_map),
            (&mut self.share, &other.share),
            (&mut self.carry, &other.carry),
        ] {
            for path in theirs {
                if !ours.contains(path) {
                    ours.push(path.clone());
                }
            }
        }
        if !other.key.is_empty() {
            self.key.clone_from(&other.key);
            self.key.sort();
            self.key.dedup();
        }
        self.types.extend(other.types.clone());
        self.records = other.records.clone().or(self.records);
        self.newest = other.newest.clone().or(self.newest);
        self.duplicates = other.duplicates.or(self.duplicates);
        self.hash = other.hash.or(self.hash);
        self.max_depth = other.max_depth.or(self.max_depth);
        self.names = other.names.or(self.names);
        self.schema = other.schema.or(self.schema);
        self.seed_filename |= other.seed_filename;
        self.history |= other.history;
        self
    }

    /// Only the rules that say what the documents are and what identifies them.
    pub(crate) fn without_layout(&self) -> Rules {
        let Rules {
            records,
            parse,
            exclude,
            key,
            newest,
            hash,
            seed_filename,
            duplicates,
            history,
            schema,
            ..
        } = self.clone();
        Rules {
            records,
            parse,
            exclude,
            key,
            newest,
            hash,
            seed_filename,
            duplicates,
            history,
            schema,
            ..Rules::default()
        }
    }

    /// Refuses rules that no data could make sense of.
    pub(crate) fn check(&self) -> Result<()> {
        for (flag, paths) in [
            ("--key", self.key.as_slice()),
            ("--newest", self.newest.as_slice()),
            ("--carry", &self.carry),
        ] {
            if let Some(path) = paths.iter().find(|path| path.keys().is_none()) {
                return Err(Error::usage(format!(
                    "{flag} {path}: this names one field, so it takes no `*`"
                )));
            }
        }
        for (flag, paths) in [
            ("--exclude", &self.exclude),
            ("--keep-json", &self.keep_json),
            ("--share", &self.share),
            ("--carry", &self.carry),
        ] {
            if paths.contains(&Path::default()) {
                return Err(Error::usage(format!(
                    "{flag} needs a path inside the document, not `.`"
                )));
            }
        }
        if self.newest.is_some() && self.key.is_empty() {
            return Err(Error::usage(
                "--newest needs --key, to tell which documents are versions of each other",
            ));
        }
        Ok(())
    }

    /// The flags that make `rebuild` arrive at these rules.
    pub(crate) fn rebuild_flags(&self) -> Vec<String> {
        let single = [
            ("--hash", self.hash.map(|hash| hash.to_string())),
            ("--names", self.names.map(|names| names.to_string())),
            ("--max-depth", self.max_depth.map(|depth| depth.to_string())),
        ];
        let by_path = self
            .by_path()
            .into_iter()
            .map(|(path, action)| action.flag(&path));
        let keys = self.key.iter().map(|path| flag_with("--key", path));
        let single = single
            .into_iter()
            .filter_map(|(flag, value)| Some(flag_with(flag, value?)));
        by_path.chain(keys).chain(single).flatten().collect()
    }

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
        let listed = lists
            .into_iter()
            .flat_map(|(paths, action)| paths.iter().map(move |path| (path.clone(), action)));
        listed
            .chain(
                self.types
                    .iter()
                    .map(|(path, &to)| (path.clone(), Action::Type(to))),
            )
            .collect()
    }

    /// A matcher for the rules whose action is `wanted`.
    pub(crate) fn matcher(&self, wanted: impl Fn(Action) -> bool) -> Matcher<Action> {
        Matcher::new(
            self.by_path()
                .into_iter()
                .filter(|&(_, action)| wanted(action)),
        )
    }
}
