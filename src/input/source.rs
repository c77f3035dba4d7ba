//! One file, stream or query, which can be read again and again.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use super::bytes::{
    self, Bytes, EndWatcher, InputFile, Metered, Pipe, Spool, Spooled, ValueLines, distinct_path,
};
use super::columns::ColumnKinds;
use super::naming::{self, FileAge};
use super::options::{Dialect, Input, InputFormat, ReadOptions};
use super::path_fields::read_with_path_fields;
use super::reading::{ReadSummary, Reading, Sink, TextEnd};
use super::regroup::read_regrouped;
use super::split;
use super::table::{self, InputTable};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::monitor::Monitor;
use crate::rules::{FilePattern, Path, Rules};

/// Gives the dialect of a stream that the destination knows by its name.
pub type Remembered<'a> = dyn Fn(&Source) -> Result<Option<Dialect>> + 'a;

/// One file, stream or query.
pub struct Source<'a> {
    /// As the user named it, for messages.
    pub label: String,
    pub path: Option<PathBuf>,
    /// The folder or archive argument that brought it.
    pub folder: Option<PathBuf>,
    /// The position of that argument, or of its own, among the inputs.
    pub(super) argument: usize,
    /// How many earlier members of its archive have its path.
    repeat: usize,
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
    content: SourceContent,
    body: SourceBody<'a>,
    spool: Spool,
    /// Why its copy ends early.
    cut_short: Option<Error>,
}

/// What a source's bytes are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SourceContent {
    /// As a file holds them.
    Text,
    /// Documents that were in memory, one a line.
    Values,
    /// What `write_row` wrote.
    QueryRows,
}

enum SourceBody<'a> {
    File(InputFile),
    /// Empty once it has been read.
    Stream(Mutex<Option<Input<'a>>>),
    /// Already decompressed.
    Spooled(Spooled),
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
                    source.size = metadata.is_file().then_some(metadata.len());
                }
            }
            Input::Stdin => source.label = "-".into(),
            Input::Reader(_) | Input::Labelled(..) => {}
            Input::Values(_) | Input::Lines(_) => source.content = SourceContent::Values,
        }
        source.body = match input {
            Input::Path(path) if source.size.is_some() => SourceBody::File(InputFile::new(path)),
            stream => SourceBody::Stream(Mutex::new(Some(stream))),
        };
        Ok(source)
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
            path: Some(path),
            repeat,
            size: Some(copy.size()),
            body: SourceBody::Spooled(copy),
            ..Self::empty(dialect, spool)
        }
    }

    fn empty(dialect: &Dialect, spool: &Spool) -> Self {
        Self {
            label: "input".into(),
            path: None,
            folder: None,
            argument: 0,
            repeat: 0,
            age: FileAge::default(),
            size: None,
            dialect: dialect.clone(),
            followed_table: None,
            needs_line_prefix: false,
            is_known: false,
            is_alone: true,
            skips_bad: false,
            content: SourceContent::Text,
            body: SourceBody::Stream(Mutex::default()),
            spool: spool.clone(),
            cut_short: None,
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

    /// Copies a stream, or a file that is slow to decompress, so that it can be read again at little cost.
    pub fn spool(&mut self, options: &ReadOptions, monitor: &Monitor) -> Result<()> {
        self.spool_as(&|_| Ok(None), options, monitor)
    }

    fn spool_as(
        &mut self,
        remembered: &Remembered,
        options: &ReadOptions,
        monitor: &Monitor,
    ) -> Result<()> {
        if !self
            .is_worth_spooling()
            .map_err(|error| error.about(&self.label))?
        {
            return Ok(());
        }
        let may_be_json = self.is_stream()
            && !self.is_table()
            && options.encoding.is_none()
            && self.dialect.line_prefix.is_none();
        let reading = Reading {
            options,
            rules: &Rules::default(),
            column_kinds: &ColumnKinds::default(),
            monitor,
        };
        let (spooled, cut_short) = self.with_bytes(monitor, |plain| {
            let mut plain = split::UntilRunaway::new(plain, may_be_json, options.skip_bad);
            let copied = self.copy_until_fault(&mut plain, remembered, &reading);
            let (copy, fault) = copied.map_err(|error| error.about(&self.label))?;
            let runaway = plain.is_cut_short().then(|| {
                Error::input("a string is longer than 1 GiB, or the nesting deeper than 256 levels")
            });
            Ok((copy, fault.or(runaway)))
        })?;
        self.cut_short = cut_short;
        self.size = Some(spooled.size());
        self.body = SourceBody::Spooled(spooled);
        Ok(())
    }

    /// Reading the copy then meets that fault, or an earlier one, as it would in the whole stream.
    fn copy_until_fault(
        &self,
        plain: &mut dyn Read,
        remembered: &Remembered,
        reading: &Reading,
    ) -> Result<(Spooled, Option<Error>)> {
        let mut copy = self.spool.keep(|_| Ok(()))?;
        let mut tried = Self {
            label: self.label.clone(),
            path: self.path.clone(),
            ..Self::empty(&self.dialect, &self.spool)
        };
        let may_be_endless = self.is_stream() && self.content == SourceContent::Text;
        let mut goal = if may_be_endless {
            split::FIRST_TRIAL
        } else {
            u64::MAX
        };
        loop {
            let mut more = plain.take(goal - copy.size());
            copy.extend(|out| Ok(io::copy(&mut more, out).map(drop)?))?;
            if copy.size() < goal {
                return Ok((copy, None));
            }
            let fault = split::find_fault(&copy, tried.is_table(), reading, |plain, sink| {
                tried.read_text(tried.decode(plain, reading)?, reading, sink)
            });
            if fault.is_none() {
                goal = split::next_trial(goal, tried.is_table());
                continue;
            }
            match remembered(self) {
                Ok(Some(dialect)) if !tried.is_known => {
                    tried.dialect = tried.dialect.or(dialect);
                    tried.is_known = true;
                }
                Ok(_) => return Ok((copy, fault)),
                // Another load may hold the lock. This one will have to wait for that in any case.
                Err(_) => goal = split::next_trial(goal, tried.is_table()),
            }
        }
    }

    /// The source after `spool`, which no longer borrows a stream.
    pub fn into_spooled(
        mut self,
        remembered: &Remembered,
        options: &ReadOptions,
        monitor: &Monitor,
    ) -> Result<Source<'static>> {
        self.spool_as(remembered, options, monitor)?;
        Ok(self.into_owned())
    }

    /// A stream must have been copied.
    pub(super) fn into_owned(self) -> Source<'static> {
        let body = match self.body {
            SourceBody::File(file) => SourceBody::File(file),
            SourceBody::Spooled(spooled) => SourceBody::Spooled(spooled),
            SourceBody::Stream(_) => SourceBody::Stream(Mutex::default()),
        };
        Source {
            label: self.label,
            path: self.path,
            folder: self.folder,
            argument: self.argument,
            repeat: self.repeat,
            age: self.age,
            size: self.size,
            dialect: self.dialect,
            followed_table: self.followed_table,
            needs_line_prefix: self.needs_line_prefix,
            is_known: self.is_known,
            is_alone: self.is_alone,
            skips_bad: self.skips_bad,
            content: self.content,
            body,
            spool: self.spool,
            cut_short: self.cut_short,
        }
    }

    /// Makes this the source of a query's rows. `write` calls `write_row` with the column names, then with each row.
    pub fn spool_rows(&mut self, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let spooled = self.spool.keep(write)?;
        self.size = Some(spooled.size());
        self.content = SourceContent::QueryRows;
        self.body = SourceBody::Spooled(spooled);
        Ok(())
    }

    /// Hands each document's text to `sink`, in order. Every call gives the same frames, or fails.
    pub fn read(&self, reading: &Reading, sink: &mut Sink) -> Result<ReadSummary> {
        if self.skips_bad && !reading.options.skip_bad {
            let options = &ReadOptions {
                skip_bad: true,
                ..reading.options.clone()
            };
            return self.read(
                &Reading {
                    options,
                    ..*reading
                },
                sink,
            );
        }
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

    /// Keeps the answers to a question about this source from reaching the others.
    pub fn confine(&self, error: Error) -> Error {
        if self.is_alone || error.subject() != Some(&self.label) {
            return error;
        }
        error.confined_to(&[&self.label])
    }

    fn read_frames(&self, reading: &Reading, sink: &mut Sink) -> Result<ReadSummary> {
        self.with_bytes(reading.monitor, |plain| match self.content {
            SourceContent::Values => split::split_values(plain, &self.label, reading, sink),
            SourceContent::QueryRows => {
                table::emit_documents(table::open_query_rows(plain, &self.label)?, reading, sink)
            }
            SourceContent::Text => self.read_text(self.decode(plain, reading)?, reading, sink),
        })
    }

    fn read_text(&self, text: Bytes, reading: &Reading, sink: &mut Sink) -> Result<ReadSummary> {
        let seen = Cell::default();
        let text = Box::new(EndWatcher {
            inner: text,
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
            SourceBody::Stream(_) | SourceBody::Spooled(_) => Ok(()),
        }
    }

    /// The first bytes of a file's text, or nothing if it is no text.
    pub(super) fn sample(&self, length: u64, encoding: Option<&str>) -> Result<Vec<u8>> {
        let read = || -> Result<Vec<u8>> {
            let head = match &self.body {
                SourceBody::File(file) => bytes::peek(bytes::unpack(file.open()?)?, length)?.0,
                SourceBody::Spooled(spooled) => bytes::peek(spooled.reader(), length)?.0,
                SourceBody::Stream(_) => Vec::new(),
            };
            match bytes::decode(Box::new(&head[..]), encoding) {
                Ok(text) => Ok(bytes::peek(text, length)?.0),
                Err(_) => Ok(Vec::new()),
            }
        };
        read().map_err(|error| error.about(&self.label))
    }

    /// Whether it is a rotated log or an unnamed stream, whose name cannot show that it was loaded before.
    pub fn may_be_known(&self) -> bool {
        self.path.is_none() || {
            let name = naming::without_compression(&self.label);
            naming::without_rotation(name) != name
        }
    }

    /// A copy of its first bytes, once they are decompressed.
    pub fn head(&self, length: u64, monitor: &Monitor) -> Result<Source<'static>> {
        let copy = self.with_bytes(monitor, |plain| {
            self.spool
                .keep(|out| Ok(io::copy(&mut plain.take(length), out).map(drop)?))
        })?;
        Ok(Source {
            label: self.label.clone(),
            path: self.path.clone(),
            content: self.content,
            body: SourceBody::Spooled(copy),
            ..Source::empty(&self.dialect, &self.spool)
        })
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

    pub(super) fn content(&self) -> SourceContent {
        self.content
    }

    /// Whether its documents are rows.
    pub fn is_table(&self) -> bool {
        match self.content {
            SourceContent::Text => self.format() != InputFormat::Json,
            SourceContent::Values => false,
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

    fn is_worth_spooling(&self) -> Result<bool> {
        match &self.body {
            SourceBody::File(file) => Ok(bytes::is_slow_to_unpack(
                &bytes::peek(file.open()?, bytes::MAGIC_LENGTH)?.0,
            )),
            SourceBody::Stream(_) => Ok(true),
            SourceBody::Spooled(_) => Ok(false),
        }
    }

    /// Calls `consume` with the decompressed bytes.
    fn with_bytes<T>(
        &self,
        monitor: &Monitor,
        consume: impl FnOnce(Bytes) -> Result<T>,
    ) -> Result<T> {
        let about = |error: Error| error.about(&self.label);
        match &self.body {
            SourceBody::Spooled(spooled) => {
                let outcome = consume(Box::new(Metered {
                    inner: spooled.reader(),
                    monitor,
                }))?;
                match &self.cut_short {
                    Some(fault) => Err(about(fault.clone())),
                    None => Ok(outcome),
                }
            }
            SourceBody::Stream(stream) => {
                let input = stream.lock().unwrap_or_else(PoisonError::into_inner).take();
                let input =
                    input.ok_or_else(|| about(Error::usage("a stream can be read only once")))?;
                let inner = open_stream(input, monitor);
                consume(bytes::unpack(Metered { inner, monitor }).map_err(about)?)
            }
            SourceBody::File(file) => {
                let mut reader = file.open().map_err(about)?;
                let result = bytes::unpack(Metered {
                    inner: &mut reader,
                    monitor,
                })
                .map_err(about)
                .and_then(consume);
                // Text that makes no sense may be that of a file which is being rewritten.
                if result
                    .as_ref()
                    .err()
                    .is_none_or(|error| error.kind() == ErrorKind::Input)
                {
                    file.close(reader).map_err(about)?;
                }
                result
            }
        }
    }
}

fn open_stream<'a>(input: Input<'a>, monitor: &Monitor) -> Box<dyn Read + 'a> {
    match input {
        Input::Path(path) => Box::new(Pipe::new(|| File::open(path), monitor.clone())),
        Input::Stdin => Box::new(Pipe::new(|| Ok(io::stdin()), monitor.clone())),
        Input::Reader(reader) | Input::Lines(reader) => reader,
        Input::Labelled(_, input) => open_stream(*input, monitor),
        Input::Values(values) => Box::new(ValueLines::new(values)),
    }
}
