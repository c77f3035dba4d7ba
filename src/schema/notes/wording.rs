//! What each note says.

use std::fmt;

use super::note::Note;
use crate::base::advice::{flag_with, shell_words};
use crate::base::words::{counted, grouped, some_of};
use crate::rules::Path;

fn list<T>(items: &[T], word: impl Fn(&T) -> String) -> String {
    some_of(&items.iter().map(word).collect::<Vec<_>>())
}

fn documents(count: &u64) -> String {
    counted(*count, "document", "documents")
}

fn nearest_path(nearest: &Option<Path>) -> String {
    nearest.as_ref().map_or(String::new(), |nearest| {
        format!("; the nearest path is {nearest}")
    })
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(note) => note.fmt(f),
            Self::FilesPassedOver(files) => write!(
                f,
                "passed over {} with no data: {}",
                counted(files.len() as u64, "file", "files"),
                some_of(files)
            ),
            Self::OtherColumnsLeftOut(columns) => write!(
                f,
                "left out the frame's other columns ({}), as the table's earlier loads did; other_columns=True keeps them, and without a key then stores a known document again",
                some_of(columns)
            ),
            Self::SourceRecognised { source, known_as } if source == known_as => {
                write!(f, "{source} is the source that was loaded before a move")
            }
            Self::SourceRecognised { source, known_as } => {
                write!(f, "{source} is the source that was loaded as {known_as}")
            }
            Self::Snapshots { applied, known, last_load } => {
                match applied {
                    0 => f.write_str("no new snapshot")?,
                    1 => write!(f, "1 snapshot, as load {last_load}")?,
                    _ => write!(
                        f,
                        "{} snapshots, as loads {} to {last_load}",
                        grouped(*applied),
                        last_load + 1 - *applied as i64
                    )?,
                }
                match known {
                    0 => Ok(()),
                    _ => write!(f, "; {} applied before", counted(*known, "was", "were")),
                }
            }
            Self::SnapshotSkipped(why) => write!(f, "passed over a snapshot whole: {why}"),
            Self::SnapshotsLeftOut(files) => write!(
                f,
                "left out, since later snapshots were applied while these were broken: {}; to have them in the history, load all into a new database",
                some_of(files)
            ),
            Self::StreamNotSynced => f.write_str(
                "a stream without --source is new each time, so --sync has nothing of it to remove",
            ),
            Self::RecordsUnmatched {
                source,
                path,
                nearest,
            } => {
                write!(
                    f,
                    "{source}: --records {path} matched nothing{}",
                    nearest_path(nearest)
                )
            }
            Self::RecordsPartlyUnmatched {
                source,
                line,
                path,
                count,
            } => {
                write!(
                    f,
                    "{source}:{line}: --records {path} matched nothing in {}",
                    counted(*count, "value", "values")
                )
            }
            Self::WrappedList(path) => {
                let flag = shell_words(&flag_with("--records", path));
                write!(
                    f,
                    "the input is one document; to keep only the values at {path}, add {flag} --replace"
                )
            }
            Self::LeftOut { records, paths } => {
                let flag = shell_words(&flag_with("--records", records));
                write!(f, "{flag} leaves out {}", list(paths, Path::to_string))
            }
            Self::Tidied { table, flags } if flags.is_empty() => {
                write!(f, "--tidy found nothing to change in {table}")
            }
            Self::Tidied { table, flags } => write!(f, "--tidy chose for {table}: {flags}"),
            Self::TidyWouldHelp(gain) => write!(f, "--tidy would {gain}"),
            Self::GuessedKeyDropped(key) => write!(
                f,
                "different documents have the same {}, so that is no longer the key, and the stored documents have new ids",
                key.join(" and ")
            ),
            Self::TidyTooLate(table) => write!(
                f,
                "{table} has documents, so --tidy left its rules; `rebuild --tidy` changes them, and so does `load --tidy --replace`, which keeps only the files that it is given"
            ),
            Self::TidyNeedsFiles(table) => write!(
                f,
                "the documents of {table} wrap others, which a rebuild cannot take out; load the files with --tidy and another --table"
            ),
            Self::FeedNotApplied(table) => write!(
                f,
                "{table} lists change events, not the current rows, since some event lacks a whole row or its key"
            ),
            Self::FeedNamedByRule(table) => write!(
                f,
                "{table} lists change events, since a rule names before, after or payload; for the current rows, name the row's own fields, such as email for after.email, and another --table"
            ),
            Self::FeedNeedsKey(table) => write!(
                f,
                "{table} holds change events; for the current rows, load them with --tidy --key FIELD and another --table"
            ),
            Self::MessagesLeftOut => f.write_str("--envelope singer takes each stream's key from its SCHEMA message, and leaves those and the STATE messages out"),
            Self::EnvelopeLeftOut => f.write_str(
                "--envelope debezium leaves out each event's `schema`, and the `before` of an update",
            ),
            Self::MapsDetected(paths) => {
                let paths = list(paths, Path::to_string);
                write!(
                    f,
                    "maps, stored as a row an entry with the key in __key__ (--no-map PATH overrules): {paths}"
                )
            }
            Self::ManyTables(paths) => {
                let paths = list(paths, Path::to_string);
                write!(
                    f,
                    "very many tables; if the keys at this path are data, `rebuild --map PATH` gives one: {paths}"
                )
            }
            Self::Renamed(names) => {
                let names = list(names, |(wanted, name)| format!("{wanted} is {name}"));
                write!(
                    f,
                    "renamed, since the name is taken or cannot be used: {names}"
                )
            }
            Self::MixedTypes(columns) => {
                let columns = list(columns, |(name, types)| {
                    format!("{name} ({})", types.join(", "))
                });
                write!(f, "mixed types, so no declared type: {columns}")
            }
            Self::SiblingColumns(columns) => write!(
                f,
                "mixed types, so values of another kind are in a column beside the usual one: {}",
                some_of(columns)
            ),
            Self::Retyped(columns) => write!(
                f,
                "written again, with the type that most values have by now: {}",
                some_of(columns)
            ),
            Self::HugeIntegers(columns) => write!(
                f,
                "integers beyond 64 bits, stored as TEXT: {}",
                some_of(columns)
            ),
            Self::LongDecimals(columns) => write!(
                f,
                "in SQLite a decimal of more than 15 digits is TEXT, so CAST these to REAL to compare or sort them: {}",
                some_of(columns)
            ),
            Self::ColumnsSpill(tables) => {
                f.write_str(
                    "at SQLite's limit of 2,000 columns, so further keys spill as JSON into the column __spill__",
                )?;
                write!(f, ": {}", some_of(tables))
            }
            Self::TablesSpill(root) => {
                write!(
                    f,
                    "at the limit of 1,000 tables, so further nested values spill into their parent's __spill__: {root}"
                )
            }
            Self::RuleUnmatched { rule, nearest } => {
                write!(f, "{rule} matched nothing{}", nearest_path(nearest))
            }
            Self::RuleIneffective { rule, reason } => write!(f, "{rule} has no effect: {reason}"),
            Self::ValuesUnfit { rule, count } => write!(
                f,
                "{} did not fit {rule}, and stayed unchanged",
                counted(*count, "value", "values")
            ),
            Self::Deletions(count) => write!(
                f,
                "{} read; these are not stored",
                counted(*count, "deletion or tombstone", "deletions and tombstones")
            ),
            Self::DeltaNeedsVacuum => f.write_str(
                "the files of earlier versions keep the excluded or masked values until you VACUUM every table with a retention of 0 hours, _denest_rejects and _denest_repeated_keys too",
            ),
            Self::DeltaKeepsFolderNames => f.write_str(
                "the values of the earlier partitions are in the names of folders, which VACUUM may leave, and in the tables' logs until those expire; if they are private, `denest export` the documents into a new lake and delete this one",
            ),
            Self::FileNeedsVacuum => f.write_str(
                "the file's unused space keeps the excluded or masked values until you commit and run VACUUM, and in WAL mode PRAGMA wal_checkpoint(TRUNCATE)",
            ),
            Self::IntegerIdsWouldSave { written, saved } => write!(
                f,
                "this load wrote {} MB; --ids integer would save about {} MB of that, and make loads and joins quicker",
                grouped(written / 1_000_000),
                grouped(saved / 1_000_000)
            ),
            Self::Unpinned(extras) => {
                let extras = list(extras, String::clone);
                write!(f, "not in the pinned schema: {extras}")
            }
            Self::OtherTablesUntouched(tables) => write!(
                f,
                "the same input has also filled {}; rebuild each, and the tables to come get the same --exclude and --mask",
                tables.join(", ")
            ),
            Self::TypeChanged(count) => write!(
                f,
                "{} moved to the table of another type",
                counted(*count, "document has", "documents have")
            ),
            Self::TypeSuperseded(count) => write!(
                f,
                "{} gave way to a later version of another type; to keep both from now on, load once with --append",
                documents(count)
            ),
            Self::TypesRepeatKeys => {
                f.write_str("documents of different types have the same key, and each is in the table of its type")
            }
            Self::RulesDropped(rules) => {
                write!(
                    f,
                    "no longer in force, since they were not given again: {}",
                    rules.join(" ")
                )
            }
            Self::ValuesIgnored(fields) => {
                let total = counted(
                    fields.iter().map(|(_, count)| count).sum(),
                    "new value",
                    "new values",
                );
                let fields = list(fields, |(field, count)| {
                    format!("{field} ({})", grouped(*count))
                });
                write!(f, "{total} dropped by --schema ignore: {fields}")
            }
            Self::Skipped {
                count,
                first,
                are_kept,
            } => {
                let kept = if *are_kept {
                    ", and kept in _denest_rejects"
                } else {
                    ""
                };
                write!(
                    f,
                    "{} skipped as bad{kept}; the first: {first}",
                    documents(count)
                )
            }
            Self::RepeatedKeys {
                count,
                first,
                are_kept,
            } => {
                let kept = if *are_kept {
                    ", and the earlier ones are in _denest_repeated_keys"
                } else {
                    ""
                };
                write!(
                    f,
                    "{} with a repeated key, such as {first}; the last value counts{kept}",
                    documents(count)
                )
            }
            Self::SupersededByKey { count, first } => {
                write!(
                    f,
                    "{} superseded among the stored ones, such as {first}",
                    documents(count)
                )
            }
            Self::Assumed { question, assumption } => write!(f, "{question}; {assumption}"),
            Self::RepeatedId(source) => {
                write!(
                    f,
                    "{source} has different documents with one id; an edit of those will not be recognised by it"
                )
            }
            Self::HeldElsewhere(count) => {
                write!(f, "{} already stored from another source", documents(count))
            }
            Self::Gone(count) => {
                write!(
                    f,
                    "{} no longer in the source, and still in the table; --sync removes them",
                    documents(count)
                )
            }
            Self::DeletedByUser(count) => {
                write!(
                    f,
                    "{} found deleted from the root table; those in this load are back",
                    documents(count)
                )
            }
            Self::LoadFinished { load, lost_sources } if lost_sources.is_empty() => write!(f, "load {load} was not yet in all tables, and has been finished first"),
            Self::LoadFinished { load, lost_sources } => write!(f, "load {load} was stopped, and a VACUUM has taken its files; its documents are missing until you load these again: {}", some_of(lost_sources)),
            Self::Mended(count) => write!(f, "{} mended", documents(count)),
            Self::DamagedSources(sources) => write!(f, "the damaged documents came from {}", some_of(sources)),
            Self::RulesRestored(table) => write!(f, "{table} has its earlier rules again; `denest schema --format rules` shows them"),
            Self::SourcesGuessed(table) => write!(
                f,
                "an older release kept only the documents of {table}, so its rules stay as they are, and where a restored document's source is in doubt --sync will not remove it"
            ),
            Self::StillDamaged(count) => {
                write!(
                    f,
                    "{} still damaged; the next load to bring such a document mends it",
                    documents(count)
                )
            }
        }
    }
}
