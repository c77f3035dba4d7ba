//! A file that gives the same bytes each time that it is read, or fails.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::SystemTime;

use xxhash_rust::xxh3::Xxh3;

use crate::base::error::{Error, ErrorKind, Result};

pub struct InputFile {
    path: PathBuf,
    first_opened: OnceLock<Stamp>,
    /// The hash of the bytes that each read took, by their number. A look at the header takes only a few.
    hashes: Mutex<BTreeMap<u64, u64>>,
}

/// The metadata that changes when a file's content does.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    size: u64,
    modified: Option<SystemTime>,
    created: Option<SystemTime>,
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        Self {
            size: metadata.len(),
            modified: metadata.modified().ok(),
            created: metadata.created().ok(),
        }
    }
}

impl InputFile {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            first_opened: OnceLock::new(),
            hashes: Mutex::default(),
        }
    }

    /// A reader that ends where the file did when it was first opened, since logs grow.
    pub fn open(&self) -> Result<FileReader> {
        let file = File::open(&self.path)?;
        let stamp = Stamp::of(&file.metadata()?);
        Ok(FileReader {
            file: file.take(self.first_opened.get_or_init(|| stamp).size),
            taken: 0,
            hasher: Xxh3::new(),
        })
    }

    /// For reading it in any order. Call `confirm_untouched` afterwards.
    #[cfg(feature = "parquet")]
    pub fn open_seekable(&self) -> Result<super::seekable::SeekableBytes> {
        let reader = self.open()?.file;
        let size = reader.limit();
        let file = reader.into_inner();
        Ok(super::seekable::SeekableBytes::of_file(file, size))
    }

    /// Fails if it has been written to since it was first opened, even at its end.
    #[cfg(feature = "parquet")]
    pub fn confirm_untouched(&self) -> Result<()> {
        let now = Stamp::of(&self.path.metadata()?);
        if self.first_opened.get().is_none_or(|first| *first == now) {
            return Ok(());
        }
        let cause = "the file changed while it was being read";
        Err(Error::new(ErrorKind::Io, cause).hint("try again once it is complete"))
    }

    /// Ends a read, and fails unless what it took is what the file held before and holds now.
    pub fn close(&self, reader: FileReader) -> Result<()> {
        let hash = reader.hasher.digest();
        if *self.hashes().entry(reader.taken).or_insert(hash) != hash {
            return Err(changed());
        }
        self.confirm_unchanged()
    }

    pub fn confirm_unchanged(&self) -> Result<()> {
        let Some(first) = self.first_opened.get() else {
            return Ok(());
        };
        let now = Stamp::of(&self.path.metadata()?);
        if now == *first {
            return Ok(());
        }
        if now.size < first.size {
            return Err(changed());
        }
        let mut reader = self.open()?;
        for (&length, &hash) in self.hashes().iter() {
            let more = length - reader.taken;
            io::copy(&mut reader.by_ref().take(more), &mut io::sink())?;
            if reader.hasher.digest() != hash {
                return Err(changed());
            }
        }
        Ok(())
    }

    fn hashes(&self) -> MutexGuard<'_, BTreeMap<u64, u64>> {
        self.hashes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn changed() -> Error {
    Error::new(
        ErrorKind::Io,
        "the file shrank or changed while it was being read",
    )
    .hint("try again once it is complete; a file that only grows can be read at any time")
}

pub struct FileReader {
    file: io::Take<File>,
    taken: u64,
    hasher: Xxh3,
}

impl Read for FileReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        if length == 0 && !buffer.is_empty() && self.file.limit() > 0 {
            return Err(io::Error::other(changed()));
        }
        self.hasher.update(&buffer[..length]);
        self.taken += length as u64;
        Ok(length)
    }
}
