//! One file, stream or query, which can be read again and again.

use std::cell::Cell;
use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Mutex;

use super::body::SourceBody;
use super::bytes::{self, Bytes, EndWatcher, InputFile, Spool, Spooled, distinct_path};
use super::naming::{self, FileAge};
use super::options::{Dialect, Input, InputFormat, ReadOptions};
use super::path_fields::read_with_path_fields;
use super::reading::{ReadSummary, Reading, Sink, TextEnd};
use super::regroup::read_regrouped;
use super::share::ShareFacts;
use super::split;
use super::table::{self, InputTable};
#[cfg(feature = "parquet")]
use super::{arrow::ArrowRows, regroup::regroups, row::RowSink};
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::rules::{FilePattern, Path};

/// One file, stream or query.
#[derive(Default)]
pub struct Source<'a> {
    /// As the user named it, for messages.
    pub label: String,
    pub path: Option<PathBuf>,
    /// The folder or archive argument that brought it.
    pub folder: Option<PathBuf>,
    /// The position of that argument, or of its own, among the inputs.
    pub(super) argument: usize,
    /// The last argument that has brought the same file again.
    pub(super) later_argument: Option<usize>,
    /// How many earlier members of its archive have its path.
    pub(super) repeat: usize,
    /// Set by `Sources::arrange`.
    pub age: FileAge,
    /// The bytes that one read takes, unless it is a stream.
    pub size: Option<u64>,
    pub dialect: Dialect,
    /// The root table of the known files whose pattern it has.
    pub followed_table: Option<String>,
    /// It is a log in a folder, and has text before its JSON.
    pub needs_line_prefix: bool,
    /// It has been loaded before.
    pub is_known: bool,
    /// The command has no other source, so the answer to a question need not name it.
    pub is_alone: bool,
    /// `--skip-bad` was given for it alone.
    pub skips_bad: bool,
    /// How many may decode and measure its Arrow batches.
    pub threads: Option<NonZeroUsize>,
    pub(super) content: SourceContent,
    pub(super) body: SourceBody<'a>,
    pub(super) spool: Spool,
    /// Set if it is a share of another source, and its bytes are frames.
    pub(super) share: Option<Box<ShareFacts>>,
}

/// What a source's bytes are.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum SourceContent {
    /// As a file holds them.
    #[default]
    Text,
    /// Documents that were in memory, one a line.
    Values,
    /// What `write_row` wrote.
    QueryRows,
    Parquet,
    #[cfg_attr(not(feature = "parquet"), allow(dead_code))]
    ArrowBatches,
}

impl SourceContent {
    fn by_name(path: &std::path::Path) -> Self {
        if naming::is_parquet(path) {
            Self::Parquet
        } else {
            Self::Text
        }
    }
}

impl<'a> Source<'a> {
    pub(super) fn new(input: Input<'a>, dialect: &Dialect, spool: &Spool) -> Result<Self> {
        if let Input::Labelled(label, input) = input {
            return Ok(Self {
                label,
                ..Self::new(*input, dialect, spool)?
            });
        }
        let mut source = Self::empty(dialect, spool);
        match &input {
            Input::Path(path) => {
                source.label = path.display().to_string();
                let metadata = path
                    .metadata()
                    .map_err(|error| Error::from(error).about(&source.label))?;
                // `/dev/fd/63` names another stream every time, so it is as nameless as standard input.
                if !["/dev/fd", "/proc/self/fd", "/dev/stdin"]
                    .iter()
                    .any(|start| path.starts_with(start))
                {
                    source.path = Some(path.clone());
                    source.content = SourceContent::by_name(path);
                    source.size = metadata.is_file().then_some(metadata.len());
                }
            }
            Input::Stdin => source.label = "-".into(),
            Input::Reader(_) | Input::Labelled(..) => {}
            Input::Values(_) | Input::Lines(_) => source.content = SourceContent::Values,
            #[cfg(feature = "parquet")]
            Input::Arrow(_) => source.content = SourceContent::ArrowBatches,
        }
        source.body = match input {
            Input::Path(path) if source.size.is_some() => SourceBody::File(InputFile::new(path)),
            stream => SourceBody::Stream(Mutex::new(Some(stream))),
        };
        Ok(source)
    }

    /// Whether the input at this position is the first that brought it, or the last.
    pub fn is_brought_by(&self, argument: usize) -> bool {
        self.argument == argument || self.later_argument == Some(argument)
    }

    /// A file of an archive, at the path that it would have if the archive were a folder.
    pub(super) fn member(
        path: PathBuf,
        repeat: usize,
        copy: Spooled,
        dialect: &Dialect,
        spool: &Spool,
    ) -> Self {
        Self {
            label: distinct_path(&path, repeat).display().to_string(),
            content: SourceContent::by_name(&path),
            path: Some(path),
            repeat,
            size: Some(copy.size()),
            body: SourceBody::Spooled(copy, None),
            ..Self::empty(dialect, spool)
        }
    }

    pub(super) fn empty(dialect: &Dialect, spool: &Spool) -> Self {
        Self {
            label: "input".into(),
            dialect: dialect.clone(),
            is_alone: true,
            spool: spool.clone(),
            ..Self::default()
        }
    }

    /// The path that tells it from every other source.
    pub fn distinct_path(&self) -> Option<PathBuf> {
        Some(distinct_path(self.path.as_deref()?, self.repeat))
    }

    /// Whether it can be read only once, as it arrives.
    pub fn is_stream(&self) -> bool {
        matches!(self.body, SourceBody::Stream(_))
    }

    /// Hands each document's text to `sink`, in order. Every call gives the same frames, or fails.
    pub fn read(&self, reading: &Reading, sink: &mut Sink) -> Result<ReadSummary> {
        if let Some(share) = &self.share {
            return self.with_bytes(reading.monitor, |frames| share.replay(frames, sink));
        }
        let options = &ReadOptions {
            skip_bad: self.skips_bad || reading.options.skip_bad,
            ..reading.options.clone()
        };
        let reading = &Reading {
            options,
            ..*reading
        };
        let frames = |reading: &Reading, sink: &mut Sink| self.read_frames(reading, sink);
        let read = |sink: &mut Sink| read_regrouped(&self.label, reading, sink, &frames);
        let summary = match (&self.dialect.from_path, &self.path) {
            (Some(pattern), Some(path)) if !reading.options.omits_path_fields => {
                read_with_path_fields(pattern, path, &self.label, reading.rules, sink, read)
            }
            _ => read(sink),
        };
        summary.map_err(|error| self.confine(error))
    }

    /// Hands over its rows unwritten, in place of `read`. Returns false, and reads nothing, if it has no such rows or
    /// a rule needs their text to find the documents.
    #[cfg(feature = "parquet")]
    pub fn read_rows(&self, reading: &Reading, sink: &mut RowSink) -> Result<bool> {
        if !self.is_arrow() || self.dialect.from_path.is_some() || regroups(reading.rules) {
            return Ok(false);
        }
        let read = self.arrow_rows().each_row(reading, sink);
        read.map(|()| true).map_err(|error| self.confine(error))
    }

    /// Keeps the answers to a question about this source from reaching the others.
    pub fn confine(&self, error: Error) -> Error {
        if self.is_alone || error.subject() != Some(&self.label) {
            return error;
        }
        error.confined_to(&[&self.label])
    }

    fn read_frames(&self, reading: &Reading, sink: &mut Sink) -> Result<ReadSummary> {
        if self.is_arrow() {
            #[cfg(feature = "parquet")]
            return self.arrow_rows().emit_documents(reading, sink);
            #[cfg(not(feature = "parquet"))]
            return Err(Error::without_parquet().about(&self.label));
        }
        self.with_bytes(reading.monitor, |plain| match self.content {
            SourceContent::Values => split::split_values(plain, &self.label, reading, sink),
            SourceContent::QueryRows => {
                table::emit_documents(table::open_query_rows(plain, &self.label)?, reading, sink)
            }
            _ => self.read_text(plain, reading, sink),
        })
    }

    /// Whether its documents are the rows of a Parquet file or of Arrow batches.
    pub fn is_arrow(&self) -> bool {
        self.share.is_none()
            && matches!(
                self.content,
                SourceContent::Parquet | SourceContent::ArrowBatches
            )
    }

    #[cfg(feature = "parquet")]
    pub(super) fn arrow_rows(&self) -> ArrowRows<'_, 'a> {
        ArrowRows {
            label: &self.label,
            path: self.path.as_deref(),
            body: &self.body,
            threads: crate::base::parallel::thread_count(self.threads),
        }
    }

    pub(super) fn read_text(
        &self,
        plain: Bytes,
        reading: &Reading,
        sink: &mut Sink,
    ) -> Result<ReadSummary> {
        let seen = Cell::default();
        let text = Box::new(EndWatcher {
            inner: self.decode(plain, reading)?,
            seen: &seen,
        });
        let is_of_table = self.is_table();
        let mut summary = if is_of_table {
            table::emit_documents(self.open_table(text, reading)?, reading, sink)?
        } else {
            let mut dialect = self.dialect.clone();
            // What has been read as plain JSON stays so, without a question.
            if self.is_known {
                dialect.format = Some(InputFormat::Json);
            }
            split::split_text(text, &self.label, &dialect, self.extension(), reading, sink)?
        };
        if is_of_table || summary.end.is_some() {
            let (length, has_line_end) = seen.get();
            summary.end = Some(TextEnd {
                length,
                has_line_end,
                is_of_table,
            });
        }
        Ok(summary)
    }

    fn open_table<'t>(&'t self, text: Bytes<'t>, reading: &Reading<'t>) -> Result<InputTable<'t>> {
        table::open_delimited(text, &self.label, self.format(), &self.dialect, reading)
    }

    /// Fails if the file has shrunk, or the bytes read so far have changed. A spooled copy never does.
    pub fn confirm_unchanged(&self) -> Result<()> {
        match &self.body {
            SourceBody::File(file) => file
                .confirm_unchanged()
                .map_err(|error| error.about(&self.label)),
            _ => Ok(()),
        }
    }

    /// Whether it is a rotated log or an unnamed stream, whose name cannot show that it was loaded before.
    pub fn may_be_known(&self) -> bool {
        self.path.is_none() || {
            let name = naming::without_compression(&self.label);
            naming::without_rotation(name) != name
        }
    }

    /// Whether it is a text that has no line end just before or after its first `length` bytes, and goes on.
    pub fn goes_on_within_line(&self, length: u64, monitor: &Monitor) -> Result<bool> {
        if self.content != SourceContent::Text || length == 0 || self.size == Some(length) {
            return Ok(false);
        }
        self.with_bytes(monitor, |mut plain| {
            io::copy(&mut plain.by_ref().take(length - 1), &mut io::sink())?;
            let (pair, _) = bytes::peek(plain, 2)?;
            Ok(pair.len() == 2 && !pair.iter().any(|byte| b"\r\n".contains(byte)))
        })
        .map_err(|error| error.about(&self.label))
    }

    /// The fields that its documents get from its path.
    pub fn path_fields(&self) -> Vec<Path> {
        let names = self.dialect.from_path.iter().flat_map(FilePattern::fields);
        names.map(|name| Path::of_keys([name])).collect()
    }

    /// Whether its documents are rows of cells that have no type, or only SQLite's.
    pub fn is_table(&self) -> bool {
        match self.content {
            _ if self.share.is_some() => false,
            SourceContent::Text => self.format() != InputFormat::Json,
            SourceContent::Values | SourceContent::Parquet | SourceContent::ArrowBatches => false,
            SourceContent::QueryRows => true,
        }
    }

    pub(super) fn with_table<T>(
        &self,
        reading: &Reading,
        consume: impl FnOnce(InputTable) -> Result<T>,
    ) -> Result<T> {
        self.with_bytes(reading.monitor, |plain| {
            if self.content == SourceContent::QueryRows {
                return consume(table::open_query_rows(plain, &self.label)?);
            }
            consume(self.open_table(self.decode(plain, reading)?, reading)?)
        })
        .map_err(|error| self.confine(error))
    }

    pub(super) fn extension(&self) -> Option<&'static str> {
        naming::data_extension(self.path.as_deref()?)
    }

    fn format(&self) -> InputFormat {
        self.dialect.format.unwrap_or(match self.extension() {
            Some("tsv" | "tab") => InputFormat::Tsv,
            Some("csv") => InputFormat::Csv,
            None | Some("log")
                if self.dialect.delimiter.is_some() || self.dialect.columns.is_some() =>
            {
                InputFormat::Csv
            }
            _ => InputFormat::Json,
        })
    }

    fn decode<'b>(&self, plain: Bytes<'b>, reading: &Reading) -> Result<Bytes<'b>> {
        bytes::decode(plain, reading.options.encoding.as_deref())
            .map_err(|error| error.about(&self.label))
    }

    pub(super) fn with_bytes<T>(
        &self,
        monitor: &Monitor,
        consume: impl FnOnce(Bytes) -> Result<T>,
    ) -> Result<T> {
        self.body.with_bytes(&self.label, monitor, consume)
    }
}
