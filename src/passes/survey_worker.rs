//! One thread of pass 1: recognises or surveys each frame of a chunk.

use super::chunk::{ChunkDocument, DocumentChunk};
use super::feed::SourceJob;
use super::surveyed::{BadDocument, DocumentOutcome, Stretch};
use crate::base::error::{Error, Result};
use crate::json::{DocumentText, SyntaxError, Tree, position_after};
use crate::reconcile::{Fingerprint, SourceIndex};
use crate::rules::SchemaMode;
use crate::rules::document::identity::natural_id;
use crate::schema::plan::Plan;
use crate::schema::survey::{Aim, Survey, Surveyor};

pub struct SurveyOptions {
    /// The empty survey to start from.
    pub start: Survey,
    /// How many keys deep to look for fields that could be a key, and whether to in documents with a natural id.
    pub key_depth: usize,
    pub looks_past_ids: bool,
    pub aim: Aim,
}

impl SurveyOptions {
    pub fn new(plan: &Plan) -> Self {
        Self {
            start: Survey::new(plan),
            key_depth: 0,
            looks_past_ids: false,
            aim: Aim::All,
        }
    }
}

/// Where a frame is.
pub struct FramePlace {
    pub source: SourceIndex,
    /// Its position among all the frames.
    pub number: u64,
    /// How many frames of its source come before it.
    pub earlier: usize,
    pub line: u64,
    pub column: Option<u64>,
    pub fault: Option<Error>,
    pub is_last: bool,
    pub is_cut_short: bool,
}

pub struct Worker<'p> {
    plan: &'p Plan,
    options: &'p SurveyOptions,
    surveyor: Surveyor<'p>,
    tree: Tree,
}

impl<'p> Worker<'p> {
    pub fn new(plan: &'p Plan, options: &'p SurveyOptions) -> Self {
        Self {
            plan,
            options,
            surveyor: Surveyor::new(plan, options.start.clone()).with_aim(options.aim),
            tree: Tree::default(),
        }
    }

    pub fn finish(self) -> Survey {
        self.surveyor.finish()
    }

    pub fn survey_chunk(
        &mut self,
        chunk: &DocumentChunk<FramePlace>,
        jobs: &[SourceJob],
    ) -> Vec<Stretch> {
        let mut stretches = Vec::new();
        let mut frames = chunk.documents();
        while let Some(first) = frames.peek() {
            let source = first.source;
            let mut stretch = Stretch {
                source,
                outcomes: Vec::new(),
                identities: Vec::new(),
                fields: Default::default(),
                values: Default::default(),
            };
            let job = &jobs[source.index()];
            let mut likely = first.earlier.wrapping_sub(1);
            while frames.peek().is_some_and(|frame| frame.source == source)
                && let Some(document) = frames.next_document()
            {
                self.survey_frame(document, job, &mut likely, &mut stretch);
            }
            stretch.identities = self.surveyor.take_identities();
            stretches.push(stretch);
        }
        stretches
    }

    #[inline]
    fn survey_frame(
        &mut self,
        document: ChunkDocument<FramePlace>,
        job: &SourceJob,
        likely: &mut usize,
        stretch: &mut Stretch,
    ) {
        let (json, frame) = (document.json, document.item);
        let text = json.text;
        let bad = |error: Error, text: &[u8]| {
            let line = error.place().map_or(frame.line, |place| place.line);
            let could_be_skipped = !frame.is_cut_short;
            DocumentOutcome::Bad(Box::new(BadDocument {
                source: frame.source,
                line,
                error,
                text: text.to_vec(),
                could_be_skipped,
            }))
        };
        if let Some(fault) = frame.fault.as_ref().or(document.fault.as_ref()) {
            return stretch.add(frame.line, bad(fault.clone(), text));
        }
        // What `ignore` drops depends on the schema, and must be counted each time.
        let is_ignoring = self.plan.rules.schema == Some(SchemaMode::Ignore);
        let known = job.known.as_ref();
        let known = known.filter(|known| known.wants_fingerprints && !is_ignoring);
        let fingerprint = known
            .map(|known| known.fingerprint(text))
            .unwrap_or_default();
        *likely = likely.wrapping_add(1);
        if let Some(position) = known.and_then(|known| known.find(fingerprint, *likely)) {
            *likely = position;
            return stretch.add(frame.line, DocumentOutcome::Known(position));
        }
        // A frame may hold many values, which each get a position of their own.
        self.surveyor.position = frame.number << 24;
        if let Ok(outcome) = self.observe(json, job, fingerprint, stretch) {
            return stretch.add(frame.line, outcome);
        }
        let values = match self.tree.split_sequence(text) {
            Ok(values) => values,
            Err(error) => {
                let error = misread(&error, text, frame, job);
                return stretch.add(frame.line, bad(error, text));
            }
        };
        let mut place = (frame.line, frame.column.unwrap_or(1));
        let mut previous = 0;
        for (position, value) in values.into_iter().enumerate() {
            place = position_after(&text[previous..value.start], place.0, place.1);
            previous = value.start;
            let outcome = self.observe(
                DocumentText::from(&text[value.clone()]),
                job,
                Fingerprint::default(),
                stretch,
            );
            let placed =
                |error: Error| error.at(&job.label, place.0, frame.column.map(|_| place.1));
            let outcome = outcome.unwrap_or_else(|error| bad(placed(error), &text[value]));
            stretch.outcomes.push((place.0, position > 0, outcome));
        }
    }

    #[inline]
    fn observe(
        &mut self,
        json: DocumentText,
        job: &SourceJob,
        mut fingerprint: Fingerprint,
        stretch: &mut Stretch,
    ) -> Result<DocumentOutcome> {
        let remarks = self.surveyor.observe_text(json, job.seed.as_deref())?;
        let tree = self.surveyor.document();
        let is_compared = job.known.as_ref().is_some_and(|known| known.is_compared);
        if is_compared && !self.plan.is_patch(tree) {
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
        Ok(DocumentOutcome::Parsed(
            fingerprint,
            (!remarks.is_empty()).then(|| Box::new(remarks)),
        ))
    }
}

fn misread(error: &SyntaxError, text: &[u8], frame: &FramePlace, job: &SourceJob) -> Error {
    let (line, column) =
        position_after(&text[..error.offset], frame.line, frame.column.unwrap_or(1));
    let cause = if frame.is_last {
        error.cause.to_string()
    } else {
        error.within("the line")
    };
    Error::input(cause).at(&job.label, line, frame.column.map(|_| column))
}
