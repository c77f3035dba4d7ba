//! What denest asks when a request could mean two things.

use super::choice::Choice;
use super::input_question::InputQuestion;
use crate::base::advice::flag_with;
use crate::base::words::{counted, grouped, some_of};

/// Why a request needs a decision. Nothing has been written.
///
/// `table` is the root table.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's line covers its fields")]
pub enum Question {
    /// A file could be read in two ways.
    #[error(transparent)]
    Input(InputQuestion),

    /// The files of a new folder, or very many files, give these table names.
    #[error("these files would fill {} tables: {}", names.len(), some_of(names))]
    #[non_exhaustive]
    SeveralTables {
        names: Vec<String>,
        merged_table: String,
    },
    /// A new root table would have the name of a child table of `owner`.
    #[error("{table} is a child table of {owner}, so these documents need another table")]
    #[non_exhaustive]
    TableTaken {
        table: String,
        owner: String,
        other_table: String,
    },
    /// A new file has the name or the documents of a known one that is gone, but not both.
    #[error("this could be the file that was loaded as {known_as}, after a move, or another one")]
    #[non_exhaustive]
    SourceUnclear { known_as: String },

    /// Two files have different versions of a key. `answers` are values of `--file-order`, each with the file that wins.
    #[error(
        "{other} has another version of a document, and the names do not tell which file is the newer"
    )]
    #[non_exhaustive]
    FileOrderUnclear {
        other: String,
        answers: Vec<(String, String)>,
    },

    /// The table has seeds, and a new source has none.
    #[error(
        "{table} is seeded, and this new source has no seed, so its documents would match none that is stored"
    )]
    #[non_exhaustive]
    SeedMissing { table: String, has_name: bool },
    /// A known source is given another seed than it had.
    #[error("this source was loaded with {}, and another seed gives every document another id", was.as_ref().map_or("no seed".into(), |seed| format!("the seed {seed}")))]
    #[non_exhaustive]
    SeedChanged { was: Option<String> },
    /// `--seed-filename` is given for a table that has documents without a seed.
    #[error(
        "{table} has documents without a seed, and under --seed-filename no document would match them"
    )]
    #[non_exhaustive]
    SeedsMix { table: String },

    /// `--records` differs from what the table was loaded with.
    #[error("{table} was loaded {}, so these would be documents of another kind", was.as_ref().map_or("without --records".into(), |path| format!("with --records {path}")))]
    #[non_exhaustive]
    OtherRecords {
        table: String,
        was: Option<String>,
        other_table: String,
    },
    /// `--table-by` differs from what the table was loaded with.
    #[error("{table} was loaded {}, so its documents would be in other tables than these", was.as_ref().map_or("without --table-by".into(), |path| format!("with --table-by {path}")))]
    #[non_exhaustive]
    OtherTypeField {
        table: String,
        was: Option<String>,
        other_table: String,
    },
    /// Under `--table-by`, new documents have the id of stored ones of another type, and little else of them.
    #[error("{} the id of one in {table}, with another type and other values", counted(*count, "document has", "documents have"))]
    #[non_exhaustive]
    TypeUnclear { count: u64, table: String },
    /// A document lacks the key, and the elements of its list at `path` have it.
    #[error("the key {} is missing here, and each value at {path} has it", key.join(" and "))]
    #[non_exhaustive]
    KeyInList { key: Vec<String>, path: String },
    /// A new rule would change what is stored.
    #[error("{rule} contradicts how the documents in {table} are stored")]
    #[non_exhaustive]
    RuleContradicts {
        rule: String,
        table: String,
        rebuild_flags: Vec<String>,
    },
    /// A list that is stored as columns, under `--flatten-list`, has more than one element.
    #[error("{path} has several elements, and {table} has columns for one")]
    #[non_exhaustive]
    ListHasSeveral {
        path: String,
        table: String,
        rebuild_flags: Vec<String>,
    },
    /// Objects that were stored as records have turned out to be maps.
    #[error(
        "the keys at {} look like data, and {table} stores a column or a table for each",
        some_of(paths)
    )]
    #[non_exhaustive]
    RecordIsMap {
        paths: Vec<String>,
        table: String,
        rebuild_flags: Vec<String>,
    },
    /// The `flag`, which is `--exclude`, `--mask` or `--only`, matches nothing, and the documents have a path like its
    /// own. `rebuild_flags` are set if that is stored.
    #[error(
        "{flag} {path} matches nothing, and {near} would be {}",
        if *flag == "--only" { "dropped" } else { "stored" }
    )]
    #[non_exhaustive]
    ExclusionUnmatched {
        flag: &'static str,
        path: String,
        near: String,
        table: String,
        rebuild_flags: Option<Vec<String>>,
    },
    /// A document has a new field or type, under `--schema freeze`.
    #[error("this document does not fit the schema, which is frozen")]
    SchemaFrozen,
    /// Under `--schema ignore`, an update has a value of a new type where the stored version has a value.
    #[error("{path} has a new type here, and ignoring it would erase the stored value")]
    #[non_exhaustive]
    IgnoredValueErases { path: String },

    /// Documents that no id identifies have left a source, and others have come.
    #[error("{} gone and {} new; {}, so the new ones could be edits or another batch", counted(*gone, "document is", "documents are"), grouped(*new), if *ids_repeat { "their ids are not unique" } else { "they have no id" })]
    #[non_exhaustive]
    EditsOrBatch {
        gone: u64,
        new: u64,
        ids_repeat: bool,
    },
    /// New documents have the natural id of ones from another source.
    #[error("{} the {field} of one stored from another source, with other content", counted(*count, "document has", "documents have"))]
    #[non_exhaustive]
    SameId {
        count: u64,
        field: String,
        could_be_key: bool,
    },
    /// New documents share the value of a unique field with ones from another source.
    #[error("{} the {field} of one from another source, with other content", counted(*count, "document has", "documents have"))]
    #[non_exhaustive]
    SameKey { count: u64, field: String },
    /// Documents equal ones of another source, and nothing says that they are the same ones.
    #[error("{} equal to one from another source, and no id says whether it is the same", counted(*count, "document is", "documents are"))]
    #[non_exhaustive]
    EqualDocuments { count: u64 },
    /// A new wrapper has mostly the list of the one before.
    #[error(
        "the list at {path} is mostly that of an earlier file, so its values would be stored twice"
    )]
    #[non_exhaustive]
    SameList { path: String },
    /// Documents would take the place of others with which they share almost no field.
    #[error(
        "these documents share almost no field with the ones in {table} whose place they would take"
    )]
    #[non_exhaustive]
    OtherFields { table: String, other_table: String },
    /// Most updates by a natural id keep none of their other values.
    #[error("{} the {field} of a stored one and none of its other values, so the ids may have started again", counted(*count, "document has", "documents have"))]
    #[non_exhaustive]
    IdsRestart { count: u64, field: String },
    /// Under `--sync`, a source lacks the end of what it last held, and has nothing new.
    #[error("the last {} of its {} documents are gone and none is new, as in a download that was cut off", grouped(*gone), grouped(*held))]
    #[non_exhaustive]
    EndMissing { gone: u64, held: u64 },
    /// `--sync` would leave less than half of the table.
    #[error("--sync would remove {} of the {} documents in {table}", grouped(*removed), grouped(*stored))]
    #[non_exhaustive]
    MassRemoval {
        table: String,
        removed: u64,
        stored: u64,
    },
    /// A load on many machines has no key, and new documents could be edits. `field` is a natural id that clashes.
    #[error("{} could be edits of others, and on many machines only a key can tell", counted(*count, "document", "documents"))]
    #[non_exhaustive]
    KeyNeeded { count: u64, field: Option<String> },
    /// A folder of plain Parquet files is loaded into again.
    #[error("this folder is a Parquet snapshot, which a second load cannot add to")]
    Snapshot,
    /// A new key would merge stored documents that one source holds side by side.
    #[error(
        "two documents of this source have the same {key}, so that key would keep only one of them"
    )]
    #[non_exhaustive]
    KeyRepeats { key: String },
    /// New rules cannot use the deletions that a table remembers.
    #[error("{table} remembers {} by its present key and --newest field, and under these rules an older version could bring a deleted record back", counted(*count, "deletion", "deletions"))]
    #[non_exhaustive]
    DeletionsLost { table: String, count: u64 },
    /// An incoming key is that of two stored documents, which spell its number in different ways.
    #[error("{table} has two documents with this key, in two spellings of the same number")]
    #[non_exhaustive]
    KeyStoredTwice {
        table: String,
        rebuild_flags: Vec<String>,
    },
    /// Two different documents of one source share the key that `--tidy` chose.
    #[error("two documents of this source have the same {}, which --tidy took for the key", key.join(" and "))]
    #[non_exhaustive]
    GuessedKeyRepeats { key: Vec<String> },
    /// Two rows in the snapshot of a change feed share the key that `--tidy` chose.
    #[error("two rows of the snapshot have the same {}, which --tidy took for the key", key.join(" and "))]
    #[non_exhaustive]
    SnapshotKeyRepeats { key: Vec<String> },
}

fn flag_with_each(flag: &str, values: &[String]) -> Vec<String> {
    Vec::from_iter(values.iter().flat_map(|value| flag_with(flag, value)))
}

fn into_table(table: &str, effect: &str) -> Choice {
    Choice::new(&flag_with("--table", table), effect)
}

impl Choice {
    /// Declares these fields the key.
    pub(crate) fn by_key(key: &[String], effect: impl Into<String>) -> Self {
        Self::new(&flag_with_each("--key", key), effect)
    }

    /// Makes the values of a wrapper's list the documents, in `other_table` if the table has wrappers.
    pub(crate) fn unwrap_list(path: &str, other_table: Option<&str>) -> Self {
        let mut choice = Self::new(
            &flag_with("--records", path),
            format!("the file wraps a list: make the values at {path} the documents"),
        );
        if let Some(table) = other_table {
            choice.flags.extend(flag_with("--table", table));
            choice.effect += ", in a new table";
        }
        choice
    }
}

impl Question {
    pub(super) fn choices(&self) -> Vec<Choice> {
        let allow_removal = |effect: &str| Choice::new(&["--allow-removal"], effect);
        let keep_both = || Choice::new(&["--append"], "they are other documents: keep both");
        match self {
            Self::Input(question) => question.choices(),
            Self::SeveralTables { merged_table, .. } => vec![
                Choice::new(
                    &["--table-per-name"],
                    "they are different kinds of document: a table for each name",
                ),
                into_table(merged_table, "all go into one table"),
            ],
            Self::TableTaken { other_table, .. } => {
                vec![into_table(
                    other_table,
                    "give them this table, or a better one",
                )]
            }
            Self::SourceUnclear { .. } => vec![
                Choice::new(&["--moved", "no"], "it is a new source"),
                Choice::new(&["--moved", "yes"], "it has moved: take it for that source"),
            ],
            Self::FileOrderUnclear { answers, .. } => {
                let choice = |(order, newer): &(String, String)| {
                    let rule = match order.as_str() {
                        "name" => "the later name is the newer file".into(),
                        "reverse-name" => "the earlier name is the newer file".into(),
                        "modified" => "the file that was modified later is the newer".into(),
                        dates => format!("dates in names have the {}", dates.replace('-', " ")),
                    };
                    let effect = format!("{newer} wins: {rule}, from now on");
                    Choice::new(&["--file-order", order], effect)
                };
                answers.iter().map(choice).collect()
            }
            Self::SeedMissing { has_name, .. } => {
                let mut choices = vec![Choice::new(
                    &["--seed", "NAME"],
                    "use a seed: the same as a stored source's to match its documents, or a new one",
                )];
                if *has_name {
                    choices.push(Choice::new(
                        &["--seed-filename"],
                        "use each new source's name",
                    ));
                }
                choices
            }
            Self::SeedChanged { .. } => vec![
                Choice::new(&["--append"], "keep the documents under both seeds"),
                Choice::new(&["--sync"], "the new ids replace the old"),
            ],
            Self::SeedsMix { .. } => vec![
                Choice::without("--seed-filename", "match them as before"),
                keep_both(),
            ],
            Self::OtherRecords {
                table, other_table, ..
            }
            | Self::OtherTypeField {
                table, other_table, ..
            } => vec![
                into_table(other_table, "load them into a table of their own"),
                Choice::new(
                    &["--replace"],
                    format!("remove everything in {table} first"),
                ),
            ],
            Self::TypeUnclear { .. } => vec![
                Choice::new(
                    &["--append"],
                    "each type counts its own ids: keep both, from now on",
                ),
                allow_removal("their type has changed: move them"),
            ],
            Self::KeyInList { path, .. } => vec![Choice::unwrap_list(path, None)],
            Self::RuleContradicts {
                table,
                rebuild_flags,
                ..
            } => {
                vec![Choice::rebuild(
                    table,
                    rebuild_flags,
                    "lay the stored documents out again, then repeat this load",
                )]
            }
            Self::ListHasSeveral {
                table,
                rebuild_flags,
                ..
            } => {
                let effect = "give the list a table of its own, then repeat this load";
                vec![Choice {
                    without: vec!["--flatten-list"],
                    ..Choice::rebuild(table, rebuild_flags, effect)
                }]
            }
            Self::RecordIsMap {
                paths,
                table,
                rebuild_flags,
            } => {
                let flags = |flag| flag_with_each(flag, paths);
                vec![
                    Choice::rebuild(
                        table,
                        &[rebuild_flags.clone(), flags("--map")].concat(),
                        "they are data: store a row for each key",
                    ),
                    Choice::new(&flags("--no-map"), "they are fields: go on as before"),
                ]
            }
            Self::ExclusionUnmatched {
                flag,
                near,
                table,
                rebuild_flags,
                ..
            } => {
                let (meant, otherwise) = match *flag {
                    "--only" => ("keep it", "drop"),
                    "--mask" => ("mask it in every document", "store"),
                    _ => ("drop it from every document", "store"),
                };
                let effect = format!("{near} was meant: {meant}");
                vec![
                    Choice::new(
                        &["--allow-unmatched"],
                        format!("the rule is for documents to come: {otherwise} {near}"),
                    ),
                    match rebuild_flags {
                        Some(flags) => Choice::rebuild(table, flags, &effect),
                        None => Choice::new(&flag_with(flag, near), effect),
                    },
                ]
            }
            Self::SchemaFrozen => vec![
                Choice::new(
                    &["--schema", "evolve"],
                    "add new fields and types from now on",
                ),
                Choice::new(&["--schema", "ignore"], "drop them from now on"),
            ],
            Self::IgnoredValueErases { .. } => {
                vec![Choice::new(
                    &["--schema", "evolve"],
                    "store it, and add new fields and types from now on",
                )]
            }
            Self::EditsOrBatch { .. } => vec![
                Choice::new(&["--append"], "they are another batch: keep both"),
                Choice::new(&["--sync"], "they are edits: remove those that are gone"),
            ],
            // What a key would replace is known only to the load, which adds that choice.
            Self::SameId { .. }
            | Self::SameKey { .. }
            | Self::IdsRestart { .. }
            | Self::GuessedKeyRepeats { .. } => vec![keep_both()],
            Self::EqualDocuments { .. } => vec![
                Choice::new(
                    &["--duplicates", "keep"],
                    "they are separate things: store each, from now on",
                ),
                Choice::new(
                    &["--duplicates", "merge"],
                    "they are one thing: store it once, from now on",
                ),
            ],
            Self::SameList { .. } => vec![Choice::new(
                &["--append"],
                "each file is one document: keep them all",
            )],
            Self::OtherFields { other_table, .. } => vec![
                into_table(
                    other_table,
                    "they are another kind: give them a table of their own",
                ),
                allow_removal("they are meant to take that place"),
            ],
            Self::MassRemoval { .. } | Self::EndMissing { .. } => vec![
                Choice::without("--sync", "the input is only a part: remove nothing"),
                allow_removal("that is meant"),
            ],
            Self::KeyNeeded { field, .. } => {
                let mut flags = flag_with_each("--key", field.as_slice());
                flags.push("--replace".into());
                let effect = "the input has all the documents: remove the stored ones, and from now on update by a key if there is one";
                vec![keep_both(), Choice::new(&flags, effect)]
            }
            Self::Snapshot => vec![Choice::new(
                &["--replace"],
                "write the tables of these inputs afresh, with only their documents; other tables stay",
            )],
            Self::SnapshotKeyRepeats { .. } => Vec::new(),
            Self::DeletionsLost { .. } => vec![allow_removal(
                "forget the deletions; loading the files that have them again restores them",
            )],
            Self::KeyStoredTwice {
                table,
                rebuild_flags,
            } => vec![Choice::rebuild(
                table,
                &[rebuild_flags.clone(), vec!["--allow-removal".into()]].concat(),
                "they are versions of one document: keep the last, then repeat this load",
            )],
            Self::KeyRepeats { .. } => {
                vec![allow_removal(
                    "they are versions of one document: keep the last",
                )]
            }
        }
    }
}
