//! Opens a database file safely: it waits for locks, heeds cancelling, and refuses a file that is no database.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::new_file::NewFile;
use super::system::{immutable_uri, side_file, while_writing_back};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::monitor::Monitor;
use crate::input::naming::data_extension;
use crate::store::address::postgres_address_in;

/// A SQLite file, which need not exist yet.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DatabaseFile {
    /// Always a file's path, never `:memory:` or a URI.
    pub path: PathBuf,
    /// How long to wait for other connections' locks, in all.
    pub wait: Duration,
    /// Cancelling it ends the waiting, and any running statement.
    pub monitor: Monitor,
}

impl DatabaseFile {
    /// It waits 10 seconds for a lock.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            wait: Duration::from_secs(10),
            monitor: Monitor::default(),
        }
    }

    /// Runs `work` on the database, which must exist. Nothing is written unless `work` writes.
    pub fn with_connection<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.refuse_other_files()?;
        // Opened for writing where that is allowed, so that an interrupted load can be rolled back.
        self.with_opened(OpenFlags::SQLITE_OPEN_READ_WRITE, work)
    }

    /// Runs `work` on a database that is only an input.
    pub(super) fn with_input<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.with_opened(OpenFlags::SQLITE_OPEN_READ_ONLY, work)
    }

    fn with_opened<T>(
        &self,
        flags: OpenFlags,
        work: impl FnOnce(&Connection) -> Result<T>,
    ) -> Result<T> {
        work(&self.connect(flags)?).map_err(|error| self.explain(error))
    }

    /// Nothing but SQLite opens the file: closing it would drop the locks of another connection in this process.
    pub(super) fn connect(&self, flags: OpenFlags) -> Result<Connection> {
        self.path
            .metadata()
            .map_err(|error| Error::from(error).about(self.path.display()))?;
        self.open(&self.plain_name(), flags)
            .or_else(|error| self.open_frozen(error))
            .map_err(|error| self.explain(error))
    }

    /// Runs `work` on a new database under a temporary name, which gets its own name if `is_kept`.
    /// Returns `None` if another process has made that file meanwhile.
    pub(crate) fn with_new<T>(
        &self,
        is_kept: bool,
        page_size: u32,
        work: impl FnOnce(&Connection, File) -> Result<T>,
    ) -> Result<Option<T>> {
        let build = || {
            let new = NewFile::beside(&self.plain_name(), true)?;
            let connection = self.watched(new.connect(page_size)?)?;
            let pages = new.file().try_clone()?;
            let outcome = while_writing_back(new.file(), || work(&connection, pages))?;
            connection.close().map_err(|(_, error)| error)?;
            self.monitor.check()?;
            Ok((!is_kept || new.publish()?).then_some(outcome))
        };
        build().map_err(|error| self.explain(error))
    }

    /// The path in a form that SQLite cannot take for `:memory:` or a URI.
    fn plain_name(&self) -> PathBuf {
        Path::new(".").join(&self.path)
    }

    fn open(&self, name: &Path, flags: OpenFlags) -> Result<Connection> {
        let connection = Connection::open_with_flags(name, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)
            .map_err(explain_opening)?;
        let connection = self.watched(connection)?;
        connection
            .execute_batch("SELECT count(*) FROM main.sqlite_schema")
            .map_err(explain_opening)?;
        Ok(connection)
    }

    /// Makes a connection wait for locks, and heed Ctrl-C, which SQLite's own timeout would sleep through.
    fn watched(&self, mut connection: Connection) -> Result<Connection> {
        let monitor = self.monitor.clone();
        let wait = self.wait;
        connection.busy_handler(Some(move |_: i32| monitor.pause_for_lock(wait)))?;
        // A plain fsync does not empty the drive's cache on macOS.
        connection.pragma_update(None, "fullfsync", true)?;
        let monitor = self.monitor.clone();
        connection.progress_handler(100_000, Some(move || monitor.is_cancelled()))?;
        connection.set_prepared_statement_cache_capacity(4096);
        Ok(connection)
    }

    /// A database in WAL mode needs files beside it, which read-only media cannot take. With no log
    /// or journal there, the main file is complete and can be read as it is.
    fn open_frozen(&self, error: Error) -> Result<Connection> {
        let is_empty = |suffix: &&str| {
            let file = side_file(&self.path, suffix).metadata();
            file.map_or(true, |file| file.len() == 0)
        };
        if error.kind() != ErrorKind::Database || !["-wal", "-journal"].iter().all(is_empty) {
            return Err(error);
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        self.open(immutable_uri(&self.plain_name()).as_ref(), flags)
            .map_err(|_| error)
    }

    /// What SQLite would not refuse: it takes a file of one byte for an empty database, and overwrites it.
    pub(crate) fn refuse_other_files(&self) -> Result<()> {
        if postgres_address_in(&self.path).is_some() {
            return Err(Error::usage(
                "this needs a SQLite database, and does not work on PostgreSQL",
            )
            .about(self.path.display())
            .hint("`denest export` gives the documents, to load into one"));
        }
        let is_named_like_data = data_extension(&self.path).is_some();
        let is_other = self.path.metadata().is_ok_and(|file| {
            let is_empty_data = file.len() == 0 && is_named_like_data;
            !file.is_file() || (1..512).contains(&file.len()) || is_empty_data
        });
        if self.path.join("_denest").is_dir() {
            let message =
                "this is a folder of Parquet or Delta tables, and this needs a SQLite database";
            return Err(Error::database(message).about(self.path.display()));
        }
        if is_other {
            Err(not_a_database().about(self.path.display()))
        } else {
            Ok(())
        }
    }

    pub(super) fn explain(&self, error: Error) -> Error {
        match error.kind() {
            ErrorKind::Unfinished => error.about(self.path.display()),
            _ if self.monitor.is_cancelled() => Error::interrupted(),
            ErrorKind::Locked => {
                let seconds = self.wait.as_secs_f64();
                let message = format!("the database is locked; waited {seconds} seconds");
                Error::new(ErrorKind::Locked, message)
                    .about(self.path.display())
                    .hint("--wait SECONDS sets how long to wait")
                    .caused_by(error)
            }
            ErrorKind::Database => error.about(self.path.display()),
            _ => error,
        }
    }
}

fn not_a_database() -> Error {
    Error::database("this is not a SQLite database")
        .hint("the database comes first, as in `denest load shop.db orders.json`; are the arguments swapped?")
}

fn explain_opening(error: rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::CannotOpen) => {
            Error::database("the file cannot be opened; may you read and write there?")
                .caused_by(error)
        }
        Some(ErrorCode::NotADatabase) => not_a_database().caused_by(error),
        _ => error.into(),
    }
}
