//! The database file, as a growing sequence of pages.

use std::fs::File;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::background::Background;
use super::page::PageKind;
use super::positioned::{read_at, write_at};
use crate::base::error::{Error, Result};
use crate::base::parallel::locked;

/// SQLite takes its locks on the bytes from here on, and never uses the page that holds them.
const LOCK_BYTE: u64 = 1 << 30;
const MOST_PAGES: u32 = u32::MAX - 1;
const EXTENT_BYTES: usize = 1 << 20;

// Offsets in the file's header.
const CHANGE_COUNTER: usize = 24;
const PAGE_COUNT: usize = 28;
const SCHEMA_FORMAT: usize = 44;
const AUTO_VACUUM: usize = 52;
const ENCODING: usize = 56;
const VERSION_VALID_FOR: usize = 92;

/// From `open` until this is finished or dropped, SQLite must hold no lock on the file: no transaction, no running
/// statement and no `locking_mode = EXCLUSIVE`. After any error the file is fit only to be removed.
pub struct PageFile {
    file: Arc<File>,
    header: FileHeader,
    page_size: usize,
    tail: Mutex<Tail>,
}

struct FileHeader([u8; 100]);

/// The last pages of the file. A page gets its number as it is put here, so no number goes unused.
struct Tail {
    bytes: Vec<u8>,
    page_count: u32,
    page_size: usize,
    writer: Background<u64>,
}

impl PageFile {
    pub fn open(path: &Path) -> Result<Self> {
        Self::new(File::options().read(true).write(true).open(path)?)
    }

    pub fn new(file: File) -> Result<Self> {
        let mut header = FileHeader([0; 100]);
        read_at(&file, &mut header.0, 0)?;
        header.check(file.metadata()?.len())?;
        let file = Arc::new(file);
        let shared = Arc::clone(&file);
        let writer = Background::start(move |offset, bytes| {
            write_at(&shared, bytes, offset).map_err(write_error)
        })?;
        let page_size = header.page_size();
        let tail = Tail {
            bytes: Vec::new(),
            page_count: header.get(PAGE_COUNT),
            page_size,
            writer,
        };
        Ok(Self {
            file,
            header,
            page_size,
            tail: Mutex::new(tail),
        })
    }

    /// Call it after every tree is finished. The new change counter makes SQLite drop the pages that it has cached.
    /// Nothing is synced until SQLite's next commit.
    pub fn finish(mut self) -> Result<()> {
        let mut tail = self
            .tail
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        tail.flush()?;
        tail.writer.finish()?;
        let change = self.header.get(CHANGE_COUNTER).wrapping_add(1);
        self.header.set(CHANGE_COUNTER, change);
        self.header.set(VERSION_VALID_FOR, change);
        self.header.set(PAGE_COUNT, tail.page_count);
        write_at(&self.file, &self.header.0, 0).map_err(write_error)
    }

    pub(super) fn page_size(&self) -> usize {
        self.page_size
    }

    /// Returns the page's number.
    pub(super) fn append(&self, page: &[u8]) -> Result<u32> {
        self.tail().append(&[], page)
    }

    /// Writes a chain of overflow pages, and returns the number of the first.
    pub(super) fn append_overflow(&self, payload: &[u8]) -> Result<u32> {
        let mut tail = self.tail();
        let first = tail.page_after(tail.page_count)?;
        let mut pieces = payload.chunks(self.page_size - 4).peekable();
        while let Some(piece) = pieces.next() {
            let number = tail.page_after(tail.page_count)?;
            let next = if pieces.peek().is_some() {
                tail.page_after(number)?
            } else {
                0
            };
            tail.append(&next.to_be_bytes(), piece)?;
        }
        Ok(first)
    }

    /// Puts a tree's top page in the place of the empty leaf that SQLite made for it.
    pub(super) fn write_root(&self, root: u32, leaf_kind: PageKind, page: &[u8]) -> Result<()> {
        if !(2..=self.header.get(PAGE_COUNT)).contains(&root) {
            return Err(Error::internal("a root page is not in the file"));
        }
        let offset = u64::from(root - 1) * self.page_size as u64;
        let mut start = [0; 5];
        read_at(&self.file, &mut start, offset)?;
        if start != [leaf_kind as u8, 0, 0, 0, 0] {
            return Err(Error::internal(
                "a root page is not that of an empty tree of the right kind",
            ));
        }
        write_at(&self.file, page, offset).map_err(write_error)
    }

    fn tail(&self) -> MutexGuard<'_, Tail> {
        locked(&self.tail)
    }
}

impl Tail {
    fn page_after(&self, page: u32) -> Result<u32> {
        let is_lock_page_next = u64::from(page) * self.page_size as u64 == LOCK_BYTE;
        if page >= MOST_PAGES {
            return Err(Error::database(
                "the database would have more pages than SQLite allows",
            ));
        }
        Ok(page + 1 + u32::from(is_lock_page_next))
    }

    fn append(&mut self, head: &[u8], rest: &[u8]) -> Result<u32> {
        let number = self.page_after(self.page_count)?;
        // The lock-byte page is not written at all, since Windows enforces locks.
        if self.bytes.len() >= EXTENT_BYTES || number != self.page_count + 1 {
            self.flush()?;
        }
        let end = self.bytes.len() + self.page_size;
        self.bytes.extend_from_slice(head);
        self.bytes.extend_from_slice(rest);
        self.bytes.resize(end, 0);
        self.page_count = number;
        Ok(number)
    }

    fn flush(&mut self) -> Result<()> {
        let offset = u64::from(self.page_count) * self.page_size as u64 - self.bytes.len() as u64;
        let bytes = std::mem::replace(&mut self.bytes, self.writer.spare());
        self.writer.send(offset, bytes)
    }
}

impl FileHeader {
    fn get(&self, offset: usize) -> u32 {
        u32::from_be_bytes(self.0.as_chunks().0[offset / 4])
    }

    fn set(&mut self, offset: usize, number: u32) {
        self.0.as_chunks_mut().0[offset / 4] = number.to_be_bytes();
    }

    fn page_size(&self) -> usize {
        match u16::from_be_bytes([self.0[16], self.0[17]]) {
            1 => 1 << 16,
            size => size.into(),
        }
    }

    fn check(&self, file_length: u64) -> Result<()> {
        let page_size = self.page_size();
        let is_sqlite = self.0.starts_with(b"SQLite format 3\0")
            && page_size >= 512
            && page_size.is_power_of_two();
        let needs = [
            (is_sqlite, "is not SQLite's"),
            (self.0[18..20] == [1, 1], "is in WAL mode"),
            (self.0[20] == 0, "has reserved bytes"),
            // Format 4 has short records, and the serial types for 0 and 1.
            (self.get(SCHEMA_FORMAT) == 4, "has an old schema format"),
            (self.get(AUTO_VACUUM) == 0, "has auto_vacuum"),
            (self.get(ENCODING) == 1, "is not in UTF-8"),
            (
                u64::from(self.get(PAGE_COUNT)) * page_size as u64 == file_length,
                "is not as long as its header says",
            ),
        ];
        for (is_met, otherwise) in needs {
            if !is_met {
                return Err(Error::internal(&format!(
                    "pages cannot be written to a file that {otherwise}"
                )));
            }
        }
        Ok(())
    }
}

fn write_error(error: std::io::Error) -> Error {
    Error::from(error)
        .about("cannot write the database")
        .hint("the disk may be full or a file-size limit reached")
}
