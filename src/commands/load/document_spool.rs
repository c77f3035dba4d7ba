//! Stored documents set aside on disk, so that the passes can read them as they read a source.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use index_vec::IndexVec;

use crate::base::error::{Error, Result};
use crate::input::{Frame, ReadSummary, Sink};
use crate::passes::{BadDocument, Feed, ReadJob, SourceJob, SurveyOptions, Surveyed, Wanted};
use crate::reconcile::{Action, Fate, Incoming, IncomingId, Origin, SourceIndex};
use crate::schema::plan::Plan;
use crate::store::catalog::{Catalog, DocumentsToWrite, Entry, Provenance};

pub struct DocumentSpool<'t> {
    db: &'t dyn Catalog,
    threads: usize,
    file: BufWriter<File>,
    length: u64,
    texts: IndexVec<IncomingId, Range<u64>>,
    lines: IndexVec<IncomingId, u64>,
    pub origins: IndexVec<IncomingId, Origin>,
    /// One for each stretch of documents with the same seed.
    jobs: IndexVec<SourceIndex, SourceJob>,
    stretches: IndexVec<SourceIndex, Range<usize>>,
}

fn in_temporary_folder(error: std::io::Error) -> Error {
    Error::from(error).about("a file in the temporary folder (TMPDIR)")
}

impl<'t> DocumentSpool<'t> {
    pub fn new(db: &'t dyn Catalog, threads: usize) -> Result<Self> {
        Ok(Self {
            db,
            threads,
            file: BufWriter::new(tempfile::tempfile().map_err(in_temporary_folder)?),
            length: 0,
            texts: IndexVec::new(),
            lines: IndexVec::new(),
            origins: IndexVec::new(),
            jobs: IndexVec::new(),
            stretches: IndexVec::new(),
        })
    }

    fn append(&mut self, text: &[u8]) -> Result<Range<u64>> {
        self.file.write_all(text).map_err(in_temporary_folder)?;
        self.length += text.len() as u64;
        Ok(self.length - text.len() as u64..self.length)
    }

    pub fn push(&mut self, entry: &Entry, text: &[u8]) -> Result<()> {
        let Entry {
            document,
            source,
            repeat,
            changed_load,
            ..
        } = *entry;
        if self.jobs.last().is_none_or(|job| job.seed != entry.seed) {
            self.jobs.push(SourceJob {
                seed: entry.seed.clone(),
                ..SourceJob::default()
            });
            self.stretches.push(self.texts.len()..self.texts.len());
        }
        let place = self.append(text)?;
        self.texts.push(place);
        self.lines.push(entry.line);
        self.origins.push(Origin {
            document,
            source,
            repeat,
            changed_load,
        });
        self.stretches[self.jobs.last_idx()].end = self.texts.len();
        Ok(())
    }

    /// Must follow the last `push`, before anything is read.
    pub fn flush(&mut self) -> Result<()> {
        self.file.flush().map_err(in_temporary_folder)
    }

    pub fn text(&self, arrival: IncomingId) -> Result<Vec<u8>> {
        let mut file = self.file.get_ref();
        let place = &self.texts[arrival];
        let mut text = vec![0; (place.end - place.start) as usize];
        file.seek(SeekFrom::Start(place.start))?;
        file.read_exact(&mut text)?;
        Ok(text)
    }

    pub fn replace(&mut self, arrival: IncomingId, text: &[u8]) -> Result<()> {
        self.file.seek(SeekFrom::End(0))?;
        self.texts[arrival] = self.append(text)?;
        self.flush()
    }

    pub fn feed(&self) -> Feed<'_> {
        Feed {
            jobs: &self.jobs,
            reader: self,
            threads: self.threads,
            monitor: self.db.monitor(),
        }
    }

    pub fn survey(&self, plan: &Plan) -> Result<Surveyed> {
        self.feed().survey(
            plan,
            &SurveyOptions::new(plan),
            |BadDocument { line, error, .. }| {
                Err(self.explain(IncomingId::new(line as usize), error)?)
            },
        )
    }

    /// Places an error at the line that a stored document came from.
    pub fn explain(&self, arrival: IncomingId, error: Error) -> Result<Error> {
        let entry = self.db.entry(self.origins[arrival].document)?;
        let origin = format!(
            "this is a stored document, {}, which load {} brought",
            entry.id, entry.changed_load
        );
        Ok(error
            .at(&self.db.source_label(entry.source)?, entry.line, None)
            .hint(origin))
    }

    /// `action` for each document that `repeat_of` gives a number.
    pub fn fates(
        &self,
        repeat_of: impl Fn(IncomingId) -> Option<u32>,
        action: Action,
    ) -> IndexVec<IncomingId, Fate> {
        let mut fates = IndexVec::new();
        for (arrival, origin) in self.origins.iter_enumerated() {
            let fate = repeat_of(arrival).map(|repeat| Fate {
                action,
                document: origin.document,
                repeat,
            });
            fates.push(fate.unwrap_or_default());
        }
        fates
    }

    /// Gives `write` the documents, with the sources and loads of `origins`.
    pub fn with_documents(
        &self,
        plan: &Plan,
        incoming: &Incoming,
        fates: &IndexVec<IncomingId, Fate>,
        write: impl FnOnce(Feed, DocumentsToWrite) -> Result<()>,
    ) -> Result<()> {
        let Self {
            origins,
            lines,
            jobs,
            ..
        } = self;
        let provenance = |wanted: &Wanted| Provenance {
            source: origins[wanted.arrival].source,
            line: lines[wanted.arrival],
            load: origins[wanted.arrival].changed_load,
        };
        write(
            self.feed(),
            DocumentsToWrite {
                plan,
                incoming,
                jobs,
                fates,
                provenance: &provenance,
            },
        )
    }
}

/// A frame's line is the document's position here.
impl ReadJob for DocumentSpool<'_> {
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
            self.db.monitor().advance(text.len() as u64);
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
        Some(
            self.texts.raw[self.stretches[source].clone()]
                .iter()
                .map(|place| place.end - place.start)
                .sum(),
        )
    }
}
