//! Keeps what cannot be read twice, or is slow to.

use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tempfile::SpooledTempFile;

use crate::base::error::{Error, ErrorKind, Result};

const MOST_IN_MEMORY: usize = 1 << 20;

/// One anonymous temporary file for all the sources of a load, since there may be thousands.
#[derive(Clone)]
pub struct Spool(Arc<Mutex<SpooledTempFile>>);

impl Default for Spool {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(SpooledTempFile::new(MOST_IN_MEMORY))))
    }
}

impl Spool {
    /// A part that is empty as yet.
    pub fn start(&self) -> Spooled {
        Spooled {
            spool: self.clone(),
            extents: Vec::new(),
        }
    }

    /// Keeps what `write` writes.
    pub fn keep(&self, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Spooled> {
        let mut spooled = self.start();
        spooled.extend(write)?;
        Ok(spooled)
    }

    /// Keeps all that `bytes` gives.
    pub fn copy(&self, mut bytes: impl Read) -> Result<Spooled> {
        self.keep(|out| Ok(io::copy(&mut bytes, out).map(drop)?))
    }

    fn file(&self) -> MutexGuard<'_, SpooledTempFile> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn append(&self, bytes: &[u8]) -> io::Result<Range<u64>> {
        let mut file = self.file();
        let start = file.seek(SeekFrom::End(0))?;
        file.write_all(bytes)?;
        Ok(start..start + bytes.len() as u64)
    }
}

/// One source's part of the spool.
#[derive(Clone)]
pub struct Spooled {
    spool: Spool,
    extents: Vec<Range<u64>>,
}

impl Spooled {
    /// Adds what `write` writes.
    pub fn extend(&mut self, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let mut out = BufWriter::with_capacity(256 << 10, self);
        write(&mut out)?;
        Ok(out.flush()?)
    }

    /// Both must be parts of one spool.
    pub fn followed_by(mut self, other: Self) -> Self {
        self.extents.extend(other.extents);
        self
    }

    pub fn size(&self) -> u64 {
        self.extents
            .iter()
            .map(|extent| extent.end - extent.start)
            .sum()
    }

    pub fn reader(&self) -> impl Read + '_ {
        self.reader_from(0)
    }

    pub fn reader_from(&self, mut position: u64) -> impl Read + '_ {
        let mut rest = self.extents.iter();
        let mut current = 0..0;
        for extent in rest.by_ref() {
            if position < extent.end - extent.start {
                current = extent.start + position..extent.end;
                break;
            }
            position -= extent.end - extent.start;
        }
        SpoolReader {
            spool: &self.spool,
            current,
            rest,
        }
    }
}

/// The error for a failure to write a copy of an input.
pub fn no_room_for_copy(error: io::Error) -> Error {
    let cause = format!("cannot keep a copy in the temporary folder: {error}");
    Error::new(ErrorKind::Io, cause)
        .hint("the disk may be full or a file-size limit reached; TMPDIR names another folder")
        .caused_by(error)
}

impl Write for Spooled {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let appended = self.spool.append(bytes);
        let extent = appended.map_err(|error| io::Error::other(no_room_for_copy(error)))?;
        match self.extents.last_mut() {
            Some(last) if last.end == extent.start => last.end = extent.end,
            _ => self.extents.push(extent),
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct SpoolReader<'a> {
    spool: &'a Spool,
    current: Range<u64>,
    rest: std::slice::Iter<'a, Range<u64>>,
}

impl Read for SpoolReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.is_empty() {
            let Some(next) = self.rest.next() else {
                return Ok(0);
            };
            self.current = next.clone();
        }
        let length = (self.current.end - self.current.start).min(buffer.len() as u64);
        let mut file = self.spool.file();
        file.seek(SeekFrom::Start(self.current.start))?;
        file.read_exact(&mut buffer[..length as usize])?;
        self.current.start += length;
        Ok(length as usize)
    }
}
