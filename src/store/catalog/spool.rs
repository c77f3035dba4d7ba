//! Stored documents set aside on disk, so that the passes can read them as they read a source.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Arc;

use index_vec::IndexVec;

use super::ledger::Entry;
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::input::{Frame, ReadSummary, Sink};
use crate::passes::{Feed, ReadJob, SourceJob};
use crate::reconcile::{DocumentId, IncomingId, Origin, SourceIndex};

pub struct DocumentSpool {
    monitor: Monitor,
    threads: usize,
    file: BufWriter<File>,
    length: u64,
    texts: IndexVec<IncomingId, Range<u64>>,
    /// The texts that the history is to keep, since their documents will not be what they were.
    ended: BTreeMap<IncomingId, Range<u64>>,
    pub origins: IndexVec<IncomingId, Origin>,
    /// If the rows have a lineage, the source that each names.
    pub named_sources: IndexVec<IncomingId, Option<Arc<str>>>,
    /// The numbers that root rows are to have where the ledger does not tell; 0 for a new one.
    pub root_rows: BTreeMap<DocumentId, i64>,
    /// One for each stretch of documents with the same seed.
    jobs: IndexVec<SourceIndex, SourceJob>,
    stretches: IndexVec<SourceIndex, Range<usize>>,
}

fn in_temporary_folder(error: std::io::Error) -> Error {
    Error::from(error).about("a file in the temporary folder (TMPDIR)")
}

impl DocumentSpool {
    pub fn new(monitor: &Monitor, threads: usize) -> Result<Self> {
        Ok(Self {
            monitor: monitor.clone(),
            threads,
            file: BufWriter::new(tempfile::tempfile().map_err(in_temporary_folder)?),
            length: 0,
            texts: IndexVec::new(),
            ended: BTreeMap::new(),
            origins: IndexVec::new(),
            named_sources: IndexVec::new(),
            root_rows: BTreeMap::new(),
            jobs: IndexVec::new(),
            stretches: IndexVec::new(),
        })
    }

    fn append(&mut self, text: &[u8]) -> Result<Range<u64>> {
        self.file.write_all(text).map_err(in_temporary_folder)?;
        self.length += text.len() as u64;
        Ok(self.length - text.len() as u64..self.length)
    }

    pub fn push(&mut self, entry: &Entry, repeat: u32, text: &[u8]) -> Result<()> {
        if self.jobs.last().is_none_or(|job| job.seed != entry.seed) {
            self.jobs.push(SourceJob {
                seed: entry.seed.clone(),
                ..SourceJob::default()
            });
            self.stretches.push(self.texts.len()..self.texts.len());
        }
        let place = self.append(text)?;
        self.texts.push(place);
        self.origins.push(Origin {
            document: entry.document,
            source: entry.source,
            line: entry.line,
            repeat,
            changed_load: entry.changed_load,
        });
        self.stretches[self.jobs.last_idx()].end = self.texts.len();
        Ok(())
    }

    /// Must follow the last `push`, before anything is read.
    pub fn flush(&mut self) -> Result<()> {
        self.file.flush().map_err(in_temporary_folder)
    }

    pub fn text(&self, arrival: IncomingId) -> Result<Vec<u8>> {
        self.text_at(&self.texts[arrival])
    }

    fn text_at(&self, place: &Range<u64>) -> Result<Vec<u8>> {
        let mut file = self.file.get_ref();
        let mut text = vec![0; (place.end - place.start) as usize];
        file.seek(SeekFrom::Start(place.start))?;
        file.read_exact(&mut text)?;
        Ok(text)
    }

    /// Notes that a document will not be what it was.
    pub fn end_version(&mut self, arrival: IncomingId) {
        self.ended
            .entry(arrival)
            .or_insert(self.texts[arrival].clone());
    }

    pub fn ended(&self) -> impl Iterator<Item = IncomingId> {
        self.ended.keys().copied()
    }

    /// Of a document whose version has ended.
    pub fn old_text(&self, arrival: IncomingId) -> Result<Vec<u8>> {
        self.text_at(&self.ended[&arrival])
    }

    pub fn replace(&mut self, arrival: IncomingId, text: &[u8]) -> Result<()> {
        self.end_version(arrival);
        self.file.seek(SeekFrom::End(0))?;
        self.texts[arrival] = self.append(text)?;
        self.flush()
    }

    pub fn feed(&self) -> Feed<'_> {
        Feed {
            jobs: &self.jobs,
            reader: self,
            threads: self.threads,
            monitor: &self.monitor,
        }
    }
}

/// A frame's line is the document's position here.
impl ReadJob for DocumentSpool {
    fn read(&self, source: SourceIndex, sink: &mut Sink) -> Result<ReadSummary> {
        let mut reader = BufReader::with_capacity(1 << 16, self.file.get_ref());
        let mut position = None;
        let mut text = Vec::new();
        for arrival in self.stretches[source].clone() {
            let place = &self.texts[arrival];
            if position.replace(place.end) != Some(place.start) {
                reader.seek(SeekFrom::Start(place.start))?;
            }
            text.resize((place.end - place.start) as usize, 0);
            reader.read_exact(&mut text)?;
            self.monitor.advance(text.len() as u64);
            sink(Frame {
                text: &text,
                line: arrival as u64,
                column: None,
                fault: None,
            })?;
        }
        Ok(ReadSummary::default())
    }

    fn size(&self, source: SourceIndex) -> Option<u64> {
        let places = self.texts.raw[self.stretches[source].clone()].iter();
        Some(places.map(|place| place.end - place.start).sum())
    }
}
