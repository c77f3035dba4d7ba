//! Finds what killed loads have left. A load locks its temporary file for as long as it runs.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// Calls `remove`, while holding the lock, for each file with this prefix that nobody else has locked.
pub fn remove_abandoned(folder: &Path, prefix: &str, remove: fn(PathBuf) -> io::Result<()>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        if name.as_encoded_bytes().starts_with(prefix.as_bytes())
            // NFS locks only a file that is open for writing.
            && let Ok(file) = File::options().write(true).open(entry.path())
            && file.try_lock().is_ok()
        {
            let _ = remove(entry.path());
        }
    }
}

/// On Unix the file is locked while it is in use. Windows removes no file that SQLite has open.
#[cfg_attr(not(unix), allow(unused_variables))]
pub fn create_locked(folder: &Path, prefix: &str, mode: u32) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(prefix);
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    loop {
        let temporary = builder.tempfile_in(folder)?;
        // Until it was locked, another load could take it for abandoned.
        if cfg!(windows) || temporary.as_file().lock().is_err() || temporary.path().exists() {
            return Ok(temporary);
        }
    }
}

/// Makes a temporary folder, after removing the abandoned ones. The file that it returns marks the folder as in use,
/// since neither NFS nor Windows can lock a folder against all others.
pub fn create_marked_folder(parent: &Path, prefix: &str) -> io::Result<(PathBuf, NamedTempFile)> {
    remove_abandoned(parent, prefix, |mark| {
        if marked_by(&mark).exists() {
            fs::remove_dir_all(marked_by(&mark))?;
        }
        fs::remove_file(mark)
    });
    let mark = create_locked(parent, prefix, 0o666)?;
    #[cfg(windows)]
    mark.as_file().lock()?;
    let folder = marked_by(mark.path());
    fs::create_dir(&folder)?;
    Ok((folder, mark))
}

fn marked_by(mark: &Path) -> PathBuf {
    mark.with_extension("d")
}
