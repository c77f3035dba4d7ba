//! What the calling process and its child tell each other, over the child's standard input and output.
//!
//! A message is a line of JSON. Bulk data follows it as plain bytes, its *payload*.

use std::ffi::OsString;
use std::io::{self, BufRead, Read, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::errors::Failure;
use crate::keywords::UnparsedCall;

/// About how much text one payload has.
pub const CHUNK_BYTES: usize = 1 << 18;

/// The first message to the child.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub function: Function,
    pub call: UnparsedCall,
    pub inputs: Vec<JobInput>,
    /// The file that the tables among the inputs are copied to.
    pub table_copies: Option<OsString>,
}

#[derive(Serialize, Deserialize)]
pub enum Function {
    Load,
    Rebuild {
        table: String,
    },
    Restore,
    Verify,
    Diff,
    Inspect,
    Schema {
        table: Option<String>,
        with_profiles: bool,
    },
    PinnedRules {
        table: Option<String>,
    },
    Tables,
    Query,
    Export,
    Log,
    Convert,
}

/// Any but a path is a stream, which has its position among the inputs as its number.
#[derive(Serialize, Deserialize)]
pub enum JobInput {
    Path(OsString),
    Documents { label: String },
    Bytes { label: String },
    Arrow { label: String },
}

#[derive(Serialize, Deserialize)]
pub enum ToChild {
    /// The payload is the stream's next bytes. An empty one ends it.
    Chunk { stream: usize },
    /// Cancels the work if it still runs. It is the last message, and the child waits for it.
    Stop,
}

#[derive(Serialize, Deserialize)]
pub enum FromChild {
    Progress(Progress),
    WantsChunk {
        stream: usize,
    },
    /// The answer is one chunk, with the table's place in the file of copies as JSON.
    WantsTable {
        stream: usize,
    },
    /// The payload has the texts of exported documents, of these lengths.
    Documents {
        lengths: Vec<usize>,
    },
    /// Begins a table, whose Arrow IPC stream is in the payloads of the `TablePart`s that follow.
    Table {
        name: String,
        parent: Option<String>,
    },
    TablePart,
    /// The child has closed its files.
    Done(Result<Finished, Failure>),
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub phase: String,
    pub done: u64,
    pub total: Option<u64>,
    pub in_bytes: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Finished {
    /// The result, which only Python reads.
    pub json: String,
    pub is_committed: bool,
}

pub fn write(out: &mut impl Write, message: &impl Serialize, payload: &[u8]) -> io::Result<()> {
    let mut line = serde_json::to_vec(&(message, payload.len()))?;
    line.push(b'\n');
    out.write_all(&line)?;
    out.write_all(payload)?;
    out.flush()
}

/// Fails at the end of the pipe.
pub fn read<T: DeserializeOwned>(pipe: &mut impl BufRead) -> io::Result<(T, Vec<u8>)> {
    let mut line = Vec::new();
    pipe.read_until(b'\n', &mut line)?;
    let (message, length): (T, usize) = serde_json::from_slice(&line)?;
    let mut payload = Vec::with_capacity(length);
    if pipe.take(length as u64).read_to_end(&mut payload)? < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok((message, payload))
}

/// For the child's threads, whose messages do not mingle.
pub fn tell_parent(message: &FromChild, payload: &[u8]) -> io::Result<()> {
    write(&mut io::stdout().lock(), message, payload)
}
