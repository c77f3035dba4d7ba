//! A database file as the command line opens it.

use std::fs::{File, TryLockError};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::system::while_writing_back;
use crate::error::{Error, ErrorKind, Result};
use crate::input::naming::data_extension;
use crate::monitor::Monitor;

const READ_SCHEMA: &str = "SELECT count(*) FROM main.sqlite_schema";

pub struct DatabaseFile<'a> {
    pub path: &'a Path,
    /// How long to wait for other connections' locks, in all.
    pub wait: Duration,
    pub monitor: &'a Monitor,
}

impl DatabaseFile<'_> {
    /// Runs `work` on a database that exists. Nothing is written unless `work` writes.
    pub fn with_existing<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.refuse_other_files()?;
        // Opened for writing where that is allowed, so that an interrupted load can be rolled back.
        self.with_opened(OpenFlags::SQLITE_OPEN_READ_WRITE, work)
    }

    /// Runs `work` on a database that is only an input. Nothing but SQLite opens the file: closing it
    /// would drop the locks of a connection that the caller has to the same database.
    pub(super) fn with_input<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.with_opened(OpenFlags::SQLITE_OPEN_READ_ONLY, work)
    }

    fn with_opened<T>(&self, flags: OpenFlags, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.path.metadata().map_err(|error| Error::from(error).about(self.path.display()))?;
        let opened = self.patiently(|| open(&self.plain_name(), flags, READ_SCHEMA));
        opened
            .or_else(|error| self.open_frozen(error))
            .and_then(|connection| work(&connection))
            .map_err(|error| self.explain(error))
    }

    /// Runs `work` on a database that is made if there is none, and removed again if it stays empty.
    pub fn with_created<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let mut is_ours = false;
        let opened = self.patiently(|| {
            is_ours |= self.path.symlink_metadata().is_err();
            let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
            open(&self.plain_name(), flags, "PRAGMA page_size = 16384; BEGIN IMMEDIATE")
        });
        let result = opened.and_then(|connection| {
            let file = File::open(self.path)?;
            let result = while_writing_back(&file, || work_locked(&connection, work));
            // Closing any descriptor of the file drops the process's locks on it, so ours must outlive SQLite's.
            drop(connection);
            result
        });
        let result = result.map_err(|error| self.explain(error));
        if is_ours {
            self.remove_if_empty();
        }
        result
    }

    /// Runs `work` on a database that lasts only as long as the work.
    pub fn with_scratch<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        work(&self.watched(Connection::open("")?)?)
    }

    /// The path in a form that SQLite cannot take for `:memory:` or a URI.
    fn plain_name(&self) -> PathBuf {
        Path::new(".").join(self.path)
    }

    fn beside(&self, suffix: &str) -> PathBuf {
        let mut name = self.path.as_os_str().to_owned();
        name.push(suffix);
        name.into()
    }

    /// Keeps an attempt to open the file apart from its removal by a first load that has failed.
    /// Others may lock the folder for their own ends, so after a moment we go on without.
    fn lock_folder(&self) -> Option<File> {
        let folder = File::open(self.plain_name().parent()?).ok()?;
        for _ in 0..500 {
            match folder.try_lock() {
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
                locked => return locked.ok().map(|()| folder),
            }
        }
        None
    }

    /// Waits for a lock with the file closed. A connection that waited on a file which was then
    /// removed would take the journal of its successor for a stale one, and delete it.
    fn patiently(&self, mut attempt: impl FnMut() -> Result<Connection>) -> Result<Connection> {
        loop {
            let folder = self.lock_folder();
            match attempt() {
                Err(error) if error.kind() == ErrorKind::Locked => {
                    drop(folder);
                    if !self.monitor.pause_for_lock(self.wait) {
                        return Err(error);
                    }
                }
                result => return self.watched(result?),
            }
        }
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
        let is_whole = ["-wal", "-journal"]
            .iter()
            .all(|suffix| self.beside(suffix).metadata().map_or(true, |file| file.len() == 0));
        if error.kind() != ErrorKind::Database || !is_whole {
            return Err(error);
        }
        let escaped: String =
            self.plain_name().as_os_str().as_encoded_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        self.watched(open(format!("file:{escaped}?immutable=1").as_ref(), flags, READ_SCHEMA).map_err(|_| error)?)
    }

    /// SQLite would take a file of one byte for an empty database, and overwrite it.
    pub fn refuse_other_files(&self) -> Result<()> {
        let mut head = Vec::new();
        let is_file = self.path.metadata().map_or(true, |metadata| metadata.is_file());
        if is_file && File::open(self.path).and_then(|file| file.take(16).read_to_end(&mut head)).is_err() {
            return Ok(());
        }
        let is_blank = head.is_empty() && data_extension(self.path).is_none();
        // A first load that was killed may not have written its header; the journal then empties the file.
        if is_file && (is_blank || head == b"SQLite format 3\0" || self.beside("-journal").exists()) {
            return Ok(());
        }
        Err(Error::database("this is not a SQLite database")
            .about(self.path.display())
            .hint("the database comes first, as in `denest load shop.db orders.json`; are the arguments swapped?"))
    }

    /// Removes the file while holding its lock, so that no other load can be writing to it.
    fn remove_if_empty(&self) {
        let is_empty = || self.path.metadata().is_ok_and(|file| file.len() == 0);
        if !is_empty() {
            return;
        }
        let _folder = self.lock_folder();
        let locked = open(
            &self.plain_name(),
            OpenFlags::SQLITE_OPEN_READ_WRITE,
            "PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE",
        );
        // Windows removes no file that is open, which also protects one that another load is using.
        let _held = match locked {
            Ok(connection) => cfg!(unix).then_some(connection),
            Err(_) => return,
        };
        if is_empty() {
            let _ = std::fs::remove_file(self.path);
        }
    }

    fn explain(&self, error: Error) -> Error {
        match error.kind() {
            _ if self.monitor.is_cancelled() => Error::interrupted(),
            ErrorKind::Locked => {
                let message = format!("the database is locked; waited {} seconds", self.wait.as_secs_f64());
                Error::new(ErrorKind::Locked, message)
                    .about(self.path.display())
                    .hint("--wait SECONDS sets how long to wait")
            }
            ErrorKind::Database => error.about(self.path.display()),
            _ => error,
        }
    }
}

/// Connects and runs a first statement, waiting for nothing.
fn open(name: &Path, flags: OpenFlags, first: &str) -> Result<Connection> {
    let opened = Connection::open_with_flags(name, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX).and_then(|connection| {
        connection.busy_timeout(Duration::ZERO)?;
        connection.execute_batch(first).map(|()| connection)
    });
    opened.map_err(|error| match error.sqlite_error_code() {
        Some(ErrorCode::CannotOpen) => {
            Error::database("the file cannot be opened; does its folder exist, and may you write there?")
        }
        _ => error.into(),
    })
}

/// Runs `work` on a connection that has the write lock. An empty database could be removed the
/// moment that the lock is let go, so there the work runs inside the transaction that holds it.
fn work_locked<T>(connection: &Connection, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
    let is_empty = || connection.query_row(READ_SCHEMA, [], |row| row.get::<_, i64>(0)).map(|count| count == 0);
    if !is_empty()? {
        connection.execute_batch("ROLLBACK")?;
        return work(connection);
    }
    let result = work(connection).and_then(|outcome| {
        Ok(connection.execute_batch(if is_empty()? { "ROLLBACK" } else { "COMMIT" }).map(|()| outcome)?)
    });
    if result.is_err() {
        super::transaction::roll_back(connection, "ROLLBACK");
    }
    result
}
