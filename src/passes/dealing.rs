//! Deals the documents of some sources to the tables of a family, in one reading.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::sorter::{Pile, SortedChunk, Sorter, StrayFrame};
use super::type_changes::{SharedIds, TypeChanges};
use super::whole_input::WholeInput;
use crate::base::error::{Error, Result};
use crate::input::{ColumnKinds, Frame, FrameBuffer, ReadSummary, ShareFacts, ShareFrames, Source};
use crate::rules::{FamilyRole, Path};

/// Enough for FHIR's kinds of resource. A field with more values names things, and not their kinds.
const MOST_TYPES: usize = 200;

/// The frames of one source that belong to no table.
struct StrayFrames {
    frames: ShareFrames,
    faults: Vec<Error>,
    /// The reading of each list meets a malformed wrapper again.
    places: HashSet<(u64, Option<u64>, String)>,
}

pub struct DealtInput<'a, 's> {
    sources: &'a [Source<'s>],
    table_by: Option<Path>,
    lists: Vec<Path>,
    column_kinds: Arc<ColumnKinds>,
    /// By the table, and then by the source's position.
    shares: BTreeMap<FamilyRole, BTreeMap<usize, ShareFrames>>,
    strays: BTreeMap<usize, StrayFrames>,
    /// For each source, one for each list.
    summaries: Vec<Vec<ReadSummary>>,
    /// The types, those of the stored tables too, each with a number.
    types: HashMap<FamilyRole, usize>,
    ids: SharedIds,
    /// Documents of two types have one key or natural id, so each type counts its own.
    pub shares_ids: bool,
    /// Some key stays in the tables of two types.
    pub repeats_keys: bool,
    /// How many documents are in no share, since they have a later version of another type.
    pub superseded: u64,
}

impl<'a, 's> DealtInput<'a, 's> {
    /// `stored` are the tables that the family has. `may_move` says that a key which changes its type within the
    /// input could be one document.
    pub fn of(input: &WholeInput<'a, 's>, stored: &[FamilyRole], may_move: bool) -> Result<Self> {
        let mut dealt = Self::after(&TypeChanges::default(), input, stored, may_move)?;
        if dealt.ids.are_certain || dealt.ids.contested.is_empty() {
            return Ok(dealt);
        }
        let changes = TypeChanges::among(input, &dealt.ids.contested)?;
        if changes.are_by_chance() {
            dealt.shares_ids = true;
        } else if !changes.last_types.is_empty() {
            drop(dealt);
            dealt = Self::after(&changes, input, stored, may_move)?;
        }
        dealt.repeats_keys = changes.unlike > 0;
        Ok(dealt)
    }

    fn after(
        changes: &TypeChanges,
        input: &WholeInput<'a, 's>,
        stored: &[FamilyRole],
        may_move: bool,
    ) -> Result<Self> {
        let sources = input.sources;
        let rules = input.reading.rules;
        let mut dealt = Self {
            sources,
            table_by: rules.table_by.clone(),
            lists: rules.record_lists(),
            column_kinds: Arc::new(input.reading.column_kinds.clone()),
            shares: BTreeMap::new(),
            strays: BTreeMap::new(),
            summaries: Vec::new(),
            types: HashMap::default(),
            ids: SharedIds::new(rules, may_move),
            shares_ids: false,
            repeats_keys: false,
            superseded: 0,
        };
        for role in [FamilyRole::Plain].iter().chain(stored) {
            dealt.number_of(role);
        }
        let start = || Sorter::new(input, &changes.last_types);
        let (_, summaries) = input.each_chunk(start, Sorter::sort, |chunk| dealt.add(chunk))?;
        dealt.summaries = summaries;
        dealt.ids.finish();
        dealt.shares_ids = dealt.ids.are_certain;
        dealt.repeats_keys = may_move && dealt.ids.are_certain;
        dealt.excuse_missing_lists();
        Ok(dealt)
    }

    fn number_of(&mut self, role: &FamilyRole) -> usize {
        let next = self.types.len();
        *self.types.entry(role.clone()).or_insert(next)
    }

    fn add(&mut self, chunk: SortedChunk) -> Result<()> {
        self.superseded += chunk.superseded;
        for ((source, role), pile) in chunk.piles {
            self.count_type(source, &role, &pile)?;
            let shares = self.shares.entry(role).or_default();
            let new = || self.sources[source].no_frames();
            let frames = shares.entry(source).or_insert_with(new);
            frames.append(&pile.frames)?;
        }
        chunk
            .strays
            .into_iter()
            .try_for_each(|stray| self.add_stray(stray))
    }

    fn count_type(&mut self, source: usize, role: &FamilyRole, pile: &Pile) -> Result<()> {
        let number = self.number_of(role);
        if let Some(field) = self.table_by.as_ref().filter(|_| number > MOST_TYPES) {
            let message = format!(
                "--table-by {field}: this field has more than {MOST_TYPES} values, and each would be a table"
            );
            return Err(Error::input(message)
                .at(&self.sources[source].label, pile.first_line, None)
                .hint("name a field that has a few values, one for each kind of document"));
        }
        self.ids.add(&pile.ids, number, source);
        Ok(())
    }

    fn add_stray(&mut self, stray: StrayFrame) -> Result<()> {
        let strays = self
            .strays
            .entry(stray.source)
            .or_insert_with(|| StrayFrames {
                frames: self.sources[stray.source].no_frames(),
                faults: Vec::new(),
                places: HashSet::default(),
            });
        let frame = Frame {
            text: &stray.text,
            ..stray.frame
        };
        let mut is_repeated = false;
        if let Some(fault) = frame.fault.as_ref().filter(|_| self.lists.len() > 1) {
            let place = (frame.line, frame.column, fault.to_string());
            is_repeated = !strays.places.insert(place);
        }
        if !is_repeated {
            let mut buffer = FrameBuffer::default();
            buffer.push(&frame, frame.fault.as_ref().map(|_| strays.faults.len()));
            strays.frames.append(&buffer)?;
            strays.faults.extend(frame.fault);
        }
        Ok(())
    }

    /// A wrapper that has one of its lists is no failed download. An API leaves out a list that would be empty.
    fn excuse_missing_lists(&mut self) {
        for lists in &mut self.summaries {
            if lists.iter().any(|list| list.without_records.is_none()) {
                lists.iter_mut().for_each(|own| own.without_records = None);
            }
        }
    }

    /// The lists that no source has, each with the path that is most like it.
    pub fn unmatched_lists(&self) -> Vec<(&Path, Option<&Path>)> {
        let mut unmatched = Vec::new();
        for (position, list) in self.lists.iter().enumerate() {
            let summaries = self.summaries.iter().map(|lists| &lists[position]);
            let is_told = |own: &ReadSummary| own.records_matched || own.without_records.is_some();
            if self.lists.len() > 1 && !summaries.clone().any(is_told) {
                let seen = summaries.flat_map(|summary| &summary.paths_seen);
                unmatched.push((list, list.nearest(seen)));
            }
        }
        unmatched
    }

    /// The tables that have got documents, in a fixed order.
    pub fn roles(&self) -> Vec<FamilyRole> {
        self.shares.keys().cloned().collect()
    }

    /// The key that a Singer tap has declared for a stream.
    pub fn declared_key(&self, stream: &str) -> Option<&Vec<Path>> {
        let mut summaries = self.summaries.iter().flatten().rev();
        summaries.find_map(|summary| summary.stream_keys.get(stream))
    }

    /// The positions of the sources that have documents for a table.
    pub fn sources_for(&self, role: &FamilyRole) -> impl Iterator<Item = usize> {
        let shares = self.shares.get(role).into_iter();
        shares.flat_map(|shares| shares.keys().copied())
    }

    pub fn sources_with_strays(&self) -> impl Iterator<Item = usize> {
        self.strays.keys().copied()
    }

    /// A source's documents for one table, which may be none. With `takes_strays` its bad ones come first.
    pub fn take_share(
        &mut self,
        source: usize,
        role: &FamilyRole,
        takes_strays: bool,
    ) -> Source<'s> {
        let whole = &self.sources[source];
        let shares = self.shares.get_mut(role);
        let frames = shares.and_then(|shares| shares.remove(&source));
        let mut frames = frames.unwrap_or_else(|| whole.no_frames());
        let mut faults = Vec::new();
        if takes_strays && let Some(strays) = self.strays.remove(&source) {
            frames = strays.frames.followed_by(frames);
            faults = strays.faults;
        }
        let is_its_list = |list: &Path| matches!(role, FamilyRole::List(own) if own == list);
        let list = self.lists.iter().position(is_its_list).unwrap_or(0);
        // What there is to say of the source is said once.
        let summary = &mut self.summaries[source][list];
        let for_the_others = ReadSummary {
            is_blank: summary.is_blank,
            end: summary.end,
            records_matched: summary.records_matched,
            single_record: summary.single_record,
            quoted: summary.quoted,
            unclear_numbers: summary.unclear_numbers.clone(),
            numbers: summary.numbers.clone(),
            ..ReadSummary::default()
        };
        let facts = ShareFacts {
            faults,
            summary: std::mem::replace(summary, for_the_others),
            column_kinds: Arc::clone(&self.column_kinds),
        };
        whole.share(frames, facts)
    }
}
