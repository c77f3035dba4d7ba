//! The commands on a destination of any kind.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::base::parallel::thread_count;
use crate::commands::describe::{Description, describe, describe_lake, past_loads};
use crate::commands::export::{ExportOptions, Exported, export, export_from};
use crate::commands::load::{
    Format, LoadOptions, Report, gather_for_lake, load_lake, rebuild, rebuild_lake,
};
use crate::commands::verify::{verify, verify_in};
use crate::input::Input;
use crate::input::naming::data_extension;
use crate::store::catalog::{LoadLog, LoadRecord};
use crate::store::lake::{LakeFormat, Location, Opening, begin_reading};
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

    /// `None` for SQLite.
    pub(crate) fn lake(
        &self,
        monitor: &Monitor,
        threads: Option<std::num::NonZeroUsize>,
    ) -> Option<Opening> {
        let location = Location::of(&self.path);
        let format = match self.to {
            Some(to) => Some(to.of_lake()?),
            None if self.path.is_dir() || matches!(location, Location::Address(_)) => None,
            None => return None,
        };
        Some(Opening {
            location,
            format,
            monitor: monitor.clone(),
            threads: thread_count(threads),
            is_dry_run: false,
        })
    }

    fn file(&self, monitor: &Monitor) -> DatabaseFile {
        DatabaseFile {
            path: self.path.clone(),
            wait: self.wait,
            monitor: monitor.clone(),
        }
    }

    /// Makes or updates the tables, as [`load`](crate::load) does.
    pub fn load<'a>(
        &self,
        inputs: impl IntoIterator<Item = Input<'a>>,
        options: &LoadOptions,
    ) -> Result<Report> {
        match self.lake(&options.monitor, options.threads) {
            Some(lake) => load_lake(&lake, inputs, options),
            None => {
                if self.to.is_none() {
                    refuse_name_of_other_format(&self.path)?;
                }
                self.file(&options.monitor).load(inputs, options)
            }
        }
    }

    /// As [`rebuild`].
    pub fn rebuild(&self, table: &str, options: &LoadOptions) -> Result<Report> {
        match self.lake(&options.monitor, options.threads) {
            Some(lake) => rebuild_lake(&lake, table, options),
            None => self
                .file(&options.monitor)
                .with_connection(|connection| rebuild(connection, table, options)),
        }
    }

    /// As [`export`].
    pub fn export(
        &self,
        options: &ExportOptions,
        each: impl FnMut(&str) -> Result<()>,
    ) -> Result<Exported> {
        match self.lake(&options.monitor, None) {
            Some(opening) => {
                let lake = begin_reading(&opening)?;
                lake.audit_changed_roots(options.table.as_deref(), options.salvage)
                    .and_then(|()| export_from(&lake, options, each))
                    .map_err(|error| lake.explain(error))
            }
            None => self
                .file(&options.monitor)
                .with_connection(|connection| export(connection, options, each)),
        }
    }

    /// As [`verify`].
    pub fn verify<'a>(
        &self,
        inputs: impl IntoIterator<Item = Input<'a>>,
        options: &LoadOptions,
    ) -> Result<Verdict> {
        let Some(opening) = self.lake(&options.monitor, options.threads) else {
            return self
                .file(&options.monitor)
                .with_connection(|connection| verify(connection, inputs, options));
        };
        let lake = begin_reading(&opening)?;
        let mut verdict = verify_in(&lake, gather_for_lake(inputs, &opening, options)?, options)
            .map_err(|error| lake.explain(error))?;
        verdict.is_of_snapshot = lake.format == LakeFormat::Parquet;
        lake.find_copies(&mut verdict)?;
        if lake.has_unfinished_load {
            let problem = format!(
                "load {} is running or was stopped, and is not in all tables; the next load finishes it",
                lake.last_load()? + 1
            );
            verdict.find(opening.location.label(), problem);
        }
        Ok(verdict)
    }

    /// As [`describe`].
    pub fn describe(
        &self,
        table: Option<&str>,
        with_profiles: bool,
        monitor: &Monitor,
    ) -> Result<Description> {
        match self.lake(monitor, None) {
            Some(lake) => describe_lake(&begin_reading(&lake)?, table, with_profiles),
            None => self
                .file(monitor)
                .with_connection(|connection| describe(connection, table, with_profiles, monitor)),
        }
    }

    /// As [`past_loads`]. Delta tables log only the loads that changed something.
    pub fn past_loads(&self, monitor: &Monitor) -> Result<Vec<LoadRecord>> {
        match self.lake(monitor, None) {
            Some(lake) => begin_reading(&lake)?.past_loads(),
            None => self
                .file(monitor)
                .with_connection(|connection| past_loads(connection, monitor)),
        }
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
