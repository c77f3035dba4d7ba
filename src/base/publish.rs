//! Gives a finished file its name, and never that of another file.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tempfile::TempPath;

/// Fails with `AlreadyExists` if the name is taken. After any failure the file is removed.
pub fn publish_new(finished: TempPath, name: &Path) -> io::Result<()> {
    let mut finished = match finished.persist_noclobber(name) {
        Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => failure.path,
        outcome => return outcome.map_err(|failure| failure.error),
    };
    // exFAT, and many shared and FUSE folders, have neither hard links nor a rename that refuses to replace. Loads take
    // turns there. To claim the name with an empty file would show others an empty database, or an empty commit.
    let folder = Path::new(".").join(name).with_file_name(".");
    let _turn = File::open(folder).and_then(|folder| folder.lock().map(|()| folder));
    match name.symlink_metadata() {
        Ok(_) => return Err(io::ErrorKind::AlreadyExists.into()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => fs::rename(&finished, name)?,
        Err(error) => return Err(error),
    }
    finished.disable_cleanup(true);
    Ok(())
}
