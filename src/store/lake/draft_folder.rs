//! A Parquet folder is built under another name beside its own, so that it appears whole or not at all.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::{self, Metadata, Permissions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::NamedTempFile;
use walkdir::WalkDir;

use super::files::{load_of, unless_absent};
use crate::base::abandoned::create_marked_folder;
use crate::base::publish::{folder_of, lock_folder_of, publish, sync_name};

const PREFIX: &str = ".denest-draft-";

/// Dropping it removes whatever has its name by then: the draft, or the folder that it has replaced.
pub struct DraftFolder {
    pub path: PathBuf,
    target: PathBuf,
    /// What the target had when it was last looked at, by the path from there.
    linked: RefCell<BTreeMap<PathBuf, EntryStamp>>,
    /// Marks it as in use.
    _mark: NamedTempFile,
}

/// Changes when a file is written to, or another takes its name.
#[derive(PartialEq)]
enum EntryStamp {
    Folder(Permissions),
    File {
        size: u64,
        modified: Option<SystemTime>,
        #[cfg(unix)]
        inode: u64,
    },
}

impl EntryStamp {
    fn of(path: &Path) -> io::Result<Option<Self>> {
        let stamp = |metadata: Metadata| {
            if metadata.is_dir() {
                return Self::Folder(metadata.permissions());
            }
            Self::File {
                size: metadata.len(),
                modified: metadata.modified().ok(),
                #[cfg(unix)]
                inode: std::os::unix::fs::MetadataExt::ino(&metadata),
            }
        };
        Ok(unless_absent(fs::symlink_metadata(path))?.map(stamp))
    }
}

/// What vanishes meanwhile, as an editor's temporary file does, is left out.
fn stamps_below(folder: &Path) -> io::Result<BTreeMap<PathBuf, EntryStamp>> {
    let mut stamps = BTreeMap::new();
    for entry in WalkDir::new(folder) {
        if let Some(entry) = unless_absent(entry.map_err(io::Error::from))?
            && let Some(stamp) = EntryStamp::of(entry.path())?
        {
            let inner = entry.path().strip_prefix(folder);
            stamps.insert(inner.map_err(io::Error::other)?.to_owned(), stamp);
        }
    }
    Ok(stamps)
}

/// Makes `to` the file that `from` is, or else a copy of it.
fn link(from: &Path, to: &Path, stamp: &EntryStamp) -> io::Result<()> {
    if let EntryStamp::Folder(permissions) = stamp {
        fs::create_dir_all(to)?;
        return fs::set_permissions(to, permissions.clone());
    }
    if EntryStamp::of(to)?.as_ref() == Some(stamp) {
        return Ok(());
    }
    fs::create_dir_all(folder_of(to))?;
    unless_absent(fs::remove_file(to))?;
    if fs::hard_link(from, to).is_err() {
        unless_absent(fs::copy(from, to))?;
    }
    Ok(())
}

impl DraftFolder {
    /// It starts with links to all that the target has, so that other tables and the user's own files stay.
    pub fn beside(target: &Path) -> io::Result<Self> {
        let _others_wait = lock_folder_of(target);
        let (path, _mark) = create_marked_folder(folder_of(target), PREFIX)?;
        let draft = Self {
            _mark,
            linked: RefCell::default(),
            path,
            target: target.to_owned(),
        };
        if target.exists() {
            draft.follow(target, &draft.path)?;
        }
        Ok(draft)
    }

    /// Does in `new` what has been done in `old` since the last time.
    fn follow(&self, old: &Path, new: &Path) -> io::Result<()> {
        let stamps = stamps_below(old)?;
        let linked = self.linked.take();
        for (inner, before) in linked.iter().rev() {
            match (before, stamps.get(inner)) {
                // It stays if the load has put files in it.
                (EntryStamp::Folder(_), None | Some(EntryStamp::File { .. })) => {
                    _ = fs::remove_dir(new.join(inner))
                }
                (EntryStamp::File { .. }, None | Some(EntryStamp::Folder(_))) => {
                    unless_absent(fs::remove_file(new.join(inner)))?;
                }
                _ => {}
            }
        }
        for (inner, stamp) in &stamps {
            // A file that the load has replaced must not come back because something has touched it.
            let name = inner.file_name().and_then(|name| name.to_str());
            let is_ours = name.and_then(load_of).is_some();
            let before = linked.get(inner);
            if before.is_none_or(|before| before != stamp && !is_ours) {
                link(&old.join(inner), &new.join(inner), stamp)?;
            }
        }
        self.linked.replace(stamps);
        Ok(())
    }

    /// Gives the draft the target's name, if `is_as_found` still holds. Returns whether it did.
    pub fn publish<E: From<io::Error>>(
        &self,
        is_as_found: impl FnOnce() -> Result<bool, E>,
    ) -> Result<bool, E> {
        let _others_wait = lock_folder_of(&self.target);
        if !is_as_found()? {
            return Ok(false);
        }
        let is_replacing = self.target.exists();
        if is_replacing {
            self.follow(&self.target, &self.path)?;
        }
        publish(&self.path, &self.target, is_replacing)?;
        if is_replacing {
            // For what was saved in the moment between the two. The load is done, and must not look failed.
            let _ = self.follow(&self.path, &self.target);
        }
        sync_name(&self.target);
        Ok(true)
    }
}

impl Drop for DraftFolder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}
