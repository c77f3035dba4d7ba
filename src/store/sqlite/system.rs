//! What only the operating system, or SQLite's C interface, can do or tell.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use crate::base::error::{Error, Result};

/// Turns off SQLite's memory statistics, which take a lock in every allocation.
///
/// # Safety
///
/// No other thread may be using SQLite. It has an effect only before the process's first connection.
pub unsafe fn configure_process() {
    // SAFETY: the option takes one int, and the caller vouches for the other threads.
    unsafe { rusqlite::ffi::sqlite3_config(rusqlite::ffi::SQLITE_CONFIG_MEMSTATUS, 0) };
}

pub fn is_keyword(word: &str) -> bool {
    // SAFETY: SQLite reads just the given number of bytes, and keeps no pointer.
    unsafe {
        rusqlite::ffi::sqlite3_keyword_check(word.as_ptr().cast(), word.len().min(64) as i32) != 0
    }
}

/// A name under which SQLite only reads a file, takes no locks on it, and looks for no journal.
pub fn immutable_uri(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes();
    let escaped: String = bytes.iter().map(|byte| format!("%{byte:02x}")).collect();
    format!("file:{escaped}?immutable=1")
}

/// The name of a file that SQLite keeps beside a database, such as its `-journal`.
pub fn side_file(database: &Path, suffix: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Keeps the disk busy during the work, so that the commit's own sync finds little left to write.
/// It changes no guarantee: SQLite syncs its journal before it hands over any page.
pub fn while_writing_back<T>(file: &File, work: impl FnOnce() -> T) -> T {
    // Linux reports a failed write to every descriptor; elsewhere ours could hide it from SQLite's.
    if !cfg!(target_os = "linux") {
        return work();
    }
    let (running, finished) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while finished.recv_timeout(Duration::from_millis(50)) == Err(RecvTimeoutError::Timeout)
            {
                let _ = file.sync_data();
            }
        });
        let result = work();
        drop(running);
        result
    })
}

/// Fails if one of these files is the database. Opening and closing it would drop the process's locks on it.
pub fn refuse_as_input<'p>(database: &Path, inputs: impl Iterator<Item = &'p Path>) -> Result<()> {
    let ours = ["", "-shm"].map(|suffix| file_identity(&side_file(database, suffix)));
    for input in inputs {
        if file_identity(input).is_some_and(|input| ours.contains(&Some(input))) {
            let cause =
                "this is the SQLite database itself; read its rows with --from-table or --query";
            return Err(Error::input(cause).about(input.display()));
        }
    }
    Ok(())
}

/// Whether a path, with its links followed, is the database or one of the files that SQLite keeps beside it.
pub fn is_part_of_database(database: &Path, path: &Path) -> bool {
    let database = database.canonicalize().unwrap_or(database.to_owned());
    let identity = file_identity(path);
    ["", "-journal", "-wal", "-shm"].iter().any(|suffix| {
        let name = side_file(&database, suffix);
        path == name || (identity.is_some() && identity == file_identity(&name))
    })
}

/// What two names of one file have in common, found without opening it. Only POSIX locks need this.
#[cfg(unix)]
fn file_identity(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

#[cfg(not(unix))]
fn file_identity(_: &Path) -> Option<(u64, u64)> {
    None
}
