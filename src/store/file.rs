//! A database file as the command line opens it.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, OpenFlags};

use crate::error::{Error, ErrorKind, Result};
use crate::monitor::Monitor;

pub struct DatabaseFile<'a> {
    pub path: &'a Path,
    /// How long to wait for another connection's lock.
    pub wait: Duration,
    pub monitor: &'a Monitor,
}

impl DatabaseFile<'_> {
    /// Turns off SQLite's memory statistics, which take a lock in every allocation.
    /// It must be the process's first use of SQLite, before any other thread starts.
    pub fn configure_process() {
        // SAFETY: the option takes one int, and no other thread can be calling SQLite yet.
        unsafe { rusqlite::ffi::sqlite3_config(rusqlite::ffi::SQLITE_CONFIG_MEMSTATUS, 0) };
    }

    /// Runs `work` on a database that exists. Nothing is written unless `work` writes.
    pub fn with_existing<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.refuse_other_files()?;
        self.with_input(work)
    }

    /// Like `with_existing`, without looking at the file ourselves: closing it would drop the locks
    /// of a connection that the caller has to the same database.
    pub(super) fn with_input<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.path.metadata().map_err(|error| Error::from(error).about(self.path.display()))?;
        // Opened for writing where that is allowed, so that an interrupted load can be rolled back.
        let connection =
            self.open(self.plain_name(), OpenFlags::SQLITE_OPEN_READ_WRITE).or_else(|error| self.open_frozen(error));
        work(&connection?).map_err(|error| self.explain(error))
    }

    /// Runs `work` on a database that is made if there is none, and removed again if it stays empty.
    pub fn with_created<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.refuse_other_files()?;
        let is_new = self.path.symlink_metadata().is_err();
        let (connection, identity) = self.open_for_writing().inspect_err(|_| {
            if is_new
                && let Ok(connection) =
                    Connection::open_with_flags(self.plain_name(), OpenFlags::SQLITE_OPEN_READ_WRITE)
            {
                self.remove_if_empty(&connection);
            }
        })?;
        let file = std::fs::File::open(self.path)?;
        let mut result = while_syncing(&file, || work(&connection)).map_err(|error| self.explain(error));
        if self.identity() != identity {
            result =
                Err(Error::database("the file was removed or replaced during the load").about(self.path.display()));
        } else if is_new {
            self.remove_if_empty(&connection);
        }
        // Closing any descriptor of the file drops the process's locks on it, so ours must outlive SQLite's.
        drop(connection);
        result
    }

    /// Waits for the write lock, and starts afresh if a first load that held it fails and removes the file.
    fn open_for_writing(&self) -> Result<(Connection, Option<u64>)> {
        loop {
            let connection =
                self.connect(self.plain_name(), OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
            let identity = self.identity();
            let locked = connection.execute_batch("PRAGMA page_size = 16384; BEGIN IMMEDIATE; ROLLBACK");
            if identity.is_some() && self.identity() == identity {
                return locked.map(|()| (connection, identity)).map_err(|error| self.explain(error.into()));
            }
            self.monitor.check()?;
        }
    }

    /// Tells the file at the path from another that has taken its place.
    fn identity(&self) -> Option<u64> {
        #[cfg(unix)]
        return self.path.metadata().ok().map(|file| std::os::unix::fs::MetadataExt::ino(&file));
        // Elsewhere an open file cannot be removed.
        #[cfg(not(unix))]
        self.path.exists().then_some(0)
    }

    /// Runs `work` on a database that lasts only as long as the work.
    pub fn with_scratch<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        work(&self.open(PathBuf::new(), OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?)
    }

    /// The path in a form that SQLite cannot take for `:memory:` or a URI.
    fn plain_name(&self) -> PathBuf {
        Path::new(".").join(self.path)
    }

    /// Connects, and reads the schema, which also rolls back an interrupted load.
    fn open(&self, name: PathBuf, flags: OpenFlags) -> Result<Connection> {
        let connection = self.connect(name, flags)?;
        connection.execute_batch("SELECT count(*) FROM sqlite_schema").map_err(|error| self.explain(error.into()))?;
        Ok(connection)
    }

    fn connect(&self, name: PathBuf, flags: OpenFlags) -> Result<Connection> {
        let opened =
            Connection::open_with_flags(name, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX).and_then(|mut connection| {
                let (monitor, wait) = (self.monitor.clone(), self.wait);
                let mut since = Instant::now();
                // SQLite's own timeout would sleep through Ctrl-C.
                connection.busy_handler(Some(move |attempts: i32| {
                    since = if attempts == 0 { Instant::now() } else { since };
                    std::thread::sleep(Duration::from_millis(10));
                    since.elapsed() < wait && !monitor.is_cancelled()
                }))?;
                let monitor = self.monitor.clone();
                connection.progress_handler(100_000, Some(move || monitor.is_cancelled()))?;
                connection.set_prepared_statement_cache_capacity(1024);
                Ok(connection)
            });
        opened.map_err(|error| match error.sqlite_error_code() {
            Some(ErrorCode::CannotOpen) => {
                Error::database("the file cannot be opened; does its folder exist, and may you write there?")
                    .about(self.path.display())
            }
            _ => self.explain(error.into()),
        })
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
        self.open(
            format!("file:{escaped}?immutable=1").into(),
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
        )
        .map_err(|_| error)
    }

    fn beside(&self, suffix: &str) -> PathBuf {
        let mut name = self.path.as_os_str().to_owned();
        name.push(suffix);
        name.into()
    }

    /// SQLite would take a file of one byte for an empty database, and overwrite it.
    pub fn refuse_other_files(&self) -> Result<()> {
        use std::io::Read;
        let mut head = Vec::new();
        let is_file = self.path.metadata().map_or(true, |metadata| metadata.is_file());
        if is_file && std::fs::File::open(self.path).and_then(|file| file.take(16).read_to_end(&mut head)).is_err() {
            return Ok(());
        }
        let is_blank = head.is_empty() && crate::input::naming::data_extension(self.path).is_none();
        // A first load that was killed may not have written its header; the journal then empties the file.
        if is_file && (is_blank || head == b"SQLite format 3\0" || self.beside("-journal").exists()) {
            return Ok(());
        }
        Err(Error::database("this is not a SQLite database")
            .about(self.path.display())
            .hint("the database comes first, as in `denest load shop.db orders.json`; are the arguments swapped?"))
    }

    /// Removes the file while holding its lock, so that no other load can have written to it.
    fn remove_if_empty(&self, connection: &Connection) {
        let _ = connection.busy_timeout(Duration::ZERO);
        let is_empty = || self.path.metadata().is_ok_and(|file| file.len() == 0);
        if is_empty() && connection.execute_batch("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE").is_ok() && is_empty()
        {
            let _ = std::fs::remove_file(self.path);
        }
    }

    fn explain(&self, error: Error) -> Error {
        match error.kind() {
            _ if self.monitor.is_cancelled() => Error::interrupted(),
            ErrorKind::Locked => {
                let holder =
                    lock_holder(&self.beside("-shm"), 120, 1).or_else(|| lock_holder(self.path, 0x4000_0000, 512));
                let (holder, seconds) = (holder.unwrap_or("another process".into()), self.wait.as_secs_f64());
                Error::new(ErrorKind::Locked, format!("the database is locked by {holder}; waited {seconds} seconds"))
                    .about(self.path.display())
                    .hint("--wait SECONDS sets how long to wait")
            }
            ErrorKind::Database => error.about(self.path.display()),
            _ => error,
        }
    }
}

/// Keeps the disk busy during the work, so that the commit's own sync finds little left to write.
/// It changes no guarantee: SQLite syncs its journal before it hands over any page.
fn while_syncing<T>(file: &std::fs::File, work: impl FnOnce() -> T) -> T {
    let (running, finished) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while finished.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) {
                start_writing(file);
            }
        });
        let result = work();
        drop(running);
        result
    })
}

#[cfg(target_os = "linux")]
fn start_writing(file: &std::fs::File) {
    // SAFETY: the descriptor is open. This only starts the writing, so errors are left for SQLite's sync to find.
    unsafe { libc::sync_file_range(std::os::fd::AsRawFd::as_raw_fd(file), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
}

#[cfg(not(target_os = "linux"))]
fn start_writing(_: &std::fs::File) {}

/// Who has locked the bytes that SQLite uses for its locks.
#[cfg(unix)]
fn lock_holder(path: &Path, start: libc::off_t, length: libc::off_t) -> Option<String> {
    use std::os::fd::AsRawFd;
    let file = std::fs::File::open(path).ok()?;
    // SAFETY: `flock` is plain integers, so zeros are a valid value.
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    (lock.l_type, lock.l_whence, lock.l_start, lock.l_len) = (libc::F_WRLCK as _, libc::SEEK_SET as _, start, length);
    // SAFETY: the descriptor is open, and F_GETLK only fills in the struct that it is given.
    let status = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_GETLK, &raw mut lock) };
    let process = Some(lock.l_pid).filter(|&process| status == 0 && process > 0)?;
    let program = std::fs::read_to_string(format!("/proc/{process}/comm")).map(|name| format!(" ({})", name.trim()));
    Some(format!("process {process}{}", program.unwrap_or_default()))
}

#[cfg(not(unix))]
fn lock_holder(_: &Path, _: i64, _: i64) -> Option<String> {
    None
}
