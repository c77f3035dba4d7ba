//! What was decided for the user, and what they may want to do.

use serde::ser::{SerializeMap, Serializer};

use crate::input::InputNote;
use crate::rules::Path;

/// Something that a command decided or came across. It prints as one sentence.
///
/// A bare number counts documents, and `first` shows the first of them.
#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's line covers its fields")]
pub enum Note {
    /// Something that reading a source assumed or left out.
    Input(InputNote),
    /// Files in a folder that hold no data.
    FilesPassedOver(Vec<String>),
    /// A source is taken for the one that was loaded under another name.
    #[non_exhaustive]
    SourceRecognised { source: String, known_as: String },
    /// A data frame's columns beside its JSON, which the stored documents lack.
    OtherColumnsLeftOut(Vec<String>),
    /// `--sync` was given an unnamed stream.
    StreamNotSynced,
    /// How many snapshots have been applied, up to which load, and how many files earlier commands had applied.
    #[non_exhaustive]
    Snapshots {
        applied: u64,
        known: u64,
        last_load: i64,
    },
    /// A broken snapshot has been passed over, with its name and what is wrong.
    SnapshotSkipped(String),
    /// These snapshots were broken when their turn came, and later ones have been applied.
    SnapshotsLeftOut(Vec<String>),
    /// `--records` matched nothing in a whole source.
    #[non_exhaustive]
    RecordsUnmatched {
        source: String,
        path: Path,
        nearest: Option<Path>,
    },
    /// `--records` matched nothing in `count` of a source's values.
    #[non_exhaustive]
    RecordsPartlyUnmatched {
        source: String,
        line: u64,
        path: Path,
        count: u64,
    },
    /// The input is one document that is little more than the list at this path.
    WrappedList(Path),
    /// What `--records` has passed over in a table that `--tidy` chose the rules of.
    #[non_exhaustive]
    LeftOut { records: Path, paths: Vec<Path> },

    /// The rules that `--tidy` has chosen for a root table, as flags to paste.
    #[non_exhaustive]
    Tidied { table: String, flags: String },
    /// What `--tidy` would do, where it was not asked for.
    TidyWouldHelp(String),
    /// `--append` has met two documents with the key that `--tidy` chose, so the table has lost that key.
    GuessedKeyDropped(Vec<String>),
    /// This table has documents, so `--tidy` has left its rules.
    TidyTooLate(String),
    /// This table's documents wrap those that `--tidy` would take, which a rebuild cannot change.
    TidyNeedsFiles(String),
    /// This table's documents are change events, and nothing says what their key is.
    FeedNeedsKey(String),
    /// This table's documents stay change events, since a rule has a path that their rows lack.
    FeedNamedByRule(String),
    /// This table's documents look like change events, and some cannot be applied.
    FeedNotApplied(String),
    /// What `--envelope debezium` passes over.
    EnvelopeLeftOut,
    /// What `--envelope singer` passes over.
    MessagesLeftOut,

    /// The objects at these paths were taken for maps.
    MapsDetected(Vec<Path>),
    /// The objects at these paths have made very many tables.
    ManyTables(Vec<Path>),
    /// Tables and columns that could not have their own name, each with the one that it has.
    Renamed(Vec<(String, String)>),
    /// Columns, as `table.column`, with the kinds of value that they mix.
    MixedTypes(Vec<(String, Vec<&'static str>)>),
    /// Columns, as `table.column`, for the values that are not of their own column's type.
    SiblingColumns(Vec<String>),
    /// Columns, as `table.column`, that have been written again with the type of most of their values.
    Retyped(Vec<String>),
    /// Columns with integers beyond 64 bits.
    HugeIntegers(Vec<String>),
    /// Columns of decimals that may have more digits than SQLite's numbers.
    LongDecimals(Vec<String>),
    /// Tables that have reached the limit on columns.
    ColumnsSpill(Vec<String>),
    /// A root table that has reached the limit on tables.
    TablesSpill(String),

    /// A rule, given as its flag, matched nothing.
    #[non_exhaustive]
    RuleUnmatched { rule: String, nearest: Option<Path> },
    /// A rule matched values that it cannot act on.
    #[non_exhaustive]
    RuleIneffective { rule: String, reason: &'static str },
    /// So many values are not what a rule expects, and it has left them as they are.
    #[non_exhaustive]
    ValuesUnfit { rule: String, count: u64 },
    /// Documents were deletions or tombstones under the `deleted` rule.
    Deletions(u64),
    /// Earlier versions of Delta tables still have what has been excluded.
    DeltaNeedsVacuum,
    /// A Delta log names the files that it removes, and so the partitions that they were in.
    DeltaKeepsFolderNames,
    /// The caller's transaction is open, so excluded values are still in the file's unused space.
    FileNeedsVacuum,
    /// A first load has written many times its input. Both numbers are bytes, and `saved` is an estimate.
    #[non_exhaustive]
    IntegerIdsWouldSave { written: u64, saved: u64 },
    /// What the tables have beyond the pinned schema.
    Unpinned(Vec<String>),
    /// The other tables of the same input, in which a rebuild has not excluded or masked anything.
    OtherTablesUntouched(Vec<String>),
    /// Documents whose type has changed have left the table of the old one.
    TypeChanged(u64),
    /// Documents are not stored, since the input has a later version of each with another type.
    TypeSuperseded(u64),
    /// The input has a key under two types, and both documents are stored.
    TypesRepeatKeys,
    /// The rules that a rebuild was not given again.
    RulesDropped(Vec<String>),
    /// The fields that `--schema ignore` dropped, each with how often.
    ValuesIgnored(Vec<(String, u64)>),

    /// Bad documents were passed over. `are_kept` says that they are in `_denest_rejects`.
    #[non_exhaustive]
    Skipped {
        count: u64,
        first: String,
        are_kept: bool,
    },
    /// Documents repeat a key. `are_kept` says that the earlier values are in `_denest_repeated_keys`.
    #[non_exhaustive]
    RepeatedKeys {
        count: u64,
        first: String,
        are_kept: bool,
    },
    /// Stored documents gave way to others when the table got a key.
    #[non_exhaustive]
    SupersededByKey { count: u64, first: String },
    /// A load for one query has answered a question itself.
    #[non_exhaustive]
    Assumed {
        question: String,
        assumption: String,
    },
    /// A few documents of this source share a natural id.
    RepeatedId(String),
    /// Documents were stored already, from another source.
    HeldElsewhere(u64),
    /// Documents are no longer in their source, and still in the table.
    Gone(u64),
    /// The user had deleted these documents' root rows.
    DeletedByUser(u64),
    /// An earlier load into Delta tables was finished first. If its files were gone, these are its sources.
    #[non_exhaustive]
    LoadFinished {
        load: i64,
        lost_sources: Vec<String>,
    },
    /// Damaged documents were written again.
    Mended(u64),
    /// Documents are still damaged.
    StillDamaged(u64),
    /// The sources that those came from.
    DamagedSources(Vec<String>),
    /// A restore of this table has gone back through loads of a release that kept no past holdings.
    SourcesGuessed(String),
    /// A restore has given this table its earlier rules.
    RulesRestored(String),
}

impl Note {
    /// A name for the kind of note, such as `maps-detected`, which stays the same when its wording changes.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Input(note) => note.code(),
            note => note.into(),
        }
    }
}

/// Adding a note that is about nothing adds none.
pub trait Notes {
    fn add_count(&mut self, count: u64, note: impl FnOnce(u64) -> Note);
    fn add_list<T>(&mut self, items: Vec<T>, note: impl FnOnce(Vec<T>) -> Note);
}

impl Notes for Vec<Note> {
    fn add_count(&mut self, count: u64, note: impl FnOnce(u64) -> Note) {
        if count > 0 {
            self.push(note(count));
        }
    }

    fn add_list<T>(&mut self, items: Vec<T>, note: impl FnOnce(Vec<T>) -> Note) {
        if !items.is_empty() {
            self.push(note(items));
        }
    }
}

/// For a flattened field: `notes` has the sentences, and `note_codes` the code of each.
pub fn serialize_notes<S: Serializer>(notes: &[Note], serializer: S) -> Result<S::Ok, S::Error> {
    let mut fields = serializer.serialize_map(Some(2))?;
    fields.serialize_entry(
        "notes",
        &notes.iter().map(Note::to_string).collect::<Vec<_>>(),
    )?;
    fields.serialize_entry(
        "note_codes",
        &notes.iter().map(Note::code).collect::<Vec<_>>(),
    )?;
    fields.end()
}
