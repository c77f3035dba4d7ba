//! A table of another library on its way to the child, as Arrow's IPC format. No value becomes a Python object.

use std::sync::Arc;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchOptions, RecordBatchReader, UInt64Array};
use arrow_ipc::writer::StreamWriter;
use arrow_schema::extension::EXTENSION_TYPE_NAME_KEY;
use arrow_schema::{ArrowError, DataType, FieldRef, Fields, Schema, SchemaRef};
use denest::{Error, ErrorKind, Result};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::errors::raise;
use crate::messages::CHUNK_BYTES;

pub struct StreamEncoder {
    reader: RecordBatchStreamReader,
    /// The reader's, without views.
    schema: SchemaRef,
    writer: StreamWriter<Vec<u8>>,
    /// The rows that have been read and not written.
    rest: RecordBatch,
    /// How many rows are written at once. A table often is one batch, which the child would have to hold whole.
    slice_rows: usize,
    has_rows: bool,
    has_ended: bool,
}

impl StreamEncoder {
    pub fn new(label: &str, table: &Bound<'_, PyAny>) -> PyResult<Self> {
        let capsule = table.call_method0("__arrow_c_stream__")?;
        let capsule = capsule.cast::<PyCapsule>()?;
        let pointer = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
        // SAFETY: a capsule of this name holds such a stream, which is moved out and marked as released.
        let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.cast().as_ptr()) };
        let opened = table.py().detach(|| Self::of(stream));
        opened.map_err(|error| raise(unreadable(error).about(label)))
    }

    fn of(stream: FFI_ArrowArrayStream) -> Result<Self, ArrowError> {
        let reader = RecordBatchStreamReader::try_new(stream)?;
        let fields = Fields::from_iter(reader.schema().fields().iter().map(without_views));
        let schema = Arc::new(Schema::new(fields));
        let described = Schema::new(Fields::from_iter(
            schema.fields().iter().map(with_strings_as_bytes),
        ));
        Ok(Self {
            writer: StreamWriter::try_new(Vec::new(), &described)?,
            rest: RecordBatch::new_empty(reader.schema()),
            reader,
            schema,
            slice_rows: 16,
            has_rows: false,
            has_ended: false,
        })
    }

    /// The last chunk is empty.
    pub fn next_chunk(&mut self, may_be_empty: bool) -> Result<Vec<u8>> {
        while !self.has_ended && self.writer.get_ref().len() < CHUNK_BYTES {
            self.write_more().map_err(unreadable)?;
        }
        if !self.has_rows && self.has_ended && !may_be_empty {
            let cause =
                "it has no rows, and may be used up; an input that is empty on purpose is []";
            return Err(Error::new(ErrorKind::Input, cause));
        }
        let next = Vec::with_capacity(self.writer.get_ref().capacity());
        Ok(std::mem::replace(self.writer.get_mut(), next))
    }

    fn write_more(&mut self) -> Result<(), ArrowError> {
        let rows = self.rest.num_rows();
        if rows == 0 {
            match self.reader.next() {
                Some(batch) => self.rest = batch?,
                None => {
                    self.has_ended = true;
                    self.writer.finish()?;
                }
            }
            return Ok(());
        }
        self.has_rows = true;
        let length = rows.min(self.slice_rows);
        let mut columns = Vec::new();
        for (column, field) in self.rest.columns().iter().zip(self.schema.fields()) {
            columns.push(if column.data_type() == field.data_type() {
                column.slice(0, length)
            } else {
                // A slice of a list still has all the elements, and a cast would copy them.
                let first = UInt64Array::from_iter_values(0..length as u64);
                let taken = arrow_select::take::take(column, &first, None)?;
                arrow_cast::cast(&taken, field.data_type())?
            });
        }
        self.rest = self.rest.slice(length, rows - length);
        let options = RecordBatchOptions::new().with_row_count(Some(length));
        let schema = Arc::clone(&self.schema);
        let batch = RecordBatch::try_new_with_options(schema, columns, &options)?;
        let before = self.writer.get_ref().len();
        self.writer.write(&batch)?;
        let written = self.writer.get_ref().len() - before;
        // The floor keeps the description of many columns from being sent with every row.
        self.slice_rows = (2 * CHUNK_BYTES * length / written).clamp(16, 8192);
        Ok(())
    }
}

/// polars' strings are views, and each slice of those would be written with the text of the whole column.
fn without_views(field: &FieldRef) -> FieldRef {
    let plain = match field.data_type() {
        DataType::Utf8View => DataType::LargeUtf8,
        DataType::BinaryView => DataType::LargeBinary,
        DataType::ListView(of) => DataType::List(without_views(of)),
        DataType::LargeListView(of) => DataType::LargeList(without_views(of)),
        other => with_inner(other, without_views),
    };
    Arc::new(field.as_ref().clone().with_data_type(plain))
}

/// Both are laid out alike. At each reading Arrow would check that strings are UTF-8, which the parser does far sooner.
fn with_strings_as_bytes(field: &FieldRef) -> FieldRef {
    let own = field.as_ref().clone();
    let bytes = match (field.data_type(), field.extension_type_name()) {
        (DataType::Utf8, None) => DataType::Binary,
        (DataType::LargeUtf8, None) => DataType::LargeBinary,
        (other, _) => {
            return Arc::new(own.with_data_type(with_inner(other, with_strings_as_bytes)));
        }
    };
    let mut own = own.with_data_type(bytes);
    own.metadata_mut()
        .insert(EXTENSION_TYPE_NAME_KEY.to_owned(), "denest.text".to_owned());
    Arc::new(own)
}

/// The same type, with `change` made to the fields in it.
fn with_inner(outer: &DataType, change: fn(&FieldRef) -> FieldRef) -> DataType {
    match outer {
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(change).collect()),
        DataType::List(of) => DataType::List(change(of)),
        DataType::LargeList(of) => DataType::LargeList(change(of)),
        DataType::FixedSizeList(of, length) => DataType::FixedSizeList(change(of), *length),
        DataType::Map(of, is_sorted) => DataType::Map(change(of), *is_sorted),
        _ => outer.clone(),
    }
}

fn unreadable(error: ArrowError) -> Error {
    let cause = format!("its Arrow stream cannot be read as rows: {error}");
    Error::new(ErrorKind::Input, cause)
}
