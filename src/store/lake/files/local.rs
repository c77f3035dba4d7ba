//! A lake in a folder of this machine.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytes::Bytes;

use super::storage::{Listed, Storage};
use crate::base::error::{Error, Result};
use crate::base::publish::{folder_of, publish_new, sync_name};

pub struct LocalFolder {
    pub path: PathBuf,
    /// As the user named it.
    pub label: String,
}

impl LocalFolder {
    fn at<T>(&self, path: &str, work: impl FnOnce(&Path) -> io::Result<T>) -> Result<T> {
        work(&self.path.join(path)).map_err(|error| Error::from(error).about(self.label(path)))
    }

    /// Makes a name last, and those of the folders above it.
    fn sync_names(&self, path: &Path) {
        let names = path.ancestors().take_while(|name| *name != self.path);
        names.for_each(sync_name);
    }
}

pub fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

fn make_folder_of(path: &Path) -> io::Result<&Path> {
    let folder = folder_of(path);
    fs::create_dir_all(folder).map(|()| folder)
}

impl Storage for LocalFolder {
    fn label(&self, path: &str) -> String {
        Path::new(&self.label).join(path).display().to_string()
    }

    fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        self.at(folder, |folder| {
            let mut listed = Vec::new();
            for entry in unless_absent(fs::read_dir(folder))?.into_iter().flatten() {
                let entry = entry?;
                if let Some(metadata) = unless_absent(fs::metadata(entry.path()))? {
                    let name = entry.file_name().to_string_lossy().into_owned();
                    let size = metadata.is_file().then_some(metadata.len());
                    listed.push(Listed { name, size });
                }
            }
            listed.sort_by(|a, b| a.name.cmp(&b.name));
            Ok(listed)
        })
    }

    fn read(&self, path: &str) -> Result<Option<Bytes>> {
        self.at(path, |path| unless_absent(fs::read(path).map(Bytes::from)))
    }

    fn read_ranges(&self, path: &str, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        self.at(path, |path| {
            let mut file = File::open(path)?;
            let size = file.metadata()?.len();
            let mut parts = Vec::new();
            for range in ranges {
                if range.end > size {
                    return Err(io::Error::other("the file is cut off or damaged"));
                }
                let mut part = vec![0; (range.end - range.start) as usize];
                file.seek(SeekFrom::Start(range.start))?;
                file.read_exact(&mut part)?;
                parts.push(part.into());
            }
            Ok(parts)
        })
    }

    fn create(&self, path: &str, content: &[u8]) -> Result<bool> {
        self.at(path, |path| {
            let mut draft = tempfile::Builder::new()
                .prefix(".denest-")
                .make_in(make_folder_of(path)?, |path| File::create_new(path))?;
            draft.write_all(content)?;
            draft.as_file().sync_all()?;
            match publish_new(draft.into_temp_path(), path) {
                Ok(()) => self.sync_names(path),
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(false),
                Err(error) => return Err(error),
            }
            Ok(true)
        })
    }

    fn draft(&self, path: &str) -> Result<PathBuf> {
        self.at(path, |path| make_folder_of(path).map(|_| path.to_owned()))
    }

    fn keep(&self, path: &str) -> Result<()> {
        self.at(path, |path| {
            File::options().append(true).open(path)?.sync_all()?;
            self.sync_names(path);
            Ok(())
        })
    }

    /// Folders that it leaves empty go too.
    fn discard(&self, path: &str) {
        let path = self.path.join(path);
        let _ = fs::remove_file(&path);
        let folders = path.ancestors().skip(1);
        for folder in folders.take_while(|folder| *folder != self.path) {
            let _ = fs::remove_dir(folder);
        }
    }
}
