//! A statement with its database, ready to run.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use super::columns::{QueryValue, describe_result, typed_values};
use super::loading::{QuerySubject, open_or_load};
use super::pitfalls::{pitfall_notes, unread_input_note};
use super::saving::{QueryFile, ResultFile};
use super::suggestions::with_suggestions;
use super::text::QueryFormat;
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
#[cfg(feature = "parquet")]
use crate::commands::arrow_tables::ArrowTable;
use crate::commands::convert::{self, ConvertJob, Converted, SourceTable};
use crate::commands::load::LoadOptions;
use crate::input::Input;
use crate::store::catalog::Catalog;
use crate::store::sqlite::begin_reading;
use crate::store::sqlite::user_sql::{ReadOnlyDatabase, SqlMentions, store_result};

/// What [`query`] has made ready. Each method that gives rows runs the statement. Dropping it frees the database.
pub struct Query {
    sql: String,
    database: ReadOnlyDatabase,
    files: Vec<PathBuf>,
    result: SourceTable,
    notes: Vec<String>,
    monitor: Monitor,
}

/// Loads the inputs into a temporary SQLite database, for one statement that only reads.
///
/// The tables are those of a first load with integer ids, unless the rules ask for hashes. Where that load would ask
/// whether documents of two inputs are the same, both count, and a note says so. If the one input is the path of a
/// SQLite database, that is read, and never written.
///
/// ```
/// use denest::{Input, LoadOptions, QueryFormat};
///
/// let json = r#"{"name": "Ada", "tags": ["math", "code"]}"#;
/// let sql = "SELECT value FROM tags ORDER BY value";
/// let query = denest::query(sql, [Input::reader(json.as_bytes())], &LoadOptions::default())?;
///
/// let mut csv = Vec::new();
/// query.write(QueryFormat::Csv, &mut csv)?;
/// assert_eq!(csv, b"value\ncode\nmath\n");
/// # Ok::<(), denest::Error>(())
/// ```
pub fn query<'a>(
    sql: &str,
    inputs: impl IntoIterator<Item = Input<'a>>,
    options: &LoadOptions,
) -> Result<Query> {
    ReadOnlyDatabase::check_syntax(sql).map_err(|error| {
        if Path::new(sql).exists() {
            error.hint("the SQL comes first, and then the inputs; are the arguments swapped?")
        } else {
            error
        }
    })?;
    let mentions = SqlMentions::of(sql);
    let QuerySubject {
        database,
        files,
        mut notes,
    } = open_or_load(inputs.into_iter().collect(), &mentions, options)?;
    let db = database.begin()?;
    let catalog = Catalog::open(&db)?;
    let columns = match database.columns(sql) {
        Ok(columns) => columns,
        Err(fault) => {
            let Some(name) = fault.unknown_name else {
                return Err(fault.error);
            };
            let error = with_suggestions(fault.error, &name, &db, &catalog, &mentions)?;
            // They may be the reason, as when a path matches nothing, or a table has had to take another name.
            let notes = notes.iter().map(|note| format!("note: {note}"));
            return Err(notes.fold(error, Error::hint));
        }
    };
    let result = describe_result(&db, &catalog, columns, &mentions)?;
    notes.extend(pitfall_notes(&catalog, &mentions));
    if database.is_temporary() {
        notes.extend(unread_input_note(&catalog, &mentions));
    }
    drop(db);
    Ok(Query {
        sql: sql.to_owned(),
        database,
        files,
        result,
        notes,
        monitor: options.monitor.clone(),
    })
}

impl Query {
    /// The names of the result's columns. A repeated one has a number, as in `id_2`.
    pub fn columns(&self) -> Vec<&str> {
        Vec::from_iter(self.result.columns.iter().map(|column| &*column.name))
    }

    /// What was decided for the user, and bears on the result. They quote user data.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Calls `visit` with each row.
    pub fn each_row(&self, mut visit: impl FnMut(&[QueryValue]) -> Result<()>) -> Result<()> {
        self.database
            .each_row(&self.sql, |row| visit(&typed_values(&self.result, row)?))
    }

    /// Writes each row as it comes.
    pub fn write(&self, format: QueryFormat, out: &mut dyn Write) -> Result<Converted> {
        let db = self.database.begin()?;
        let mut job = ConvertJob::new(&db, &[]);
        // The header waits for the first row, so that a statement which fails before that prints nothing.
        let mut line = Vec::new();
        format.write_header(&mut job, &self.result, &mut line);
        let mut rows = 0;
        self.each_row(|values| {
            let cells = Vec::from_iter(values.iter().map(|value| value.cell));
            format.write_row(&mut job, &self.result, &cells, &mut line);
            rows += 1;
            out.write_all(&line)?;
            line.clear();
            Ok(())
        })?;
        out.write_all(&line)?;
        job.wrote(&self.result, &self.result.name, rows);
        Ok(job.finish())
    }

    /// Writes the rows to a file, which appears whole or not at all.
    pub fn save(&self, file: &QueryFile) -> Result<Converted> {
        let (staged, kind) = file.stage(&self.files)?;
        let new = staged.path();
        let save = || {
            let converted = match kind {
                ResultFile::Text(format) => {
                    let mut out = BufWriter::with_capacity(1 << 16, File::create_new(&new)?);
                    let converted = self.write(format, &mut out)?;
                    out.flush()?;
                    converted
                }
                #[cfg(feature = "excel")]
                ResultFile::Xlsx => {
                    self.convert(|job| convert::write_workbook(job, &new, staged.scratch_folder()))?
                        .1
                }
                #[cfg(not(feature = "excel"))]
                ResultFile::Xlsx => return Err(Error::without_excel()),
                #[cfg(feature = "parquet")]
                ResultFile::Parquet => {
                    self.convert(|job| convert::write_parquet_file(job, &new))?
                        .1
                }
                #[cfg(not(feature = "parquet"))]
                ResultFile::Parquet => return Err(Error::without_parquet()),
            };
            self.monitor.check()?;
            staged.publish()?;
            Ok(converted)
        };
        save().map_err(|error| file.explain(error))
    }

    /// The rows in memory, with the types that a Parquet file of them has.
    #[cfg(feature = "parquet")]
    pub fn to_arrow(&self) -> Result<(ArrowTable, Converted)> {
        let ((schema, batches), converted) = self.convert(convert::record_batches)?;
        let table = ArrowTable {
            name: self.result.name.clone(),
            parent: None,
            schema,
            batches,
        };
        Ok((table, converted))
    }

    /// Gives `write` the result as a stored table, since a column's type depends on all its values.
    fn convert<T>(
        &self,
        write: impl FnOnce(&mut ConvertJob) -> Result<T>,
    ) -> Result<(T, Converted)> {
        let name = &self.result.name;
        let stored = store_result(&self.database, &self.sql, name, &self.columns())?;
        let db = begin_reading(&stored, &self.monitor)?;
        let mut job = ConvertJob::new(&db, std::slice::from_ref(&self.result));
        Ok((write(&mut job)?, job.finish()))
    }
}
