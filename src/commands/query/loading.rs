//! From the inputs to a database that can be queried.

use std::path::{Path, PathBuf};

use crate::base::advice::{flag_with, shell_words};
use crate::base::error::{Error, Result};
use crate::base::parallel::thread_count;
use crate::base::password::resembles_postgres_address;
use crate::base::words::counted;
use crate::commands::load::{LoadOptions, Report, gather_spooled, load_temporary};
use crate::input::{Dialect, Input};
use crate::rules::{Ids, Rules};
use crate::schema::notes::Note;
use crate::store::sqlite::DatabaseFile;
use crate::store::sqlite::user_sql::{
    ReadOnlyDatabase, SqlMentions, TemporaryDatabase, is_database,
};

pub struct QuerySubject {
    pub database: ReadOnlyDatabase,
    /// The files that it was made of, or is.
    pub files: Vec<PathBuf>,
    pub notes: Vec<String>,
}

pub fn open_or_load(
    inputs: Vec<Input>,
    mentions: &SqlMentions,
    options: &LoadOptions,
) -> Result<QuerySubject> {
    let paths = inputs.iter().filter_map(|input| match input {
        Input::Path(path) => Some(path.clone()),
        _ => None,
    });
    let mut files = Vec::from_iter(paths);
    files
        .iter()
        .try_for_each(|path| refuse_other_destination(path))?;
    if options.read.selection.is_none()
        && let Some(path) = files.iter().find(|path| is_database(path))
    {
        return Ok(QuerySubject {
            database: open(path, inputs.len(), options)?,
            files,
            notes: Vec::new(),
        });
    }

    if inputs.iter().any(|input| matches!(input, Input::Stdin)) {
        // It may be a file that the shell has opened.
        files.push("/dev/stdin".into());
    }
    let options = &for_one_query(options);
    let mut found = gather_spooled(inputs, None, options)?;
    files.extend(found.sources.iter().filter_map(|own| own.path.clone()));
    let temporary = TemporaryDatabase::new(&options.monitor, thread_count(options.threads))?;
    let load = temporary.begin_load(mentions.projection())?;
    let report = load_temporary(load, &mut found, options)?;
    Ok(QuerySubject {
        database: temporary.into_reader()?,
        files,
        notes: notes_on(report),
    })
}

fn refuse_other_destination(path: &Path) -> Result<()> {
    let error = if path.join("_denest").is_dir() {
        Error::database(
            "this is a folder of Parquet or Delta tables, which DuckDB and others query",
        )
    } else if resembles_postgres_address(&path.to_string_lossy()) && !path.exists() {
        Error::usage("this is a PostgreSQL database, which psql and others query")
    } else {
        return Ok(());
    };
    Err(error
        .about(path.display())
        .hint("`denest export` gives its documents, and a query takes those from a pipe"))
}

fn open(path: &Path, input_count: usize, options: &LoadOptions) -> Result<ReadOnlyDatabase> {
    let refusal = |why: &str| Err(Error::usage(why).about(path.display()));
    if input_count > 1 {
        return refusal("this is a SQLite database, so it must be the only input");
    }
    let has_rules = options.rules != Rules::default() || options.tidy;
    let has_reading = options.read.dialect != Dialect::default() || !options.answers.is_empty();
    if has_rules || has_reading || options.table.is_some() {
        return refusal(
            "a SQLite database is queried as it is; rules and input flags need --from-table or --query",
        );
    }
    let mut file = DatabaseFile::new(path);
    file.wait = options.wait.unwrap_or(file.wait);
    file.monitor = options.monitor.clone();
    ReadOnlyDatabase::open(file)
}

fn for_one_query(given: &LoadOptions) -> LoadOptions {
    let mut options = given.clone();
    let rules = &mut options.rules;
    // Hashes are for recognising a row in a later load, and cost more than all the rest.
    if rules.hash.is_none() && rules.pinned.is_none() {
        rules.ids.get_or_insert(Ids::Integer);
    }
    options
}

/// The notes of a load, without what they say of stored tables and later loads.
fn notes_on(report: Report) -> Vec<String> {
    let documents = |count| counted(count, "document", "documents");
    let mut notes = Vec::new();
    for mut note in report.notes {
        if let Note::Skipped { are_kept, .. } | Note::RepeatedKeys { are_kept, .. } = &mut note {
            *are_kept = false;
        }
        notes.push(match note {
            Note::ManyTables(_) => continue,
            Note::WrappedList(path) => format!(
                "the input is one document; for a row of its table for each value at {path}, add {}",
                shell_words(&flag_with("--records", &path))
            ),
            Note::HeldElsewhere(count) => {
                format!("{} found in two inputs, and counted once", documents(count))
            }
            Note::RepeatedId(source) => format!(
                "{source} has different documents with one id; all count, unless --key names that field"
            ),
            Note::GuessedKeyDropped(key) => format!(
                "different documents have the same {}, so that is not the key",
                key.join(" and ")
            ),
            note => note.to_string(),
        });
    }
    if report.counts.superseded > 0 {
        let superseded = documents(report.counts.superseded);
        notes.push(format!(
            "{superseded} gave way to another with the same key"
        ));
    }
    notes
}
