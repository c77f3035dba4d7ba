//! Pass 1: surveys every document that is not known by its text.
//!
//! One pass under a guessed plan would save only the second reading and parsing, about an eighth of a load. And real
//! data defeats the guess: an hour of GitHub's events gets its last new column after half of the file.

use index_vec::IndexVec;

use super::chunk::{Chunker, DocumentChunk};
use super::feed::Feed;
use super::survey_worker::{FramePlace, SurveyOptions, Worker};
use super::surveyed::{BadDocument, Stretch, Surveyed};
use crate::base::error::Result;
use crate::base::parallel::{Spares, Submit, map_in_order};
use crate::input::{ReadSummary, SourcePiece};
use crate::reconcile::{Seen, SourceIndex};
use crate::schema::plan::{Plan, redact_error};

impl Feed<'_> {
    /// `on_bad` decides whether to go on past a bad document.
    pub fn survey(
        &self,
        plan: &Plan,
        options: &SurveyOptions,
        mut on_bad: impl FnMut(BadDocument) -> Result<()>,
    ) -> Result<Surveyed> {
        let sizes = self.jobs.indices().map(|source| self.reader.size(source));
        self.monitor.begin_reading("reading", sizes.sum());
        let jobs = self.jobs;
        let spares = Spares::new();
        let mut summaries = IndexVec::new();
        let mut surveyed = Surveyed::new(options.start.clone());
        let workers = map_in_order(
            self.threads,
            || Worker::new(plan, options),
            |worker, chunk: DocumentChunk<FramePlace>| {
                let stretches = worker.survey_chunk(&chunk, &jobs.raw);
                chunk.recycle(&spares);
                stretches
            },
            |submit| self.read_frames(&spares, submit, &mut summaries),
            |stretches| {
                self.monitor.check()?;
                let has_good = surveyed.incoming.seen.iter().any(|&seen| seen != Seen::Bad)
                    || stretches.iter().any(Stretch::has_good);
                for stretch in stretches {
                    surveyed.append(stretch, plan, &mut |mut bad| {
                        bad.could_be_skipped &= has_good;
                        bad.error = redact_error(&plan.rules, bad.error);
                        on_bad(bad)
                    })?;
                }
                Ok(())
            },
        );
        let workers = workers.map_err(|error| redact_error(&plan.rules, error));
        for worker in self.explain(workers)? {
            surveyed.survey.merge(worker.finish());
        }
        surveyed.begin_sources(jobs.len());
        surveyed.summaries = summaries;
        Ok(surveyed)
    }

    fn read_frames(
        &self,
        spares: &Spares<DocumentChunk<FramePlace>>,
        submit: &mut Submit<DocumentChunk<FramePlace>>,
        summaries: &mut IndexVec<SourceIndex, ReadSummary>,
    ) -> Result<()> {
        let mut chunker = Chunker::new(spares, submit);
        let mut number = 0;
        for source in self.jobs.indices() {
            let first_number = number + 1;
            let summary = self.read_pieces(
                source,
                #[inline(always)]
                |piece| {
                    number += 1;
                    let place = |line, column, fault| FramePlace {
                        source,
                        number,
                        earlier: (number - first_number) as usize,
                        line,
                        column,
                        fault,
                        is_last: false,
                        is_cut_short: false,
                    };
                    match piece {
                        SourcePiece::Frame(frame) => {
                            chunker.push(frame.text, place(frame.line, frame.column, frame.fault))
                        }
                        SourcePiece::Row(row) => chunker.push_row(row, place(row.line, None, None)),
                    }
                },
            );
            if let Some(last) = chunker.waiting().next_back() {
                last.is_last = true;
            }
            match summary {
                Ok(summary) => _ = summaries.push(summary),
                // A bad document before the place where reading failed is the one to report.
                Err(error) => {
                    for frame in chunker.waiting() {
                        frame.is_cut_short = true;
                    }
                    return chunker.flush().and(Err(error));
                }
            }
        }
        chunker.flush()
    }
}
