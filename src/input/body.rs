//! Where a source's bytes come from: a file, a stream, a copy in the spool, or Arrow batches.

use std::fs::File;
use std::io::{self, Read};
use std::sync::{Mutex, PoisonError};

use super::bytes::{self, Bytes, InputFile, Metered, Pipe, Spooled, ValueLines};
#[cfg(feature = "parquet")]
use super::held_batches::HeldBatches;
use super::options::Input;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::monitor::Monitor;

pub enum SourceBody<'a> {
    File(InputFile),
    /// Empty once it has been read.
    Stream(Mutex<Option<Input<'a>>>),
    /// Already decompressed, with the reason if the copy ends early.
    Spooled(Spooled, Option<Error>),
    #[cfg(feature = "parquet")]
    Batches(HeldBatches),
}

impl Default for SourceBody<'_> {
    fn default() -> Self {
        Self::Stream(Mutex::default())
    }
}

impl SourceBody<'_> {
    /// Calls `consume` with the decompressed bytes. Errors other than those of `consume` get the `label`.
    pub fn with_bytes<T>(
        &self,
        label: &str,
        monitor: &Monitor,
        consume: impl FnOnce(Bytes) -> Result<T>,
    ) -> Result<T> {
        let about = |error: Error| error.about(label);
        match self {
            Self::Spooled(spooled, cut_short) => {
                let inner = spooled.reader();
                let outcome = consume(Box::new(Metered { inner, monitor }))?;
                match cut_short {
                    Some(fault) => Err(about(fault.clone())),
                    None => Ok(outcome),
                }
            }
            Self::Stream(stream) => {
                let input = stream.lock().unwrap_or_else(PoisonError::into_inner).take();
                let input =
                    input.ok_or_else(|| about(Error::usage("a stream can be read only once")))?;
                let inner = open_stream(input, monitor)?;
                consume(bytes::unpack(Metered { inner, monitor }).map_err(about)?)
            }
            #[cfg(feature = "parquet")]
            Self::Batches(_) => Err(about(no_bytes())),
            Self::File(file) => {
                let mut reader = file.open().map_err(about)?;
                let inner = &mut reader;
                let result = bytes::unpack(Metered { inner, monitor })
                    .map_err(about)
                    .and_then(consume);
                // Text that makes no sense may be that of a file which is being rewritten.
                let failure = result.as_ref().err();
                if failure.is_none_or(|error| error.kind() == ErrorKind::Input) {
                    file.close(reader).map_err(about)?;
                }
                result
            }
        }
    }

    /// Calls `consume` with the bytes as they are stored. A stream must have been spooled.
    #[cfg(feature = "parquet")]
    pub fn with_seekable_bytes<T>(
        &self,
        label: &str,
        consume: impl FnOnce(bytes::SeekableBytes) -> Result<T>,
    ) -> Result<T> {
        let about = |error: Error| error.about(label);
        match self {
            Self::Spooled(copy, _) => consume(bytes::SeekableBytes::of_copy(copy)),
            Self::Stream(_) => Err(about(Error::internal("a stream was not copied"))),
            Self::Batches(_) => Err(about(no_bytes())),
            Self::File(file) => {
                let result = consume(file.open_seekable().map_err(about)?);
                file.confirm_untouched().map_err(about)?;
                result
            }
        }
    }

    /// Enough of its stored bytes to tell a Parquet file by. A stream still gives them afterwards.
    pub fn first_bytes(&mut self, monitor: &Monitor) -> Result<Vec<u8>> {
        let length = bytes::PARQUET_MAGIC.len() as u64;
        let stream = match self {
            Self::File(file) => return Ok(bytes::peek(file.open()?, length)?.0),
            Self::Spooled(copy, _) => return Ok(bytes::peek(copy.reader(), length)?.0),
            #[cfg(feature = "parquet")]
            Self::Batches(_) => return Err(no_bytes()),
            Self::Stream(stream) => stream.get_mut().unwrap_or_else(PoisonError::into_inner),
        };
        let mut first = Vec::new();
        if let Some(input) = stream.take() {
            let mut rest = open_stream(input, monitor)?;
            rest.by_ref().take(length).read_to_end(&mut first)?;
            *stream = Some(Input::reader(io::Cursor::new(first.clone()).chain(rest)));
        }
        Ok(first)
    }

    /// The first bytes of a file's text, or nothing if it is no text.
    pub fn sample(&self, length: u64, encoding: Option<&str>) -> Result<Vec<u8>> {
        let head = match self {
            Self::File(file) => bytes::peek(bytes::unpack(file.open()?)?, length)?.0,
            Self::Spooled(spooled, _) => bytes::peek(spooled.reader(), length)?.0,
            _ => Vec::new(),
        };
        match bytes::decode(Box::new(&head[..]), encoding) {
            Ok(text) => Ok(bytes::peek(text, length)?.0),
            Err(_) => Ok(Vec::new()),
        }
    }

    /// Takes all the batches of a stream of those, and gives about how long their text is.
    #[cfg(feature = "parquet")]
    pub fn hold_batches(&mut self, threads: usize, monitor: &Monitor) -> Result<u64> {
        if let Self::Stream(stream) = self
            && let Ok(Some(Input::Arrow(batches))) = stream.get_mut().map(Option::take)
        {
            *self = Self::Batches(HeldBatches::collect(batches, threads, monitor)?);
        }
        match self {
            Self::Batches(held) => Ok(held.bytes),
            _ => Err(Error::usage("a stream can be read only once")),
        }
    }

    pub fn is_worth_spooling(&self) -> Result<bool> {
        match self {
            Self::File(file) => bytes::is_slow_to_unpack(file.open()?),
            Self::Stream(_) => Ok(true),
            _ => Ok(false),
        }
    }
}

fn open_stream<'a>(input: Input<'a>, monitor: &Monitor) -> Result<Box<dyn Read + Send + 'a>> {
    Ok(match input {
        Input::Path(path) => Box::new(Pipe::new(|| File::open(path), monitor.clone())),
        Input::Stdin => Box::new(Pipe::new(|| Ok(io::stdin()), monitor.clone())),
        Input::Reader(reader) | Input::Lines(reader) => reader,
        Input::Labelled(_, input) => open_stream(*input, monitor)?,
        Input::Values(values) => Box::new(ValueLines::new(values)),
        #[cfg(feature = "parquet")]
        Input::Arrow(_) => return Err(no_bytes()),
    })
}

#[cfg(feature = "parquet")]
fn no_bytes() -> Error {
    Error::internal("Arrow batches were read as bytes")
}
