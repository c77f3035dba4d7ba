//! Finds the kind of a destination, and hands each command to it.

use std::fmt;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::store_commands::StoreCommands;
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::base::password::without_password;
use crate::commands::convert::{ConvertOptions, ConvertOutput, Converted};
use crate::commands::describe::Description;
use crate::commands::diff::{Diff, DiffOptions};
use crate::commands::export::{ExportOptions, Exported};
#[cfg(feature = "postgres")]
use crate::commands::load::PostgresDatabase;
use crate::commands::load::{Format, LoadOptions, Report, RestoreOptions};
use crate::input::Input;
use crate::input::naming::data_extension;
use crate::rules::Rules;
use crate::store::address::{address_in, postgres_address_in};
use crate::store::catalog::{AsOf, LoadRecord};
#[cfg(feature = "postgres")]
use crate::store::postgres::connection::PostgresAddress;
use crate::store::sqlite::DatabaseFile;
use crate::store::verify::Verdict;

/// The extensions of formats for data that denest does not write.
const OTHER_FORMATS: [&str; 19] = [
    "accdb", "arrow", "avro", "bz2", "dbf", "feather", "gz", "h5", "hdf5", "iceberg", "mdb", "orc",
    "tar", "tgz", "xml", "xz", "yaml", "zip", "zst",
];

/// A SQLite file, a schema in PostgreSQL, or a folder or address with Parquet or Delta tables. It need not exist yet.
///
/// ```
/// use denest::{Destination, ExportOptions, Format, Input, LoadOptions};
///
/// # let folder = tempfile::tempdir()?;
/// let mut shop = Destination::new(folder.path().join("shop"));
/// shop.to = Some(Format::Parquet);
/// shop.load([Input::path("fixtures/orders.jsonl")], &LoadOptions::default())?;
///
/// assert!(folder.path().join("shop/items").is_dir());
/// assert_eq!(shop.export(&ExportOptions::default(), |_| Ok(()))?.documents, 3);
/// # Ok::<(), denest::Error>(())
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub struct Destination {
    /// A path, a `postgresql://` URL, or for Delta an address such as `s3://bucket/shop`.
    pub path: PathBuf,
    /// What a first load is to make. Without it a folder is taken for what it is, and anything else for SQLite,
    /// except a new file with the extension of another format.
    pub to: Option<Format>,
    /// How long to wait for other connections' locks: on a SQLite file in all, and in PostgreSQL for each.
    pub wait: Duration,
    /// The schema in PostgreSQL. Without it, the first of the search path.
    pub db_schema: Option<String>,
}

impl fmt::Debug for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Destination")
            .field("path", &without_password(&self.path.to_string_lossy()))
            .field("to", &self.to)
            .field("wait", &self.wait)
            .field("db_schema", &self.db_schema)
            .finish()
    }
}

impl Destination {
    /// It waits 10 seconds for a lock.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let DatabaseFile { path, wait, .. } = DatabaseFile::new(path);
        Self {
            path,
            to: None,
            wait,
            db_schema: None,
        }
    }

    pub(crate) fn is_lake(&self) -> bool {
        match self.to {
            _ if postgres_address_in(&self.path).is_some() => false,
            Some(to) => matches!(to, Format::Parquet | Format::Delta),
            None => self.path.is_dir() || address_in(&self.path).is_some(),
        }
    }

    /// Refuses settings that are for another kind of destination than the path is.
    fn postgres_url(&self) -> Result<Option<&str>> {
        let url = postgres_address_in(&self.path);
        let message = match (url, self.to) {
            (Some(_), None | Some(Format::Postgres)) => return Ok(url),
            (Some(_), Some(_)) => "this is a PostgreSQL URL, and --to names another format",
            (None, Some(Format::Postgres)) => {
                "--to postgres needs a URL, such as postgresql://me@host/shop"
            }
            _ if self.db_schema.is_some() => {
                "--db-schema is for PostgreSQL, and this is no postgresql:// URL"
            }
            _ => return Ok(None),
        };
        Err(Error::usage(message).about(self.path.display()))
    }

    fn run<T>(
        &self,
        monitor: &Monitor,
        threads: Option<NonZeroUsize>,
        command: impl FnOnce(&dyn StoreCommands) -> Result<T>,
    ) -> Result<T> {
        match self.postgres_url()? {
            None => command(&*self.file_store(monitor, threads)?),
            #[cfg(feature = "postgres")]
            Some(url) => {
                let address = PostgresAddress::parse(url, self.db_schema.as_deref())?;
                let database = PostgresDatabase {
                    address,
                    wait: self.wait,
                    monitor: monitor.clone(),
                };
                command(&database)
                    .map_err(|error| database.address.explain(error, monitor, self.wait))
            }
            #[cfg(not(feature = "postgres"))]
            Some(url) => Err(Error::without_postgres().about(url)),
        }
    }

    #[cfg_attr(not(feature = "parquet"), expect(unused_variables))]
    fn file_store(
        &self,
        monitor: &Monitor,
        threads: Option<NonZeroUsize>,
    ) -> Result<Box<dyn StoreCommands>> {
        let Self { path, to, wait, .. } = self.clone();
        if !self.is_lake() {
            let monitor = monitor.clone();
            return Ok(Box::new(DatabaseFile {
                path,
                wait,
                monitor,
            }));
        }
        #[cfg(feature = "parquet")]
        return Ok(Box::new(super::lake::opening(&path, to, monitor, threads)));
        #[cfg(not(feature = "parquet"))]
        Err(
            if to == Some(Format::Delta) || address_in(&path).is_some() {
                Error::without_delta()
            } else {
                Error::without_parquet().about(path.display())
            },
        )
    }

    /// Makes or updates the tables, as [`load`](crate::load) does.
    pub fn load<'a>(
        &self,
        inputs: impl IntoIterator<Item = Input<'a>>,
        options: &LoadOptions,
    ) -> Result<Report> {
        if self.to.is_none() && !self.is_lake() && self.postgres_url()?.is_none() {
            refuse_name_of_other_format(&self.path)?;
        }
        self.run(&options.monitor, options.threads, |store| {
            store.load(inputs.into_iter().collect(), options)
        })
    }

    /// As [`rebuild`](crate::rebuild).
    pub fn rebuild(&self, table: &str, options: &LoadOptions) -> Result<Report> {
        self.run(&options.monitor, options.threads, |store| {
            store.rebuild(table, options)
        })
    }

    /// As [`restore`](crate::restore). Delta tables need no history.
    pub fn restore(&self, as_of: &AsOf, options: &RestoreOptions) -> Result<Report> {
        self.run(&options.monitor, options.threads, |store| {
            store.restore(as_of, options)
        })
    }

    /// As [`export`](crate::export).
    pub fn export(
        &self,
        options: &ExportOptions,
        mut each: impl FnMut(&str) -> Result<()>,
    ) -> Result<Exported> {
        self.run(&options.monitor, None, |store| {
            store.export(options, &mut each)
        })
    }

    /// As [`convert`](crate::convert). It does not read PostgreSQL.
    pub fn convert(&self, output: ConvertOutput, options: &ConvertOptions) -> Result<Converted> {
        self.run(&options.monitor, None, |store| {
            store.convert(output, options)
        })
    }

    /// As [`diff`](crate::diff()). Delta tables need no history, since they keep their own versions.
    pub fn diff(&self, options: &DiffOptions) -> Result<Diff> {
        self.run(&options.monitor, options.threads, |store| {
            store.diff(options)
        })
    }

    /// As [`verify`](crate::verify).
    pub fn verify<'a>(
        &self,
        inputs: impl IntoIterator<Item = Input<'a>>,
        options: &LoadOptions,
    ) -> Result<Verdict> {
        self.run(&options.monitor, options.threads, |store| {
            store.verify(inputs.into_iter().collect(), options)
        })
    }

    /// As [`describe`](crate::describe).
    pub fn describe(
        &self,
        table: Option<&str>,
        with_profiles: bool,
        monitor: &Monitor,
    ) -> Result<Description> {
        self.run(monitor, None, |store| store.describe(table, with_profiles))
    }

    /// As [`pinned_rules`](crate::pinned_rules).
    pub fn pinned_rules(&self, table: Option<&str>, monitor: &Monitor) -> Result<Rules> {
        self.run(monitor, None, |store| store.pinned_rules(table))
    }

    /// As [`past_loads`](crate::past_loads). Delta tables log only the loads that changed something.
    pub fn past_loads(&self, monitor: &Monitor) -> Result<Vec<LoadRecord>> {
        self.run(monitor, None, |store| store.past_loads())
    }
}

/// Without `--to` a new destination is SQLite, which its name must not belie.
fn refuse_name_of_other_format(path: &Path) -> Result<()> {
    // A file with something in it is known by its content.
    if path.metadata().is_ok_and(|file| file.len() > 0) {
        return Ok(());
    }
    let own_extension = path.extension().unwrap_or_default().to_string_lossy();
    let extension = data_extension(path).map_or(own_extension.to_ascii_lowercase(), str::to_owned);
    let advice = match extension.as_str() {
        "duckdb" | "ddb" => {
            "DuckDB can attach a SQLite file, and reads the folder that --to parquet makes"
        }
        "parquet" | "pq" => "--to parquet makes a folder of Parquet tables",
        "delta" => "--to delta makes a folder of Delta tables",
        "csv" | "tsv" | "xlsx" | "xls" | "ods" | "sql" => {
            "the database comes first, and `denest convert` writes its tables as CSV, Excel or a PostgreSQL script"
        }
        other if data_extension(path).is_some() || OTHER_FORMATS.contains(&other) => {
            "the database comes first, as in `denest load shop.db orders.json`; are the arguments swapped?"
        }
        _ => return Ok(()),
    };
    let message = format!("this would be a SQLite database, but .{extension} names another format");
    Err(Error::usage(message)
        .about(path.display())
        .hint(advice)
        .hint("for SQLite, end the name in .db, or add --to sqlite"))
}
