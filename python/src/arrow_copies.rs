//! The tables among a call's inputs on their way to the child: one temporary file, which the child maps.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::{self, Seek};
use std::ops::Range;
use std::path::Path;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_buffer::Buffer;
use arrow_ipc::reader::{BufferStreamReader, StreamDecoder};
use arrow_schema::ArrowError;
use denest::text::no_room_for_copy;
use denest::{Error, ErrorKind};
use memmap2::MmapOptions;
use pyo3::prelude::*;
use tempfile::NamedTempFile;

use crate::arrow_input::TableWriter;
use crate::errors::raise;

#[derive(FromPyObject)]
pub struct GivenTable<'py> {
    pub label: String,
    /// It has `__arrow_c_stream__`.
    table: Bound<'py, PyAny>,
    /// Otherwise reading it may have effects, or depend on those of reading the inputs before it.
    is_in_memory: bool,
    may_be_empty: bool,
}

/// The parent's end. It writes the tables in their order.
pub struct TableCopies<'py> {
    /// The child removes its name as it starts.
    file: NamedTempFile,
    /// Each with its position among the inputs.
    waiting: VecDeque<(usize, GivenTable<'py>)>,
    /// Of the first that waits, with where it starts in the file.
    begun: Option<(TableWriter, u64)>,
    written: HashMap<usize, Range<u64>>,
}

impl<'py> TableCopies<'py> {
    pub fn new(tables: VecDeque<(usize, GivenTable<'py>)>) -> PyResult<Self> {
        Ok(Self {
            file: NamedTempFile::with_prefix("denest-")
                .map_err(|error| raise(no_room_for_copy(error)))?,
            waiting: tables,
            begun: None,
            written: HashMap::new(),
        })
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// Whether the next table may be read before the child asks for it.
    pub fn can_write_ahead(&self) -> bool {
        self.waiting
            .front()
            .is_some_and(|(_, next)| next.is_in_memory)
    }

    /// A table's place in the file as JSON, once all of it is there.
    pub fn place_of(&self, input: usize) -> Option<Vec<u8>> {
        let Range { start, end } = self.written.get(&input)?;
        Some(format!("[{start},{end}]").into_bytes())
    }

    pub fn written_bytes(&self) -> io::Result<u64> {
        self.file.as_file().stream_position()
    }

    pub fn write_some(&mut self) -> PyResult<()> {
        let Some((input, given)) = self.waiting.front() else {
            return Ok(());
        };
        let mut file = self.file.as_file();
        let (writer, start) = match &mut self.begun {
            Some(begun) => begun,
            none => none.insert((
                TableWriter::new(&given.label, &given.table)?,
                file.stream_position()?,
            )),
        };
        // The producer may need the GIL on other threads, as DuckDB does to scan a pandas frame.
        let written = given.table.py().detach(|| writer.write_some(file));
        written.map_err(|error| raise(error.about(&given.label)))?;
        if !writer.is_done() {
            return Ok(());
        }
        if !writer.has_rows && !given.may_be_empty {
            let cause =
                "it has no rows, and may be used up; an input that is empty on purpose is []";
            return Err(raise(
                Error::new(ErrorKind::Input, cause).about(&given.label),
            ));
        }
        let end = file.stream_position()?;
        self.written.insert(*input, *start..end);
        // The values of a table are aligned as far as its start is.
        file.seek(io::SeekFrom::Start(end.next_multiple_of(64)))?;
        self.waiting.pop_front();
        self.begun = None;
        Ok(())
    }

    /// Freeing a large file takes a while, for which the caller need not wait.
    pub fn close(self) {
        let file = self.file.into_file();
        let _ = std::thread::Builder::new().spawn(move || drop(file));
    }
}

/// For the child. No copy is left behind after this, however the two processes end.
pub fn take_over(path: &Path) -> io::Result<File> {
    let file = File::open(path)?;
    std::fs::remove_file(path)?;
    Ok(file)
}

/// The batches of the table at a `place` that `place_of` gave, after an empty one that has its columns.
pub fn mapped_batches(file: &File, place: &[u8]) -> Result<Vec<RecordBatch>, ArrowError> {
    let [start, end]: [u64; 2] = serde_json::from_slice(place).map_err(io::Error::from)?;
    let length = (end - start) as usize;
    // SAFETY: the file has no name any more, and the parent only adds to its end.
    let mapped = Arc::new(unsafe { MmapOptions::new().offset(start).len(length).map(file)? });
    // SAFETY: the buffer keeps the mapping, which has this length.
    let bytes = unsafe {
        Buffer::from_custom_allocation(NonNull::from(&mapped[..]).cast(), length, mapped)
    };
    // SAFETY: Arrow's own encoder wrote it. The arrays are as valid as their producer made them, on which Arrow's C
    // interface relies as well.
    let decoder = unsafe { StreamDecoder::new().with_skip_validation(true) };
    let reader = BufferStreamReader::try_new_with_decoder(bytes, decoder)?;
    let described = RecordBatch::new_empty(reader.schema().clone());
    [Ok(described)].into_iter().chain(reader).collect()
}
