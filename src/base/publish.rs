//! Gives a finished file or folder its name, so that it appears whole or not at all.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tempfile::TempPath;

/// Unless `is_replacing`, fails if anything but an empty folder has the name. A folder that is replaced is left at
/// `finished`, for the caller to remove.
pub fn publish(finished: &Path, name: &Path, is_replacing: bool) -> io::Result<()> {
    match (finished.is_dir(), is_replacing) {
        (false, false) => publish_new(TempPath::try_from_path(finished)?, name),
        (true, true) => swap_folders(finished, name),
        _ => fs::rename(finished, name),
    }
}

/// Fails with `AlreadyExists` if the name is taken. After any failure the file is removed.
pub fn publish_new(finished: TempPath, name: &Path) -> io::Result<()> {
    let mut finished = match finished.persist_noclobber(name) {
        Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => failure.path,
        outcome => return outcome.map_err(|failure| failure.error),
    };
    // exFAT, and many shared and FUSE folders, have neither hard links nor a rename that refuses to replace. Loads take
    // turns there. To claim the name with an empty file would show others an empty database, or an empty commit.
    let _turn = lock_folder_of(name);
    match name.symlink_metadata() {
        Ok(_) => return Err(io::ErrorKind::AlreadyExists.into()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => fs::rename(&finished, name)?,
        Err(error) => return Err(error),
    }
    finished.disable_cleanup(true);
    Ok(())
}

fn swap_folders(finished: &Path, name: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, finished, CWD, name, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
    }
    // Windows and network file systems cannot swap two names. A kill in between leaves the old folder as `NAME.old-…`.
    let mut aside = name.as_os_str().to_owned();
    aside.push(format!(".old-{}", std::process::id()));
    fs::rename(name, &aside)?;
    if let Err(error) = fs::rename(finished, name) {
        return fs::rename(&aside, name).and(Err(error));
    }
    fs::rename(&aside, finished)
}

/// Has the disk start on what has been written, so that the sync at the end finds little left. Only that reports a fault.
#[cfg(feature = "parquet")]
pub fn begin_sync(file: &File) {
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open, and the call takes no pointer.
    unsafe {
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(file);
        libc::sync_file_range(descriptor, 0, 0, libc::SYNC_FILE_RANGE_WRITE)
    };
    #[cfg(not(target_os = "linux"))]
    let _ = file;
}

/// Makes a name outlast a power cut. It is in place, so a system that cannot sync a folder must not make it look failed.
pub fn sync_name(name: &Path) {
    let _ = File::open(folder_of(name)).and_then(|folder| folder.sync_all());
}

/// Makes others who publish beside this name wait. `None` where a folder cannot be locked, as on Windows.
pub fn lock_folder_of(name: &Path) -> Option<File> {
    let folder = File::open(folder_of(name)).ok();
    folder.filter(|folder| folder.lock().is_ok())
}

pub fn folder_of(name: &Path) -> &Path {
    match name.parent() {
        Some(folder) if folder.as_os_str().is_empty() => Path::new("."),
        folder => folder.unwrap_or(name),
    }
}
