//! The table of rules. Each is declared here and nowhere else; `declare_rules` explains the columns.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::choices::{Dates, Duplicates, Envelope, FileOrder, Ids, Names, SchemaMode};
use super::column_type::ColumnType;
use super::declaration::Check::{
    HasName, HasPairFields, HasPeriod, HasValue, Inside, NamesBesideRows, Needs, OneField,
    OnePerPath,
};
use super::declaration::{Decides, Declaration, declare_rules};
use super::file_pattern::FilePattern;
#[cfg(feature = "cli")]
use super::flags::{FlagValue, RuleGroup};
use super::marks::TidyMarks;
use super::naming::{self, Case};
use super::path::Path;
use super::setting::Setting;
use super::values::{self, AtPaths, RuleValue, if_unset, never};
use crate::base::error::{Error, Result};
use crate::json::hash::HashKind;

declare_rules! {
    /// Select files and add fields from their paths: '{channel}/{day}.json', with TABLE: in front to name the table
    #[serde(deserialize_with = "FilePattern::one_or_many")]
    from_path: Vec<FilePattern> {
        flag: "from-path" "PATTERN", group: Document,
        decides: Loads, rank: 6, merge: replace, omit: "if_unset", checks: [],
    }
    /// The documents are the records of that list in a wrapper; repeat it for a table for each list
    #[serde(skip)]
    records: Option<Path> {
        flag: "records" "PATH", group: Document,
        decides: Documents, rank: 1, merge: replace, omit: "never", checks: [],
    }
    /// With --records, copy this field of the wrapper into each record
    wrapper_field: Vec<Path> {
        flag: "wrapper-field" "PATH", group: Document,
        decides: Documents, rank: 1, merge: join, omit: "if_unset",
        checks: [OneField, Inside, Needs("--records", "to say what the wrapper is around")],
    }
    /// Take each document out of its change event or bulk action
    envelope: Option<Envelope> {
        flag: "envelope" "KIND", group: Document,
        decides: Documents, rank: 0, merge: replace, omit: "if_unset", checks: [],
    }
    /// Give each value of this field a root table of its own
    table_by: Option<Path> {
        flag: "table-by" "PATH", group: Document,
        decides: Documents, rank: 2, merge: replace, omit: "if_unset", checks: [OneField],
    }
    /// A string there holds JSON or a Python literal: treat it as that value
    parse: Vec<Path> {
        flag: "parse" "PATH", group: Document, action: Parse,
        decides: Values, rank: 1, merge: join, omit: "never", checks: [],
    }
    /// Parse the strings there that hold an object or an array, and keep the others
    try_parse: Vec<Path> {
        flag: "try-parse" "PATH", group: Document, action: TryParse,
        decides: Values, rank: 1, merge: join, omit: "if_unset", checks: [],
    }
    /// That list has pairs with these two fields: turn it into an object
    pivot: Vec<Setting> {
        flag: "pivot" "PATH=NAME:VALUE", group: Document, action: Pivot,
        decides: Values, rank: 1, merge: join, omit: "if_unset",
        checks: [HasPairFields, OnePerPath],
    }
    /// The values there are typed, as DynamoDB, Firestore, GA4 and OpenTelemetry write them: make them plain
    unwrap: Vec<Path> {
        flag: "unwrap" "PATH", group: Document, action: Unwrap,
        decides: Values, rank: 1, merge: join, omit: "if_unset", checks: [],
    }
    /// The arrays in that list are rows: name their cells by the first, or by the list NAMES beside it
    header: Vec<Setting> {
        flag: "header" "PATH[=NAMES]", group: Document, action: Header,
        decides: DocumentsOrValues, rank: 3, merge: join, omit: "if_unset",
        checks: [NamesBesideRows, OnePerPath],
    }
    /// That object holds a table's columns: turn it into a list of rows
    transpose: Vec<Path> {
        flag: "transpose" "PATH", group: Document, action: Transpose,
        decides: DocumentsOrValues, rank: 1, merge: join, omit: "if_unset", checks: [],
    }
    /// Strings there that spell a number become that number
    as_number: Vec<Path> {
        flag: "as-number" "PATH", group: Document, action: AsNumber,
        decides: Values, rank: 1, merge: join, omit: "if_unset", checks: [],
    }
    /// A scalar there becomes an object with this one field
    as_object: Vec<Setting> {
        flag: "as-object" "PATH=NAME", group: Document, action: AsObject,
        decides: Values, rank: 3, merge: join, omit: "if_unset",
        checks: [HasValue, OnePerPath],
    }
    /// Drop that field before anything is hashed or stored
    exclude: Vec<Path> {
        flag: "exclude" "PATH", group: Document, action: Exclude,
        decides: Values, rank: 1, merge: join, omit: "never", checks: [Inside],
    }
    /// Keep this, and drop all that no --only names
    only: Vec<Path> {
        flag: "only" "PATH", group: Document, action: Only,
        decides: Values, rank: 1, merge: join, omit: "if_unset", checks: [Inside],
    }
    /// Replace the value with its HMAC-SHA-256 under the key in DENEST_MASK_KEY
    mask: Vec<Path> {
        flag: "mask" "PATH", group: Document, action: Mask,
        decides: Values, rank: 1, merge: join, omit: "if_unset", checks: [Inside],
    }
    /// A document in which this is missing or null is bad
    require: Vec<Path> {
        flag: "require" "PATH", group: Document,
        decides: Layout, rank: 3, merge: join, omit: "if_unset", checks: [OneField, Inside],
    }
    /// The field that identifies a document; repeat it for a composite key
    key: Vec<Path> {
        flag: "key" "PATH", group: Ids,
        decides: Key, rank: 4, merge: replace_sorted, omit: "never", checks: [OneField],
    }
    /// With a key, replace a stored document only if this field is not lower
    newest: Option<Path> {
        flag: "newest" "PATH", group: Reloads,
        decides: Versions, rank: 6, merge: replace, omit: "never",
        checks: [OneField, Needs("--key", "to tell which documents are versions of each other")],
    }
    /// With a key, a document deletes the stored one if this field is set, or has this value
    deleted: Option<Setting> {
        flag: "deleted" "PATH[=VALUE]", group: Reloads,
        decides: Versions, rank: 6, merge: replace, omit: "if_unset",
        checks: [OneField, Inside, Needs("--key", "to tell which document is deleted")],
    }
    /// The hash behind the ids
    hash: Option<HashKind> {
        flag: "hash" "HASH", group: Ids,
        decides: Ids, rank: 4, merge: replace, omit: "never", checks: [],
    }
    /// What SQLite rows have as ids
    ids: Option<Ids> {
        flag: "ids" "KIND", group: Ids,
        decides: Ids, rank: 4, merge: replace, omit: "if_unset", checks: [],
    }
    /// Use each source's name as its seed
    seed_filename: bool {
        flag: "seed-filename", group: Seed,
        decides: Loads, rank: 6, merge: replace, omit: "never", checks: [],
    }
    /// What equal documents in two sources are, where nothing else tells; it is remembered
    duplicates: Option<Duplicates> {
        flag: "duplicates" "ANSWER", group: Reloads,
        decides: Loads, rank: 6, merge: replace, omit: "if_unset", checks: [],
    }
    /// With a key, which of two files is the newer, where their names leave that open; it is remembered
    file_order: Vec<FileOrder> {
        flag: "file-order" "BY", group: Reloads,
        decides: Loads, rank: 6, merge: replace_same_kind, omit: "if_unset", checks: [],
    }
    /// Keep replaced and removed versions, from now on
    history: bool {
        flag: "history", group: Reloads,
        decides: Loads, rank: 6, merge: replace, omit: "never", checks: [],
    }
    /// Make that object's fields columns of its parent; '**' for all
    flatten: Vec<Path> {
        flag: "flatten" "PATH", group: Tables, action: Flatten,
        decides: Layout, rank: 1, merge: join, omit: "never", checks: [],
    }
    /// That object keeps its own table, whatever --flatten says
    no_flatten: Vec<Path> {
        flag: "no-flatten" "PATH", group: Tables, action: NoFlatten,
        decides: Layout, rank: 1, merge: join, omit: "if_unset", checks: [],
    }
    /// That list has at most one element: make that columns of its parent
    flatten_list: Vec<Path> {
        flag: "flatten-list" "PATH", group: Tables, action: FlattenList,
        decides: Layout, rank: 2, merge: join, omit: "if_unset", checks: [Inside],
    }
    /// Make each element of a short array there a column
    spread: Vec<Path> {
        flag: "spread" "PATH", group: Tables, action: Spread,
        decides: Layout, rank: 2, merge: join, omit: "if_unset", checks: [],
    }
    /// Store a single value there in the table of a list's elements
    as_list: Vec<Path> {
        flag: "as-list" "PATH", group: Tables, action: AsList,
        decides: Layout, rank: 2, merge: join, omit: "if_unset", checks: [Inside],
    }
    /// Keep it as one column of JSON text
    keep_json: Vec<Path> {
        flag: "keep-json" "PATH", group: Leaves, action: KeepJson,
        decides: Layout, rank: 1, merge: join, omit: "never", checks: [Inside],
    }
    /// Keep everything below N levels as JSON text; 0 gives one table
    max_depth: Option<usize> {
        flag: "max-depth" "N", group: Leaves,
        decides: Layout, rank: 5, merge: replace, omit: "never", checks: [],
    }
    /// That object's names are data: store a row for each field
    map: Vec<Path> {
        flag: "map" "PATH", group: Tables, action: Map,
        decides: Layout, rank: 2, merge: join, omit: "never", checks: [],
    }
    /// That object is a map whose values are lists: store a row an element, with its __key__
    map_of_lists: Vec<Path> {
        flag: "map-of-lists" "PATH", group: Tables, action: MapOfLists,
        decides: Layout, rank: 2, merge: join, omit: "if_unset", checks: [],
    }
    /// That object's names are not data: store a column for each field
    no_map: Vec<Path> {
        flag: "no-map" "PATH", group: Tables, action: NoMap,
        decides: Layout, rank: 2, merge: join, omit: "never", checks: [],
    }
    /// Store equal objects once, with a link table
    share: Vec<Path> {
        flag: "share" "PATH", group: Tables, action: Share,
        decides: Layout, rank: 2, merge: join, omit: "never", checks: [Inside],
    }
    /// Copy that field of the document onto its child rows
    carry: Vec<Path> {
        flag: "carry" "PATH", group: Tables, action: Carry,
        decides: Layout, rank: 2, merge: join, omit: "never",
        checks: [OneField, Inside],
    }
    /// In Parquet and Delta, put the rows into a folder for each value of that field, or for each day or month of it
    partition_by: Option<Setting> {
        flag: "partition-by" "PATH[=day|month]", group: Reloads,
        decides: Layout, rank: 4, merge: replace, omit: "if_unset",
        checks: [OneField, Inside, HasPeriod],
    }
    /// Convert the values there to text, integer, real, decimal(P,S), date, timestamp, or timestamp:s, :ms, :us, :ns, :local or :try
    #[serde(rename(deserialize = "type"))]
    types: BTreeMap<Path, ColumnType> {
        flag: "type" "PATH=TYPE", group: Leaves, action: Type(ColumnType),
        decides: Layout, rank: 3, merge: replace_by_path, omit: "never", checks: [],
    }
    /// What new columns of ISO dates and timestamps are, where the destination has types; it is remembered
    dates: Option<Dates> {
        flag: "dates" "HOW", group: Leaves,
        decides: Loads, rank: 6, merge: replace, omit: "if_unset", checks: [],
    }
    /// Give root rows __load__, __loaded_at__ and __source__, from now on
    lineage: bool {
        flag: "lineage", group: Leaves,
        decides: Loads, rank: 6, merge: replace, omit: "if_unset", checks: [],
    }
    /// How child tables are named
    names: Option<Names> {
        flag: "names" "BY", group: Tables,
        decides: Layout, rank: 4, merge: replace, omit: "never", checks: [],
    }
    /// Spell the fields' names this way in the names of tables and columns
    case: Option<Case> {
        flag: "case" "CASE", group: Leaves,
        decides: Layout, rank: 4, merge: replace, omit: "if_unset", checks: [],
    }
    /// Give that column or table this name
    #[serde(deserialize_with = "naming::list_or_table")]
    rename: Vec<Setting> {
        flag: "rename" "PATH=NAME", group: Leaves,
        decides: Layout, rank: 4, merge: replace_same_path, omit: "if_unset",
        checks: [Inside, HasName, OnePerPath],
    }
    /// What a new field or type does
    schema: Option<SchemaMode> {
        flag: "schema" "MODE", group: Reloads,
        decides: Loads, rank: 6, merge: replace, omit: "never", checks: [],
    }
}

impl Rules {
    pub(crate) fn has_integer_ids(&self) -> bool {
        self.ids == Some(Ids::Integer)
    }

    pub(crate) fn detects_times(&self) -> bool {
        self.dates != Some(Dates::Text)
    }

    /// Only a SQLite database can give rows numbers. `what` names something else.
    pub(crate) fn refuse_integer_ids(&self, what: impl Display) -> Result<()> {
        if !self.has_integer_ids() {
            return Ok(());
        }
        let message = format!("--ids integer does not work with {what}");
        Err(Error::usage(message).hint("leave it out, or load into SQLite"))
    }

    /// These rules with `other` on top: lists are joined, and where the two disagree it wins.
    pub fn merged(mut self, other: &Rules) -> Rules {
        // Other records have another wrapper.
        if other.records.is_some() && other.records != self.records && self.records.is_some() {
            self.wrapper_field.clear();
        }
        self.map.retain(|path| !other.no_map.contains(path));
        self.no_map.retain(|path| !other.map.contains(path));
        // Like `records`, the header of the documents themselves gives way to another.
        let is_of_documents = |header: &Setting| header.path.steps.is_empty();
        if other.header.iter().any(is_of_documents) {
            self.header.retain(|header| !is_of_documents(header));
        }
        if other.records.is_some() || other.header.iter().any(is_of_documents) {
            self.marks.guessed_documents = other.marks.guessed_documents;
        }
        if !other.key.is_empty() {
            self.marks.guessed_key = other.marks.guessed_key;
        }
        self.marks.tidied |= other.marks.tidied;
        values::join(&mut self.marks.narrow_unwrap, &other.marks.narrow_unwrap);
        self.merge_each(other);
        self
    }
}
