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

/// Who has locked the bytes that SQLite uses for its locks: in WAL mode the writer's, and else any.
#[cfg(unix)]
pub(super) fn lock_holder(database: &Path, shared_memory: &Path) -> Option<String> {
    let holder = |path: &Path, start, length| {
        let file = File::open(path).ok()?;
        // SAFETY: `flock` is plain integers, so zeros are a valid value.
        let mut lock: libc::flock = unsafe { std::mem::zeroed() };
        (lock.l_type, lock.l_whence, lock.l_start, lock.l_len) =
            (libc::F_WRLCK as _, libc::SEEK_SET as _, start, length);
        // SAFETY: the descriptor is open, and F_GETLK only fills in the struct that it is given.
        let status = unsafe { libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(&file), libc::F_GETLK, &raw mut lock) };
        Some(lock.l_pid).filter(|&process| status == 0 && process > 0)
    };
    let process = holder(shared_memory, 120, 1).or_else(|| holder(database, 0x4000_0000, 512))?;
    let program = std::fs::read_to_string(format!("/proc/{process}/comm")).map(|name| format!(" ({})", name.trim()));
    Some(format!("process {process}{}", program.unwrap_or_default()))
}

#[cfg(not(unix))]
pub(super) fn lock_holder(_: &Path, _: &Path) -> Option<String> {
    None
}
