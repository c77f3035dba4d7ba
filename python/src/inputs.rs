//! Python's files and iterables as inputs.
//!
//! They are read on the thread that called denest, since they may be tied to it, as a database's cursor is, and
//! since only there can Ctrl-C end a read that stalls. The child asks for each chunk.

use std::collections::VecDeque;
use std::path::PathBuf;

use denest::{Error, ErrorKind};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyIterator, PyString};

use crate::arrow_copies::{GivenTable, TableCopies};
use crate::errors::raise;
use crate::json::{JsonWriter, Refusal, subscripts};
use crate::messages::{CHUNK_BYTES, JobInput};

/// One input, as `denest._inputs` has sorted it.
#[derive(FromPyObject)]
pub enum Given<'py> {
    Path(PathBuf),
    Documents {
        label: String,
        documents: Bound<'py, PyIterator>,
        default: Bound<'py, PyAny>,
    },
    Bytes {
        label: String,
        chunks: Bound<'py, PyIterator>,
    },
    Arrow(GivenTable<'py>),
}

impl Given<'_> {
    pub fn for_job(&self) -> JobInput {
        match self {
            Self::Path(path) => JobInput::Path(path.into()),
            Self::Documents { label, .. } => JobInput::Documents {
                label: label.clone(),
            },
            Self::Bytes { label, .. } => JobInput::Bytes {
                label: label.clone(),
            },
            Self::Arrow(table) => JobInput::Arrow {
                label: table.label.clone(),
            },
        }
    }
}

/// The calling thread's end of the inputs.
pub struct Streams<'py> {
    /// `None` once it has ended.
    given: Vec<Option<Given<'py>>>,
    /// How many documents each has given.
    counts: Vec<u64>,
    /// `None` unless a table is among the inputs.
    pub tables: Option<TableCopies<'py>>,
}

impl<'py> Streams<'py> {
    pub fn new(inputs: Vec<Given<'py>>) -> PyResult<Self> {
        let mut given = Vec::new();
        let mut tables = VecDeque::new();
        for input in inputs {
            match input {
                Given::Arrow(table) => {
                    tables.push_back((given.len(), table));
                    given.push(None);
                }
                other => given.push(Some(other)),
            }
        }
        let has_tables = !tables.is_empty();
        Ok(Self {
            counts: vec![0; given.len()],
            given,
            tables: has_tables.then(|| TableCopies::new(tables)).transpose()?,
        })
    }

    /// The last chunk of a stream is empty. The child asks ahead, and what it asks for after that is `None`.
    pub fn next_chunk(&mut self, stream: usize) -> PyResult<Option<Vec<u8>>> {
        let chunk = match &mut self.given[stream] {
            None | Some(Given::Path(_) | Given::Arrow(_)) => return Ok(None),
            Some(Given::Bytes { chunks, .. }) => match chunks.next() {
                Some(chunk) => chunk?.cast::<PyBytes>()?.as_bytes().to_vec(),
                None => Vec::new(),
            },
            Some(Given::Documents {
                label,
                documents,
                default,
            }) => next_lines(label, documents, default, &mut self.counts[stream])?,
        };
        if chunk.is_empty() {
            self.given[stream] = None;
        }
        Ok(Some(chunk))
    }
}

fn next_lines<'py>(
    label: &str,
    documents: &mut Bound<'py, PyIterator>,
    default: &Bound<'py, PyAny>,
    count: &mut u64,
) -> PyResult<Vec<u8>> {
    let mut writer = JsonWriter::new(default)?;
    for document in documents {
        let document = document?;
        *count += 1;
        match write_document(&mut writer, &document) {
            Ok(()) => writer.out.push(b'\n'),
            Err(Refusal::Raised(error)) => return Err(error),
            Err(Refusal::Value { problem, steps }) => {
                let error = Error::new(
                    ErrorKind::Input,
                    format!("item{} {problem}", subscripts(&steps)),
                );
                return Err(raise(error.at(label, *count, None)));
            }
        }
        if writer.out.len() >= CHUNK_BYTES {
            break;
        }
    }
    Ok(writer.out)
}

fn write_document<'py>(
    writer: &mut JsonWriter<'py>,
    document: &Bound<'py, PyAny>,
) -> Result<(), Refusal> {
    // It could be a file's name, JSON text or a document, and the last is the least likely.
    if document.is_instance_of::<PyString>() {
        return Err(Refusal::of(
            "is a string; pass files as separate arguments, and JSON text as bytes or an open file",
        ));
    }
    writer.value(document, 0)
}
