//! Small readers that the others are built from.

use std::cell::Cell;
use std::io::{self, BufRead, Cursor, Read};

use crate::base::error::Error;
use crate::base::monitor::Monitor;

pub type Bytes<'a> = Box<dyn Read + 'a>;

/// The first bytes of a stream, and the stream whole again.
pub fn peek<'a>(mut reader: impl Read + 'a, length: u64) -> io::Result<(Vec<u8>, Bytes<'a>)> {
    let mut head = Vec::new();
    reader.by_ref().take(length).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(reader))))
}

/// Reports progress, and fails once the work is cancelled.
pub struct Metered<'a, R> {
    pub inner: R,
    pub monitor: &'a Monitor,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.monitor.check().map_err(io::Error::other)?;
        match self.inner.read(buffer) {
            Ok(length) => {
                self.monitor.advance(length as u64);
                Ok(length)
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Err(error),
            // As an error of ours, it is not taken for a decompressor's complaint.
            Err(error) => Err(io::Error::other(Error::from(error))),
        }
    }
}

/// Values as JSON Lines.
pub struct ValueLines<I> {
    values: std::iter::Fuse<I>,
    line: Cursor<Vec<u8>>,
}

impl<I: Iterator> ValueLines<I> {
    pub fn new(values: I) -> Self {
        Self {
            values: values.fuse(),
            line: Cursor::default(),
        }
    }
}

impl<I: Iterator<Item = serde_json::Value>> Read for ValueLines<I> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.line.fill_buf()?.is_empty()
            && let Some(value) = self.values.next()
        {
            self.line = Cursor::new(format!("{value}\n").into_bytes());
        }
        self.line.read(buffer)
    }
}

/// Keeps count of the bytes that pass, and whether the last of them ends a line.
pub struct EndWatcher<'a, R> {
    pub inner: R,
    pub seen: &'a Cell<(u64, bool)>,
}

impl<R: Read> Read for EndWatcher<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        if let Some(last) = buffer[..length].last() {
            let total = self.seen.get().0 + length as u64;
            self.seen.set((total, matches!(last, b'\n' | b'\r')));
        }
        Ok(length)
    }
}
