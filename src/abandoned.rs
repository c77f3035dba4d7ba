//! Finds what killed loads have left. A load locks its temporary file or folder for as long as it runs.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// Calls `remove`, while holding the lock, for each entry with this prefix that nobody else has locked.
pub fn remove_abandoned(folder: &Path, prefix: &str, remove: fn(PathBuf) -> io::Result<()>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        if name.as_encoded_bytes().starts_with(prefix.as_bytes())
            && let Ok(file) = open_for_locking(&entry.path())
            && file.try_lock().is_ok()
        {
            let _ = remove(entry.path());
        }
    }
}

/// NFS locks only a file that is open for writing, which a folder cannot be.
fn open_for_locking(path: &Path) -> io::Result<File> {
    let writable = File::options().write(true).open(path);
    writable.or_else(|_| File::open(path))
}
