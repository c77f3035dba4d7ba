//! Writes a table of another library to a file, in Arrow's IPC format.
//!
//! Its buffers are copied as they are. No value becomes a Python object.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, IoSlice, Write};
use std::iter::Fuse;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchReader, UInt64Array};
use arrow_buffer::Buffer;
use arrow_ipc::writer::StreamEncoder;
use arrow_schema::{ArrowError, SchemaRef};
use arrow_select::concat::concat_batches;
use arrow_select::take::take_record_batch;
use denest::text::no_room_for_copy;
use denest::{Error, ErrorKind, Result};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::arrow_nulls::{nullable_batch, nullable_schema};
use crate::arrow_sparse::{packed_batch, packed_schema};
use crate::arrow_views::without_unused_bytes;
use crate::errors::raise;

/// About how much is written before Python sees to its signals again.
const STEP_BYTES: usize = 16 << 20;
/// The most buffers that one write takes.
const STEP_BUFFERS: usize = 1024;
/// A batch is tiny if its columns are shorter than this on average.
const TINY_COLUMN_BYTES: usize = 8 << 10;
const MOST_JOINED: usize = 256;

pub struct TableWriter {
    reader: Fuse<RecordBatchStreamReader>,
    schema: SchemaRef,
    /// With the schema that it writes, which the first batch decides.
    encoder: Option<(StreamEncoder, SchemaRef)>,
    has_ended: bool,
    unwritten: VecDeque<Buffer>,
    pub has_rows: bool,
}

impl TableWriter {
    pub fn new(label: &str, table: &Bound<'_, PyAny>) -> PyResult<Self> {
        let capsule = table.call_method0("__arrow_c_stream__")?;
        let capsule = capsule.cast::<PyCapsule>()?;
        let pointer = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
        // SAFETY: a capsule of this name holds such a stream, which is moved out and marked as released.
        let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.cast().as_ptr()) };
        let opened = table.py().detach(|| Self::of(stream));
        opened.map_err(|error| raise(not_rows(error).about(label)))
    }

    fn of(stream: FFI_ArrowArrayStream) -> Result<Self, ArrowError> {
        let reader = RecordBatchStreamReader::try_new(stream)?;
        Ok(Self {
            schema: nullable_schema(&reader.schema()),
            encoder: None,
            has_ended: false,
            reader: reader.fuse(),
            unwritten: VecDeque::new(),
            has_rows: false,
        })
    }

    pub fn is_done(&self) -> bool {
        self.has_ended && self.unwritten.is_empty()
    }

    pub fn write_some(&mut self, file: &File) -> Result<()> {
        if self.unwritten.is_empty() {
            self.encode_next().map_err(not_rows)?;
        }
        let mut step = Vec::new();
        let mut room = STEP_BYTES;
        while room > 0
            && step.len() < STEP_BUFFERS
            && let Some(mut buffer) = self.unwritten.pop_front()
        {
            if buffer.len() > room {
                self.unwritten.push_front(buffer.slice(room));
                buffer = buffer.slice_with_length(0, room);
            }
            room -= buffer.len();
            step.push(buffer);
        }
        #[cfg(target_os = "linux")]
        reserve(file, STEP_BYTES - room);
        write_all(file, &step).map_err(no_room_for_copy)
    }

    fn encode_next(&mut self) -> Result<(), ArrowError> {
        let batches = next_batches(&mut self.reader, &self.schema)?;
        let (mut encoder, schema) = match self.encoder.take() {
            Some(begun) => begun,
            None => {
                let schema = batches.last().map_or(self.schema.clone(), packed_schema);
                (StreamEncoder::try_new(&schema)?, schema)
            }
        };
        for batch in &batches {
            self.has_rows |= batch.num_rows() > 0;
            let packed = packed_batch(&without_unused_bytes(batch)?, &schema)?;
            self.unwritten.extend(encoder.encode(&packed)?);
        }
        self.has_ended = batches.is_empty();
        if self.has_ended {
            self.unwritten.extend(encoder.finish()?);
        } else {
            self.encoder = Some((encoder, schema));
        }
        Ok(())
    }
}

/// The next batch, after the tiny ones before it. Those are joined, since the child keeps a description of each.
fn next_batches(
    reader: &mut Fuse<RecordBatchStreamReader>,
    schema: &SchemaRef,
) -> Result<Vec<RecordBatch>, ArrowError> {
    let mut tiny = Vec::new();
    let mut other = None;
    while other.is_none()
        && tiny.len() < MOST_JOINED
        && let Some(batch) = reader.next().transpose()?
    {
        let batch = nullable_batch(&batch, schema)?;
        if batch.get_array_memory_size() < TINY_COLUMN_BYTES * batch.num_columns() {
            // It is copied, since a generator may fill the same NumPy array for each batch.
            let all = UInt64Array::from_iter_values(0..batch.num_rows() as u64);
            tiny.push(take_record_batch(&batch, &all).unwrap_or(batch));
        } else {
            other = Some(batch);
        }
    }
    // It fails where their dictionaries together have more values than the keys can count.
    if let [first, _, ..] = &tiny[..]
        && let Ok(joined) = concat_batches(first.schema_ref(), &tiny)
    {
        tiny = vec![joined];
    }
    tiny.extend(other);
    Ok(tiny)
}

/// A file takes a third less time to write if its room is there already. A refusal only costs that time.
#[cfg(target_os = "linux")]
fn reserve(mut file: &File, bytes: usize) {
    use std::io::Seek;
    use std::os::fd::AsRawFd;

    if bytes >= 1 << 20
        && let Ok(start) = file.stream_position()
    {
        // SAFETY: the descriptor is open, and the call takes no pointer.
        unsafe { libc::fallocate(file.as_raw_fd(), 0, start as _, bytes as _) };
    }
}

fn write_all(mut file: &File, buffers: &[Buffer]) -> io::Result<()> {
    let filled = buffers.iter().filter(|buffer| !buffer.is_empty());
    let mut slices = Vec::from_iter(filled.map(|buffer| IoSlice::new(buffer)));
    let mut rest = &mut slices[..];
    while !rest.is_empty() {
        let written = file.write_vectored(rest)?;
        IoSlice::advance_slices(&mut rest, written);
    }
    Ok(())
}

fn not_rows(error: ArrowError) -> Error {
    let cause = format!("its Arrow stream cannot be read as rows: {error}");
    Error::new(ErrorKind::Input, cause)
}
