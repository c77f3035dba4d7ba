//! Bytes that can be read from any place, as those of a Parquet file must.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex};

use super::spool::Spooled;
use crate::base::parallel::locked;

/// Each clone reads from a position of its own.
#[derive(Clone)]
pub struct SeekableBytes {
    holder: Arc<ByteHolder>,
    size: u64,
    position: u64,
}

enum ByteHolder {
    File(Mutex<File>),
    Spooled(Spooled),
}

impl SeekableBytes {
    pub(super) fn of_file(file: File, size: u64) -> Self {
        Self::new(ByteHolder::File(Mutex::new(file)), size)
    }

    pub fn of_copy(copy: &Spooled) -> Self {
        Self::new(ByteHolder::Spooled(copy.clone()), copy.size())
    }

    fn new(holder: ByteHolder, size: u64) -> Self {
        Self {
            holder: Arc::new(holder),
            size,
            position: 0,
        }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn starting_at(&self, position: u64) -> Self {
        Self {
            position,
            ..self.clone()
        }
    }
}

impl Read for SeekableBytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = match &*self.holder {
            ByteHolder::File(file) => {
                let mut file = locked(file);
                file.seek(SeekFrom::Start(self.position))?;
                file.read(buffer)?
            }
            ByteHolder::Spooled(copy) => copy.reader_from(self.position).read(buffer)?,
        };
        self.position += length as u64;
        Ok(length)
    }
}
