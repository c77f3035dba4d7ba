//! What only the operating system, or SQLite's C interface, can do or tell.

use std::fs::File;
use std::path::Path;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

/// Turns off SQLite's memory statistics, which take a lock in every allocation.
/// It must be the process's first use of SQLite, before any other thread starts.
pub fn configure_process() {
    // SAFETY: the option takes one int, and no other thread can be calling SQLite yet.
    unsafe { rusqlite::ffi::sqlite3_config(rusqlite::ffi::SQLITE_CONFIG_MEMSTATUS, 0) };
}

pub(super) fn is_keyword(word: &str) -> bool {
    // SAFETY: SQLite reads just the given number of bytes, and keeps no pointer.
    unsafe { rusqlite::ffi::sqlite3_keyword_check(word.as_ptr().cast(), word.len().min(64) as i32) != 0 }
}

/// Keeps the disk busy during the work, so that the commit's own sync finds little left to write.
/// It changes no guarantee: SQLite syncs its journal before it hands over any page.
pub(super) fn while_writing_back<T>(file: &File, work: impl FnOnce() -> T) -> T {
    // Linux reports a failed write to every descriptor; elsewhere ours could hide it from SQLite's.
    if !cfg!(target_os = "linux") {
        return work();
    }
    let (running, finished) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while finished.recv_timeout(Duration::from_millis(50)) == Err(RecvTimeoutError::Timeout) {
                let _ = file.sync_data();
            }
        });
        let result = work();
        drop(running);
        result
    })
}

/// What two names of one file have in common, found without opening it. Only POSIX locks need this.
pub(super) fn file_identity(path: &Path) -> Option<(u64, u64)> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        path.metadata().ok().map(|file| (file.dev(), file.ino()))
    }
    #[cfg(not(unix))]
    None
}
