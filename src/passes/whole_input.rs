//! Reads all the sources of a table before it is known which root tables they fill.

use std::ops::ControlFlow;

use super::chunk::{Chunker, DocumentChunk};
use crate::base::error::{Error, Result};
use crate::base::parallel::{Spares, map_in_order};
use crate::input::{Frame, ReadSummary, Reading, Sink, Source, read_until};
use crate::json::Tree;
use crate::rules::Rules;
use crate::schema::plan::redact_error;

pub struct WholeInput<'a, 's> {
    pub sources: &'a [Source<'s>],
    pub reading: Reading<'a>,
    pub threads: usize,
}

/// Where a frame has come from.
pub struct FrameOrigin {
    pub source: usize,
    /// Its position among the paths of `records`.
    pub list: usize,
    line: u64,
    column: Option<u64>,
    fault: Option<Error>,
}

impl DocumentChunk<FrameOrigin> {
    pub fn frames(&self) -> impl Iterator<Item = (&FrameOrigin, Frame<'_>)> {
        self.texts().map(|(text, origin)| {
            let frame = Frame {
                text,
                line: origin.line,
                column: origin.column,
                fault: origin.fault.clone(),
            };
            (origin, frame)
        })
    }
}

impl WholeInput<'_, '_> {
    /// The rules under which a reader gives each list of records, or else all the documents.
    fn rules_by_list(&self) -> Vec<Rules> {
        let rules = self.reading.rules;
        let of_list = |list| {
            let mut own = rules.clone();
            own.set_record_lists(vec![list]);
            own
        };
        match rules.record_lists() {
            lists if lists.is_empty() => vec![rules.clone()],
            lists => lists.into_iter().map(of_list).collect(),
        }
    }

    /// Runs `work` on chunks of all the frames, and `consume` on its results in order. Returns each thread's state,
    /// and for each source a summary of each list.
    pub fn each_chunk<S: Send, T: Send>(
        &self,
        start: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, &DocumentChunk<FrameOrigin>) -> T + Sync,
        mut consume: impl FnMut(T) -> Result<()>,
    ) -> Result<(Vec<S>, Vec<Vec<ReadSummary>>)> {
        let by_list = self.rules_by_list();
        let monitor = self.reading.monitor;
        let size: Option<u64> = self.sources.iter().map(|source| source.size).sum();
        monitor.begin_reading("reading", size.map(|size| size * by_list.len() as u64));
        let spares = Spares::new();
        let mut summaries = Vec::new();
        let states = map_in_order(
            self.threads,
            start,
            |state, chunk: DocumentChunk<FrameOrigin>| {
                let result = work(state, &chunk);
                chunk.recycle(&spares);
                result
            },
            |submit| {
                let mut chunker = Chunker::new(&spares, submit);
                for source in 0..self.sources.len() {
                    summaries.push(self.read_lists(source, &by_list, &mut chunker)?);
                }
                chunker.flush()
            },
            |result| {
                monitor.check()?;
                consume(result)
            },
        );
        let states = states.map_err(|error| redact_error(self.reading.rules, error))?;
        Ok((states, summaries))
    }

    fn read_lists(
        &self,
        source: usize,
        by_list: &[Rules],
        chunker: &mut Chunker<FrameOrigin>,
    ) -> Result<Vec<ReadSummary>> {
        let mut summaries = Vec::new();
        for (list, rules) in by_list.iter().enumerate() {
            let reading = Reading {
                rules,
                ..self.reading
            };
            summaries.push(self.sources[source].read(&reading, &mut |frame| {
                let origin = FrameOrigin {
                    source,
                    list,
                    line: frame.line,
                    column: frame.column,
                    fault: frame.fault,
                };
                chunker.push(frame.text, origin)
            })?);
        }
        Ok(summaries)
    }

    /// The first `count` good documents, or those before a fault, which the load reports.
    pub fn first_documents(&self, count: usize) -> Vec<Tree> {
        let mut documents = Vec::new();
        let frames = |sink: &mut Sink| {
            let mut sources = self.sources.iter();
            sources.try_for_each(|source| source.read(&self.reading, sink).map(drop))
        };
        let mut frames_left = count;
        let _ = read_until(frames, |frame| {
            let mut tree = Tree::default();
            if frame.fault.is_none() && tree.parse_document(frame.text).is_ok() {
                documents.push(tree);
            }
            // A few large ones show as much.
            frames_left = frames_left.saturating_sub(1 + (frame.text.len() >> 14));
            match frames_left {
                0 => ControlFlow::Break(()),
                _ => ControlFlow::Continue(()),
            }
        });
        documents
    }
}
