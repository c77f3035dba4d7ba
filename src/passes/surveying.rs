//! Pass 1: surveys every document that is not known by its text.

use index_vec::IndexVec;

use super::chunk::{Chunk, Chunker};
use super::feed::{Feed, Job};
use crate::document::Overruled;
use crate::document::identity::natural_id;
use crate::error::{Error, Result};
use crate::input::{Frame, ReadSummary, position_after};
use crate::json::{SyntaxError, Tree};
use crate::parallel::{Spares, Submit, map_in_order};
use crate::plan::Plan;
use crate::reconcile::{ArrivalId, Fingerprint, Incoming, IncomingSource, Seen, SourceIndex};
use crate::rules::SchemaMode;
use crate::survey::{FieldSet, FieldValues, Identity, Remarks, Survey, Surveyor};

pub struct SurveyOptions {
    /// The empty survey to start from.
    pub start: Survey,
    /// How many keys deep to look for fields that could be a key, and whether to in documents with a natural id.
    pub key_depth: usize,
    pub looks_past_ids: bool,
}

impl SurveyOptions {
    pub fn new(plan: &Plan) -> Self {
        Self {
            start: Survey::new(plan),
            key_depth: 0,
            looks_past_ids: false,
        }
    }
}

pub struct BadDocument {
    pub source: SourceIndex,
    pub line: u64,
    pub error: Error,
    pub text: Vec<u8>,
    /// Some other document is good, and reading did not fail soon after it.
    pub could_be_skipped: bool,
}

pub struct Surveyed {
    pub survey: Survey,
    pub incoming: Incoming,
    pub summaries: IndexVec<SourceIndex, ReadSummary>,
    /// The documents with repeated keys, each with the values that those overrule.
    pub overruled: Vec<(ArrivalId, Overruled)>,
    /// The stored documents that new rules have changed.
    pub reshaped: Vec<ArrivalId>,
}

/// Where a frame is.
struct FramePlace {
    source: SourceIndex,
    /// Its position among all the frames.
    number: u64,
    line: u64,
    column: Option<u64>,
    fault: Option<Error>,
    is_last: bool,
    is_cut_short: bool,
}

enum Outcome {
    Known(usize),
    Parsed(Fingerprint, Option<Box<Remarks>>),
    Bad(Box<BadDocument>),
}

/// The documents of one source in one chunk.
struct Stretch {
    source: SourceIndex,
    /// Each with its line, and whether it continues a frame.
    outcomes: Vec<(u64, bool, Outcome)>,
    identities: Vec<Identity>,
    fields: FieldSet,
    values: FieldValues,
}

impl Feed<'_> {
    /// `on_bad` decides whether to go on past a bad document.
    pub fn survey(
        &self,
        plan: &Plan,
        options: &SurveyOptions,
        mut on_bad: impl FnMut(BadDocument) -> Result<()>,
    ) -> Result<Surveyed> {
        self.monitor.begin_reading(
            "reading",
            self.jobs
                .indices()
                .map(|source| self.reader.size(source))
                .sum(),
        );
        let jobs = self.jobs;
        let spares = Spares::new();
        let mut summaries = IndexVec::new();
        let mut surveyed = Surveyed {
            survey: options.start.clone(),
            incoming: Incoming::default(),
            summaries: IndexVec::new(),
            overruled: Vec::new(),
            reshaped: Vec::new(),
        };
        let workers = map_in_order(
            self.threads,
            || Worker {
                plan,
                options,
                surveyor: Surveyor::new(plan, options.start.clone()),
                tree: Tree::default(),
            },
            |worker, chunk: Chunk<FramePlace>| {
                let stretches = worker.survey_chunk(&chunk, &jobs.raw);
                chunk.recycle(&spares);
                stretches
            },
            |submit| self.read_frames(&spares, submit, &mut summaries),
            |stretches| {
                self.monitor.check()?;
                let is_good = |stretch: &Stretch| {
                    stretch
                        .outcomes
                        .iter()
                        .any(|(.., outcome)| !matches!(outcome, Outcome::Bad(_)))
                };
                let has_good = surveyed.incoming.seen.iter().any(|&seen| seen != Seen::Bad)
                    || stretches.iter().any(is_good);
                for stretch in stretches {
                    surveyed.append(stretch, plan, &mut |mut bad| {
                        bad.could_be_skipped &= has_good;
                        on_bad(bad)
                    })?;
                }
                Ok(())
            },
        );
        for worker in self.explain(workers)? {
            surveyed.survey.merge(worker.surveyor.finish());
        }
        surveyed.begin_sources(jobs.len());
        surveyed.summaries = summaries;
        Ok(surveyed)
    }

    fn read_frames(
        &self,
        spares: &Spares<Chunk<FramePlace>>,
        submit: &mut Submit<Chunk<FramePlace>>,
        summaries: &mut IndexVec<SourceIndex, ReadSummary>,
    ) -> Result<()> {
        let mut chunker = Chunker::new(spares, submit);
        let mut number = 0;
        for source in self.jobs.indices() {
            let summary = self.reader.read(
                source,
                &mut |Frame {
                          text,
                          line,
                          column,
                          fault,
                      }| {
                    number += 1;
                    chunker.push(
                        text,
                        FramePlace {
                            source,
                            number,
                            line,
                            column,
                            fault,
                            is_last: false,
                            is_cut_short: false,
                        },
                    )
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

impl Surveyed {
    /// Adds sources, empty as yet, until there are `count`.
    fn begin_sources(&mut self, count: usize) {
        let end = self.incoming.seen.len();
        self.incoming.sources.resize(
            count,
            IncomingSource {
                arrivals: end..end,
                ..IncomingSource::default()
            },
        );
    }

    fn append(
        &mut self,
        stretch: Stretch,
        plan: &Plan,
        on_bad: &mut dyn FnMut(BadDocument) -> Result<()>,
    ) -> Result<()> {
        self.begin_sources(stretch.source.index() + 1);
        let incoming = &mut self.incoming;
        if incoming.seen.len() + stretch.outcomes.len() >= u32::MAX as usize {
            return Err(Error::input(
                "one load takes at most 4 billion documents for a table",
            ));
        }
        for (line, is_continuation, outcome) in stretch.outcomes {
            let arrival = incoming.lines.push(line);
            if is_continuation {
                incoming.continuations.grow_and_insert(arrival.index());
            }
            let seen = match outcome {
                Outcome::Known(position) => Seen::Known(position as u32),
                Outcome::Bad(bad) => on_bad(*bad).map(|()| Seen::Bad)?,
                Outcome::Parsed(fingerprint, remarks) => {
                    incoming.fingerprints.push(fingerprint);
                    let Remarks {
                        prepared,
                        recency,
                        overruled,
                    } = remarks.map_or_else(Remarks::default, |remarks| *remarks);
                    if plan.rules.newest.is_some() {
                        incoming.recencies.push(recency);
                    }
                    if !prepared.retyped.is_empty() {
                        incoming.retyped.push((arrival, prepared.retyped));
                    }
                    if prepared.is_reshaped {
                        self.reshaped.push(arrival);
                    }
                    if !overruled.is_empty() {
                        self.overruled.push((arrival, overruled));
                    }
                    Seen::Parsed(incoming.fingerprints.len() as u32 - 1)
                }
            };
            incoming.seen.push(seen);
        }
        incoming.identities.extend(stretch.identities);
        let source = &mut incoming.sources[stretch.source];
        source.arrivals.end = incoming.seen.len();
        source.fields.merge(&stretch.fields);
        source.values.append(stretch.values);
        Ok(())
    }
}

struct Worker<'p> {
    plan: &'p Plan,
    options: &'p SurveyOptions,
    surveyor: Surveyor<'p>,
    tree: Tree,
}

impl Worker<'_> {
    fn survey_chunk(&mut self, chunk: &Chunk<FramePlace>, jobs: &[Job]) -> Vec<Stretch> {
        let mut stretches = Vec::new();
        let mut frames = chunk.documents().peekable();
        while let Some(&(_, first)) = frames.peek() {
            let source = first.source;
            let (fields, values) = Default::default();
            let mut stretch = Stretch {
                source,
                outcomes: Vec::new(),
                identities: Vec::new(),
                fields,
                values,
            };
            let mut likely = usize::MAX;
            while let Some((text, frame)) = frames.next_if(|(_, frame)| frame.source == source) {
                self.survey_frame(
                    text,
                    frame,
                    &jobs[source.index()],
                    &mut likely,
                    &mut stretch,
                );
            }
            stretch.identities = self.surveyor.take_identities();
            stretches.push(stretch);
        }
        stretches
    }

    #[inline]
    fn survey_frame(
        &mut self,
        text: &[u8],
        frame: &FramePlace,
        job: &Job,
        likely: &mut usize,
        stretch: &mut Stretch,
    ) {
        let bad = |error: Error, text: &[u8]| {
            let line = error.place().map_or(frame.line, |place| place.line);
            let could_be_skipped = !frame.is_cut_short;
            Outcome::Bad(Box::new(BadDocument {
                source: frame.source,
                line,
                error,
                text: text.to_vec(),
                could_be_skipped,
            }))
        };
        if let Some(fault) = &frame.fault {
            return stretch
                .outcomes
                .push((frame.line, false, bad(fault.clone(), text)));
        }
        // What `ignore` drops depends on the schema, and must be counted each time.
        let known = job
            .known
            .as_ref()
            .filter(|_| self.plan.rules.schema != Some(SchemaMode::Ignore));
        let fingerprint = known
            .map(|known| known.fingerprint(text))
            .unwrap_or_default();
        *likely = likely.wrapping_add(1);
        if let Some(position) = known.and_then(|known| known.find(fingerprint, *likely)) {
            *likely = position;
            return stretch
                .outcomes
                .push((frame.line, false, Outcome::Known(position)));
        }
        // A frame may hold many values, which each get a position of their own.
        self.surveyor.position = frame.number << 24;
        if let Ok(outcome) = self.observe(text, job, fingerprint, stretch) {
            return stretch.outcomes.push((frame.line, false, outcome));
        }
        let values = match self.tree.split_sequence(text) {
            Ok(values) => values,
            Err(error) => {
                return stretch.outcomes.push((
                    frame.line,
                    false,
                    bad(misread(&error, text, frame, job), text),
                ));
            }
        };
        let mut place = (frame.line, frame.column.unwrap_or(1));
        let mut previous = 0;
        for (position, value) in values.into_iter().enumerate() {
            place = position_after(&text[previous..value.start], place.0, place.1);
            previous = value.start;
            let outcome = self.observe(&text[value.clone()], job, Fingerprint::default(), stretch);
            let placed =
                |error: Error| error.at(&job.label, place.0, frame.column.map(|_| place.1));
            let outcome = outcome.unwrap_or_else(|error| bad(placed(error), &text[value]));
            stretch.outcomes.push((place.0, position > 0, outcome));
        }
    }

    #[inline]
    fn observe(
        &mut self,
        text: &[u8],
        job: &Job,
        mut fingerprint: Fingerprint,
        stretch: &mut Stretch,
    ) -> Result<Outcome> {
        let remarks = self.surveyor.observe(text, job.seed.as_deref())?;
        let tree = self.surveyor.document();
        if job.known.as_ref().is_some_and(|known| known.is_compared) {
            stretch.fields.observe(tree, &self.plan.rules.key);
        }
        if self.options.key_depth > 0 && (self.options.looks_past_ids || natural_id(tree).is_none())
        {
            stretch.values.observe(tree, self.options.key_depth);
        }
        // A document with repeated keys is parsed by every load, so that each says so.
        if !remarks.overruled.is_empty() {
            fingerprint = Fingerprint::default();
        }
        Ok(Outcome::Parsed(
            fingerprint,
            (!remarks.is_empty()).then(|| Box::new(remarks)),
        ))
    }
}

fn misread(error: &SyntaxError, text: &[u8], frame: &FramePlace, job: &Job) -> Error {
    let (line, column) =
        position_after(&text[..error.offset], frame.line, frame.column.unwrap_or(1));
    let cause = if frame.is_last {
        error.cause.to_string()
    } else {
        error.within("the line")
    };
    Error::input(cause).at(&job.label, line, frame.column.map(|_| column))
}
