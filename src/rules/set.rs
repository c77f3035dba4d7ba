//! The rules of one root table.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::choices::{ColumnType, Duplicates, Envelope, FileOrder, Names, SchemaMode};
use super::file_pattern::FilePattern;
use super::path::Path;
use super::setting::Setting;
use crate::json::hash::HashKind;

/// The rules of one root table. The database remembers them, so a later load needs none.
///
/// Each field is the command-line flag of the same name, and a key of a `--rules` file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Rules {
    /// These select the files, and the values in a file's path become fields of its documents.
    #[serde(alias = "from_path", skip_serializing_if = "Vec::is_empty")]
    #[serde(deserialize_with = "FilePattern::one_or_many")]
    pub from_path: Vec<FilePattern>,
    /// The documents are the values at this path.
    pub records: Option<Path>,
    /// These fields of the value around the records join each of them.
    #[serde(alias = "wrapper_field", skip_serializing_if = "Vec::is_empty")]
    pub wrapper_field: Vec<Path>,
    /// Each document is wrapped in a change event or a bulk action of this kind.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub envelope: Option<Envelope>,
    /// Strings here hold JSON or a Python literal.
    pub parse: Vec<Path>,
    /// Strings here are parsed if they hold an object or an array.
    #[serde(alias = "try_parse", skip_serializing_if = "Vec::is_empty")]
    pub try_parse: Vec<Path>,
    /// Values here are typed as DynamoDB or Firestore writes them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unwrap: Vec<Path>,
    /// Arrays in the list here are rows, named by the first or by the list that the value points to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub header: Vec<Setting>,
    /// Objects here hold a table's columns, and become its rows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub transpose: Vec<Path>,
    /// Strings here that spell a number become that number.
    #[serde(alias = "as_number", skip_serializing_if = "Vec::is_empty")]
    pub as_number: Vec<Path>,
    /// Scalars here become objects with the value as their one key.
    #[serde(alias = "as_object", skip_serializing_if = "Vec::is_empty")]
    pub as_object: Vec<Setting>,
    /// Values here are dropped before hashing.
    pub exclude: Vec<Path>,
    /// The fields that identify a document.
    pub key: Vec<Path>,
    /// With a key, a document replaces the stored one only if this field is not lower.
    pub newest: Option<Path>,
    /// With a key, a document that has this mark deletes the stored one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deleted: Option<Setting>,
    /// The hash behind the row ids.
    pub hash: Option<HashKind>,
    /// Seed the ids of each source with its name.
    #[serde(alias = "seed_filename")]
    pub seed_filename: bool,
    /// What equal documents in two sources are, where nothing else tells.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duplicates: Option<Duplicates>,
    /// With a key, which of two files has the newer version, where their names leave that open.
    #[serde(alias = "file_order", skip_serializing_if = "Vec::is_empty")]
    pub file_order: Vec<FileOrder>,
    /// Keep replaced and removed versions.
    pub history: bool,
    /// Objects here become columns of their parent.
    pub flatten: Vec<Path>,
    /// Objects here keep a table of their own, whatever `flatten` says.
    #[serde(alias = "no_flatten", skip_serializing_if = "Vec::is_empty")]
    pub no_flatten: Vec<Path>,
    /// Short arrays of scalars here become a column for each element.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub spread: Vec<Path>,
    /// A single value here is stored where the elements of a list would be.
    #[serde(alias = "as_list", skip_serializing_if = "Vec::is_empty")]
    pub as_list: Vec<Path>,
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
    /// Set once `--tidy` has chosen rules for the table, so that it does not choose again. It is no flag.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub tidied: bool,
    /// Set while the key is only `--tidy`'s guess, so that a document which would replace another's stops the load. It is no flag.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub guessed_key: bool,
    /// Set while `records` or the documents' `header` is only `--tidy`'s guess, so that a source which would lose
    /// data to it stops the load. It is no flag.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub guessed_documents: bool,
}

impl Rules {
    /// These rules with `other` on top: lists are joined, and where the two disagree it wins.
    pub fn merged(mut self, other: &Rules) -> Rules {
        // Other records have another wrapper.
        if other.records.is_some() && other.records != self.records && self.records.is_some() {
            self.wrapper_field.clear();
        }
        self.map.retain(|path| !other.no_map.contains(path));
        self.no_map.retain(|path| !other.map.contains(path));
        for (ours, theirs) in [
            (&mut self.wrapper_field, &other.wrapper_field),
            (&mut self.parse, &other.parse),
            (&mut self.try_parse, &other.try_parse),
            (&mut self.unwrap, &other.unwrap),
            (&mut self.transpose, &other.transpose),
            (&mut self.as_number, &other.as_number),
            (&mut self.exclude, &other.exclude),
            (&mut self.no_flatten, &other.no_flatten),
            (&mut self.spread, &other.spread),
            (&mut self.as_list, &other.as_list),
            (&mut self.flatten, &other.flatten),
            (&mut self.keep_json, &other.keep_json),
            (&mut self.map, &other.map),
            (&mut self.no_map, &other.no_map),
            (&mut self.share, &other.share),
            (&mut self.carry, &other.carry),
        ] {
            join(ours, theirs);
        }
        // Like `records`, the header of the documents themselves gives way to another.
        let is_of_documents = |header: &Setting| header.path.steps.is_empty();
        if other.header.iter().any(is_of_documents) {
            self.header.retain(|header| !is_of_documents(header));
        }
        if other.records.is_some() || other.header.iter().any(is_of_documents) {
            self.guessed_documents = other.guessed_documents;
        }
        join(&mut self.header, &other.header);
        join(&mut self.as_object, &other.as_object);
        if !other.key.is_empty() {
            self.key.clone_from(&other.key);
            self.key.sort();
            self.key.dedup();
            self.guessed_key = other.guessed_key;
        }
        if !other.from_path.is_empty() {
            self.from_path.clone_from(&other.from_path);
        }
        for &order in &other.file_order {
            self.file_order
                .retain(|old| old.is_of_dates() != order.is_of_dates());
            self.file_order.push(order);
        }
        self.types.extend(other.types.clone());
        self.records = other.records.clone().or(self.records);
        self.newest = other.newest.clone().or(self.newest);
        self.deleted = other.deleted.clone().or(self.deleted);
        self.envelope = other.envelope.or(self.envelope);
        self.duplicates = other.duplicates.or(self.duplicates);
        self.hash = other.hash.or(self.hash);
        self.max_depth = other.max_depth.or(self.max_depth);
        self.names = other.names.or(self.names);
        self.schema = other.schema.or(self.schema);
        self.seed_filename |= other.seed_filename;
        self.history |= other.history;
        self.tidied |= other.tidied;
        self
    }

    /// Only the rules that say what the documents are and what identifies them.
    pub(crate) fn without_layout(&self) -> Rules {
        Rules {
            flatten: Vec::new(),
            no_flatten: Vec::new(),
            keep_json: Vec::new(),
            spread: Vec::new(),
            as_list: Vec::new(),
            max_depth: None,
            map: Vec::new(),
            no_map: Vec::new(),
            share: Vec::new(),
            carry: Vec::new(),
            types: BTreeMap::new(),
            names: None,
            ..self.clone()
        }
    }
}

fn join<T: Clone + Ord>(ours: &mut Vec<T>, theirs: &[T]) {
    let mut known: BTreeSet<&T> = ours.iter().collect();
    let added: Vec<T> = theirs
        .iter()
        .filter(|rule| known.insert(rule))
        .cloned()
        .collect();
    ours.extend(added);
}
