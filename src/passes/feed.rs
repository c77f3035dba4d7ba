//! The sources of one root table, as the passes see them.

use std::ops::Deref;

use index_vec::{IndexSlice, IndexVec};

use super::known::KnownTexts;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::monitor::Monitor;
use crate::input::{ReadOptions, ReadSummary, Reading, RowSink, Sink, Source, SourcePiece};
use crate::reconcile::{Incoming, IncomingId, SourceIndex};
use crate::schema::plan::Plan;

/// What the workers need to know of a source.
#[derive(Default)]
pub struct SourceJob {
    /// As the user named it, for messages.
    pub label: String,
    pub seed: Option<String>,
    /// Set if documents are to get fingerprints; those found here are not parsed.
    pub known: Option<KnownTexts>,
}

pub trait ReadJob {
    /// Gives the same frames every time, or fails.
    fn read(&self, source: SourceIndex, sink: &mut Sink) -> Result<ReadSummary>;

    /// Gives the documents as unwritten rows, or else returns false.
    fn read_rows(&self, _source: SourceIndex, _sink: &mut RowSink) -> Result<bool> {
        Ok(false)
    }

    /// Fails if a source is no longer what was read before.
    fn confirm_unchanged(&self, _source: SourceIndex) -> Result<()> {
        Ok(())
    }

    /// Whether a source's bad documents may be passed over.
    fn skips_bad(&self, _source: SourceIndex) -> bool {
        false
    }

    /// The bytes that reading a source takes, if that is known.
    fn size(&self, source: SourceIndex) -> Option<u64>;
}

#[derive(Clone, Copy)]
pub struct Feed<'a> {
    pub jobs: &'a IndexSlice<SourceIndex, [SourceJob]>,
    pub reader: &'a dyn ReadJob,
    pub threads: usize,
    pub monitor: &'a Monitor,
}

impl Feed<'_> {
    /// Gives a source's documents, as unwritten rows if it has those.
    #[inline]
    pub(super) fn read_pieces(
        &self,
        source: SourceIndex,
        mut each: impl FnMut(SourcePiece) -> Result<()>,
    ) -> Result<ReadSummary> {
        if self
            .reader
            .read_rows(source, &mut |row| each(SourcePiece::Row(row)))?
        {
            return Ok(ReadSummary::default());
        }
        self.reader
            .read(source, &mut |frame| each(SourcePiece::Frame(frame)))
    }

    /// Places an error at the line that a document starts on.
    pub fn locate(&self, incoming: &Incoming, arrival: IncomingId, error: Error) -> Error {
        let label = &self.jobs[incoming.source_of(arrival)].label;
        error.at(label, incoming.lines[arrival], None)
    }

    /// That line, as `file:line`.
    pub fn place_of(&self, incoming: &Incoming, arrival: IncomingId) -> String {
        let label = &self.jobs[incoming.source_of(arrival)].label;
        format!("{label}:{}", incoming.lines[arrival])
    }

    /// A document that makes no sense may be from a file that is being rewritten, and then that is the cause.
    pub(super) fn explain<T>(&self, result: Result<T>) -> Result<T> {
        if result
            .as_ref()
            .is_err_and(|error| error.kind() == ErrorKind::Input)
        {
            for source in self.jobs.indices() {
                self.reader.confirm_unchanged(source)?;
            }
        }
        result
    }
}

/// The files, streams and queries of one root table. `S` is a list of them, owned or borrowed.
pub struct TableSources<S> {
    pub sources: S,
    /// One for each source, and then one for each file that has been deleted from a folder.
    pub jobs: IndexVec<SourceIndex, SourceJob>,
    /// The plan, with the rules of this command, and the schema as it is stored.
    pub plan: Plan,
    pub read: ReadOptions,
    pub threads: usize,
    pub monitor: Monitor,
}

impl<'s, S: Deref<Target = [Source<'s>]>> TableSources<S> {
    pub fn feed(&self) -> Feed<'_> {
        Feed {
            jobs: &self.jobs,
            reader: self,
            threads: self.threads,
            monitor: &self.monitor,
        }
    }

    fn read_with<T: Default>(
        &self,
        source: SourceIndex,
        read: impl FnOnce(&Source, &Reading) -> Result<T>,
    ) -> Result<T> {
        let Some(source) = self.sources.get(source.index()) else {
            return Ok(T::default());
        };
        let reading = Reading {
            options: &self.read,
            rules: &self.plan.rules,
            column_kinds: &self.plan.column_kinds,
            monitor: &self.monitor,
        };
        source.confirm_unchanged()?;
        read(source, &reading)
    }
}

impl<'s, S: Deref<Target = [Source<'s>]>> ReadJob for TableSources<S> {
    fn read(&self, source: SourceIndex, sink: &mut Sink) -> Result<ReadSummary> {
        self.read_with(source, |source, reading| source.read(reading, sink))
    }

    #[cfg(feature = "parquet")]
    fn read_rows(&self, source: SourceIndex, sink: &mut RowSink) -> Result<bool> {
        // Asking first spares every other file a second check that it is unchanged.
        let is_arrow = self
            .sources
            .get(source.index())
            .is_some_and(Source::is_arrow);
        Ok(
            is_arrow
                && self.read_with(source, |source, reading| source.read_rows(reading, sink))?,
        )
    }

    fn confirm_unchanged(&self, source: SourceIndex) -> Result<()> {
        self.sources
            .get(source.index())
            .map_or(Ok(()), Source::confirm_unchanged)
    }

    fn skips_bad(&self, source: SourceIndex) -> bool {
        let own = self.sources.get(source.index());
        self.read.skip_bad || own.is_some_and(|source| source.skips_bad)
    }

    fn size(&self, source: SourceIndex) -> Option<u64> {
        self.sources
            .get(source.index())
            .map_or(Some(0), Source::bytes_to_read)
    }
}
