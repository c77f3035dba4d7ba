//! A stretch of one root's documents: first their text, then their rows.

use std::ops::Range;
use std::sync::Arc;

use super::{Effects, Job, Lane};
use crate::destructure::{Rows, detect_maps};
use crate::error::{Error, Result};
use crate::input::{Frame, ReadSummary, position_after};
use crate::json::{ROOT, SyntaxError, Tree};
use crate::rules::SchemaMode;
use crate::store::Fingerprint;

/// The first batch is the sample for map detection. Later ones are smaller, to bound memory, but large
/// enough that a schema which grows with every batch is not parsed again too often.
const FIRST_BYTES: usize = 1 << 20;
const LATER_BYTES: usize = 512 << 10;
/// What a frame costs besides its text, so that tiny documents do not make a huge batch.
const FRAME_BYTES: usize = 32;

#[derive(Clone, Debug)]
pub enum What {
    /// The document with this number among the batch's rows.
    Document(usize),
    /// Unparsed, since it is the one at this position among those that its source held.
    Known(usize),
    Bad(Error),
    /// The source has no more.
    End(Box<ReadSummary>),
}

#[derive(Clone, Debug)]
pub struct Item {
    pub job: usize,
    pub line: u64,
    pub fingerprint: Option<Fingerprint>,
    pub what: What,
    text: Range<usize>,
}

struct Framed {
    job: usize,
    line: u64,
    column: Option<u64>,
    text: Range<usize>,
    /// Set where the reader knows what it is.
    what: Option<What>,
}

pub struct Batch {
    pub lane: Arc<Lane>,
    pub items: Vec<Item>,
    pub rows: Rows,
    pub effects: Effects,
    /// Reading failed right after this batch.
    pub is_cut_short: bool,
    text: Vec<u8>,
    frames: Vec<Framed>,
    capacity: usize,
    tree: Tree,
}

impl Batch {
    pub(super) fn for_lane(lane: &Arc<Lane>, spare: Option<Batch>, is_first: bool) -> Self {
        let (lane, capacity) = (Arc::clone(lane), if is_first { FIRST_BYTES } else { LATER_BYTES });
        let Some(mut batch) = spare else {
            let (rows, effects, tree) = (lane.rows(), Effects::default(), Tree::default());
            return Self {
                lane,
                items: Vec::new(),
                rows,
                effects,
                is_cut_short: false,
                text: Vec::new(),
                frames: Vec::new(),
                capacity,
                tree,
            };
        };
        batch.text.clear();
        batch.frames.clear();
        Self { lane, capacity, ..batch }
    }

    pub(super) fn push_frame(&mut self, job: usize, Frame { text, line, column, fault }: Frame) {
        let start = self.text.len();
        self.text.extend_from_slice(text);
        self.frames.push(Framed { job, line, column, text: start..self.text.len(), what: fault.map(What::Bad) });
    }

    pub(super) fn push_end(&mut self, job: usize, outcome: ReadSummary) {
        self.frames.push(Framed { job, line: 0, column: None, text: 0..0, what: Some(What::End(Box::new(outcome))) });
    }

    pub(super) fn cut_short(self) -> Self {
        Self { is_cut_short: true, ..self }
    }

    pub(super) fn is_full(&self) -> bool {
        self.text.len() + FRAME_BYTES * self.frames.len() >= self.capacity
    }

    pub(super) fn is_ordinary(&self) -> bool {
        self.text.len() <= 2 * LATER_BYTES
    }

    /// The bytes of input in the batch.
    pub fn size(&self) -> usize {
        self.text.len()
    }

    /// A document as it was written.
    pub fn text(&self, item: &Item) -> &[u8] {
        &self.text[item.text.clone()]
    }

    /// Parses an item's document again, as it is after `parse` and `exclude`.
    pub fn parse(&self, item: &Item, tree: &mut Tree) -> Result<()> {
        tree.parse(self.text(item)).map_err(|error| Error::input(error.cause))?;
        self.lane.reshaper.apply(tree, &mut Default::default())
    }

    /// Makes the rows of a known document after all, and returns its number.
    pub fn destructure(&mut self, item: &Item, seed: Option<&str>) -> Result<usize> {
        self.tree.parse(&self.text[item.text.clone()]).map_err(|error| Error::input(error.cause))?;
        let document = self.lane.add(&mut self.tree, seed, &mut self.rows, &mut self.effects)?;
        self.rows.assign_ids();
        Ok(document)
    }

    /// A worker's part: from the frames to items and rows.
    pub(super) fn process(&mut self, jobs: &[Job]) {
        self.items.clear();
        self.effects = Effects::default();
        self.rows.reset(Arc::clone(&self.lane.plan), self.lane.maps());
        let frames = std::mem::take(&mut self.frames);
        // What `ignore` drops depends on the schema, and must be counted each time.
        let uses_fingerprints = self.lane.plan.rules.schema != Some(SchemaMode::Ignore);
        let mut likely = 0;
        for (position, frame) in frames.iter().enumerate() {
            let job = &jobs[frame.job];
            let known = job.known.as_ref().filter(|_| uses_fingerprints && frame.what.is_none());
            let fingerprint = known.map(|known| known.fingerprint(&self.text[frame.text.clone()]));
            let held = known.zip(fingerprint).and_then(|(known, fingerprint)| known.find(&fingerprint, likely));
            likely = held.unwrap_or(likely) + 1;
            let item = |what| Item { job: frame.job, line: frame.line, fingerprint, what, text: frame.text.clone() };
            match frame.what.clone().or(held.map(What::Known)) {
                Some(what) => self.items.push(item(what)),
                None => {
                    let is_last = frames.get(position + 1).is_none_or(|next| matches!(next.what, Some(What::End(_))));
                    if let Err(error) = self.process_values(frame, job, fingerprint, is_last) {
                        self.items.push(item(What::Bad(error)));
                    }
                }
            }
        }
        self.frames = frames;
        self.rows.assign_ids();
    }

    /// A frame is one value, or a line that may hold several. A syntax error makes all of it bad.
    fn process_values(
        &mut self,
        frame: &Framed,
        job: &Job,
        fingerprint: Option<Fingerprint>,
        is_last: bool,
    ) -> Result<()> {
        let text = &self.text[frame.text.clone()];
        let misread = |error: SyntaxError| {
            let (line, column) = position_after(&text[..error.offset], frame.line, frame.column.unwrap_or(1));
            Error::input(if is_last { error.to_string() } else { error.within("the line") }).at(
                &job.label,
                line,
                frame.column.map(|_| column),
            )
        };
        let mut end = self.tree.parse_first(text).map_err(misread)?;
        let is_single = end == text.len();
        if !is_single {
            Tree::default().check_sequence(text).map_err(misread)?;
        }
        let (mut start, mut line, mut column) = (0, frame.line, frame.column);
        loop {
            // A document with repeated keys is parsed by every load, so that each says so.
            let fingerprint = fingerprint.filter(|_| is_single && !self.tree.has_repeated_keys());
            let own_text = frame.text.start + start..frame.text.start + start + self.tree.raw_range(ROOT).end;
            let added = self.lane.add(&mut self.tree, job.seed.as_deref(), &mut self.rows, &mut self.effects);
            let what = added.map_or_else(|error| What::Bad(error.at(&job.label, line, column)), What::Document);
            self.items.push(Item { job: frame.job, line, fingerprint, what, text: own_text });
            if end == text.len() {
                return Ok(());
            }
            let next = position_after(&text[start..end], line, column.unwrap_or(1));
            (start, line, column) = (end, next.0, column.map(|_| next.1));
            end += self.tree.parse_first(&text[start..]).map_err(misread)?;
        }
    }

    /// Chooses between map and record for the sites that this batch is the first to meet, and makes
    /// its rows again if a worker guessed wrong. Batches come here in input order.
    pub(super) fn settle_maps(&mut self, jobs: &[Job]) {
        let mut maps = self.lane.maps();
        if self.lane.fixed.is_none() && self.rows.assumed_sites().iter().any(|site| maps.has_maps(site).is_none()) {
            let parsed = |item: &Item| {
                let mut tree = Tree::default();
                self.parse(item, &mut tree).ok().map(|()| tree)
            };
            // A document may be bad only because a map in it was taken for a record.
            let sample: Vec<Tree> = self
                .items
                .iter()
                .filter(|item| matches!(item.what, What::Document(_) | What::Bad(_)))
                .filter_map(parsed)
                .collect();
            self.lane.set_maps(detect_maps(&self.lane.plan, &maps, &sample));
            maps = self.lane.maps();
        }
        if self.rows.assumed_sites().iter().any(|site| maps.has_maps(site) == Some(true)) {
            self.process(jobs);
        }
    }
}
