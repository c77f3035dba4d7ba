//! A new database, built under a temporary name. Nobody else opens it, so it needs no journal and no locks.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};
use tempfile::NamedTempFile;

use super::system::side_file;
use crate::base::abandoned::{create_locked, remove_abandoned};
use crate::base::error::{Error, Result};
use crate::base::publish::{folder_of, publish_new, sync_name};

const PREFIX: &str = ".denest-new-";

pub struct NewFile {
    temporary: NamedTempFile,
    path: PathBuf,
}

impl NewFile {
    /// A file that is to be published gets the permissions that SQLite would give it. Any other is the owner's alone.
    pub fn beside(path: &Path, is_for_publishing: bool) -> Result<Self> {
        // A link to a file that is yet to be made stays a link.
        let path =
            fs::read_link(path).map_or(path.to_owned(), |target| folder_of(path).join(target));
        remove_abandoned(folder_of(&path), PREFIX, fs::remove_file);
        let mode = if is_for_publishing { 0o644 } else { 0o600 };
        let temporary = create_locked(folder_of(&path), PREFIX, mode).map_err(|error| {
            let message =
                "the file cannot be made; does its folder exist, and may you write there?";
            Error::database(message).caused_by(error)
        })?;
        Ok(Self { temporary, path })
    }

    pub fn file(&self) -> &File {
        self.temporary.as_file()
    }

    pub fn temporary_path(&self) -> &Path {
        self.temporary.path()
    }

    pub fn connect(&self, page_size: u32) -> Result<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        // On some systems SQLite's locks would clash with the one that marks the file as in use.
        let without_locks = if cfg!(unix) {
            "unix-none"
        } else {
            "win32-none"
        };
        let connection =
            Connection::open_with_flags_and_vfs(self.temporary.path(), flags, without_locks)?;
        connection.execute_batch(&format!(
            "PRAGMA page_size = {page_size}; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF"
        ))?;
        Ok(connection)
    }

    /// Gives the file its name, unless another has that by now.
    pub fn publish(self) -> Result<bool> {
        self.file().sync_all()?;
        if self.path.exists() {
            return Ok(false);
        }
        // SQLite would play what is left of a deleted database into ours.
        for suffix in ["-journal", "-wal", "-shm"] {
            let _ = fs::remove_file(side_file(&self.path, suffix));
        }
        // The lock is kept until the file has its name, or another load could take it for abandoned.
        let (locked, finished) = self.temporary.into_parts();
        match publish_new(finished, &self.path) {
            Ok(()) => drop(locked),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(false),
            Err(error) => return Err(Error::from(error).about(self.path.display())),
        }
        sync_name(&self.path);
        Ok(true)
    }
}
