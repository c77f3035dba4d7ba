//! Finds the kind of a destination, and hands each command to it.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::store_commands::StoreCommands;
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::commands::describe::Description;
use crate::commands::diff::{Diff, DiffOptions};
use crate::commands::export::{ExportOptions, Exported};
use crate::commands::load::{Format, LoadOptions, Report, RestoreOptions};
use crate::input::Input;
use crate::input::naming::data_extension;
use crate::rules::Rules;
use crate::store::address::address_in;
use crate::store::catalog::{AsOf, LoadRecord};
use crate::store::sqlite::DatabaseFile;
use crate::store::verify::Verdict;

/// The extensions of formats for data that denest does not write.
const OTHER_FORMATS: [&str; 19] = [
    "accdb", "arrow", "avro", "bz2", "dbf", "feather", "gz", "h5", "hdf5", "iceberg", "mdb", "orc",
    "tar", "tgz", "xml", "xz", "yaml", "zip", "zst",
];

/// A SQLite file, or a folder or address with Parquet or Delta tables. It need not exist yet.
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
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Destination {
    /// A path, or for Delta an address such as `s3://bucket/shop`.
    pub path: PathBuf,
    /// What a first load is to make. Without it a folder is taken for what it is, and anything else for SQLite,
    /// except a new file with the extension of another format.
    pub to: Option<Format>,
    /// How long to wait for other connections' locks on a SQLite file, in all.
    pub wait: Duration,
}

impl Destination {
    /// It waits 10 seconds for a lock.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let DatabaseFile { path, wait, .. } = DatabaseFile::new(path);
        Self {
            path,
            to: None,
            wait,
        }
    }

    pub(crate) fn is_lake(&self) -> bool {
        match self.to {
            Some(to) => to != Format::Sqlite,
            None => self.path.is_dir() || address_in(&self.path).is_some(),
        }
    }

    #[cfg_attr(not(feature = "parquet"), expect(unused_variables))]
    fn store(
        &self,
        monitor: &Monitor,
        threads: Option<NonZeroUsize>,
    ) -> Result<Box<dyn StoreCommands>> {
        let Self { path, to, wait } = self.clone();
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
        if self.to.is_none() && !self.is_lake() {
            refuse_name_of_other_format(&self.path)?;
        }
        self.store(&options.monitor, options.threads)?
            .load(inputs.into_iter().collect(), options)
    }

    /// As [`rebuild`](crate::rebuild).
    pub fn rebuild(&self, table: &str, options: &LoadOptions) -> Result<Report> {
        self.store(&options.monitor, options.threads)?
            .rebuild(table, options)
    }

    /// As [`restore`](crate::restore). Delta tables need no history.
    pub fn restore(&self, as_of: &AsOf, options: &RestoreOptions) -> Result<Report> {
        self.store(&options.monitor, options.threads)?
            .restore(as_of, options)
    }

    /// As [`export`](crate::export).
    pub fn export(
        &self,
        options: &ExportOptions,
        mut each: impl FnMut(&str) -> Result<()>,
    ) -> Result<Exported> {
        self.store(&options.monitor, None)?
            .export(options, &mut each)
    }

    /// As [`diff`](crate::diff()). Delta tables need no history, since they keep their own versions.
    pub fn diff(&self, options: &DiffOptions) -> Result<Diff> {
        self.store(&options.monitor, options.threads)?.diff(options)
    }

    /// As [`verify`](crate::verify).
    pub fn verify<'a>(
        &self,
        inputs: impl IntoIterator<Item = Input<'a>>,
        options: &LoadOptions,
    ) -> Result<Verdict> {
        self.store(&options.monitor, options.threads)?
            .verify(inputs.into_iter().collect(), options)
    }

    /// As [`describe`](crate::describe).
    pub fn describe(
        &self,
        table: Option<&str>,
        with_profiles: bool,
        monitor: &Monitor,
    ) -> Result<Description> {
        self.store(monitor, None)?.describe(table, with_profiles)
    }

    /// As [`pinned_rules`](crate::pinned_rules).
    pub fn pinned_rules(&self, table: Option<&str>, monitor: &Monitor) -> Result<Rules> {
        self.store(monitor, None)?.pinned_rules(table)
    }

    /// As [`past_loads`](crate::past_loads). Delta tables log only the loads that changed something.
    pub fn past_loads(&self, monitor: &Monitor) -> Result<Vec<LoadRecord>> {
        self.store(monitor, None)?.past_loads()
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
