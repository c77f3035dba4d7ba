//! One side of a diff of two inputs: the documents that a load of it would store.

use fixedbitset::FixedBitSet;
use foldhash::{HashMap, HashSet};
use index_vec::IndexVec;

use crate::base::error::Result;
use crate::base::words::counted;
use crate::commands::no_database::{Findings, Skipped};
use crate::diff::{Candidate, DocumentPair, DocumentTexts};
use crate::input::{ReadSummary, RowSink, Sink, Source};
use crate::json::hash::ShortDigest;
use crate::passes::{Feed, ReadJob, SourceJob, SurveyOptions, TableSources};
use crate::reconcile::{Incoming, IncomingId, SourceIndex, Stored, repeated_among};
use crate::rules::document::Recency;
use crate::rules::document::identity::NaturalHash;
use crate::schema::plan::RuleEffects;
use crate::schema::survey::Aim;

pub struct InputSide<'r, 'a> {
    both: &'r TableSources<Vec<Source<'a>>>,
    side: usize,
    /// The places of its sources among those of both sides.
    sources: IndexVec<SourceIndex, SourceIndex>,
    jobs: IndexVec<SourceIndex, SourceJob>,
    incoming: Incoming,
    /// How many documents gave way to another with their key, and where one of them is.
    superseded: u64,
    first_superseded: Option<IncomingId>,
}

impl<'r, 'a> InputSide<'r, 'a> {
    pub fn new(both: &'r TableSources<Vec<Source<'a>>>, side: usize) -> Self {
        let is_ours = |source: &SourceIndex| both.sources[source.index()].is_brought_by(side);
        let sources = IndexVec::from_iter(both.jobs.indices().filter(is_ours));
        let job = |&source: &SourceIndex| SourceJob {
            label: both.jobs[source].label.clone(),
            ..SourceJob::default()
        };
        Self {
            both,
            side,
            jobs: sources.iter().map(job).collect(),
            sources,
            incoming: Incoming::default(),
            superseded: 0,
            first_superseded: None,
        }
    }

    fn feed(&self) -> Feed<'_> {
        Feed {
            jobs: &self.jobs,
            reader: self,
            ..self.both.feed()
        }
    }

    /// Pass 1. A candidate's position is its `IncomingId`.
    pub fn survey(
        &mut self,
        findings: &mut Findings,
        effects: &mut RuleEffects,
    ) -> Result<Vec<Candidate>> {
        let plan = &self.both.plan;
        let feed = self.feed();
        let how = SurveyOptions {
            aim: Aim::Identities,
            ..SurveyOptions::new(plan)
        };
        let mut skipped = Skipped::default();
        let surveyed = feed.survey(plan, &how, |bad| skipped.add(bad, &feed, &plan.rules))?;
        findings.add(&feed, &plan.rules, &surveyed, skipped);
        effects.merge(surveyed.survey.effects);
        let mut incoming = surveyed.incoming;
        feed.complete(plan, &Stored::default(), &mut incoming)?;
        incoming.fingerprints = Vec::new();
        self.incoming = incoming;
        let candidates = if plan.is_keyed() {
            self.latest_versions()?
        } else {
            distinct_documents(&self.incoming)
        };
        self.incoming.identities = Vec::new();
        self.incoming.recencies = Vec::new();
        Ok(candidates)
    }

    /// For each key its latest version, unless that is a deletion.
    fn latest_versions(&mut self) -> Result<Vec<Candidate>> {
        let incoming = &self.incoming;
        let mut latest: HashMap<ShortDigest, IncomingId> = HashMap::default();
        latest.reserve(incoming.identities.len());
        for (_, arrival) in incoming.all_good() {
            let Some(identity) = incoming.identity(arrival) else {
                continue;
            };
            let best = latest.entry(identity.id).or_insert(arrival);
            if *best == arrival {
                continue;
            }
            let is_later = Recency::supersedes(incoming.recency(arrival), incoming.recency(*best))
                .map_err(|error| self.feed().locate(incoming, arrival, error))?;
            let mut loser = arrival;
            if is_later {
                std::mem::swap(best, &mut loser);
            }
            if !incoming.is_deletion(loser) && !incoming.is_deletion(*best) {
                self.superseded += 1;
                self.first_superseded.get_or_insert(loser);
            }
        }
        let candidate = |(_, arrival): (_, IncomingId)| {
            let identity = incoming.identity(arrival)?;
            let is_stored = latest[&identity.id] == arrival && !incoming.is_deletion(arrival);
            is_stored.then_some(Candidate {
                position: arrival.raw(),
                content: *identity.content(),
                name: Some(identity.id),
            })
        };
        Ok(incoming.all_good().filter_map(candidate).collect())
    }

    pub fn superseded_note(&self) -> Option<String> {
        let place = self.feed().place_of(&self.incoming, self.first_superseded?);
        let documents = counted(self.superseded, "document", "documents");
        Some(format!(
            "{documents} left out for a later version with the same key, such as the one at {place}"
        ))
    }

    /// Pass 2.
    pub fn set_aside(self, pairs: &[DocumentPair]) -> Result<DocumentTexts> {
        let mut wanted = FixedBitSet::with_capacity(self.incoming.seen.len());
        let positions = pairs.iter().filter_map(|pair| pair[self.side]);
        wanted.extend(positions.map(|position| position as usize));
        let mut texts = DocumentTexts::under(self.both.plan.clone());
        let is_wanted = |arrival: IncomingId| wanted.contains(arrival.index());
        let keep = |arrival: IncomingId, text: &[u8]| texts.push(arrival.raw(), text);
        self.feed().each_text(&self.incoming, is_wanted, keep)?;
        Ok(texts)
    }
}

/// Equal documents with a natural id count once. An id that different documents share is none.
fn distinct_documents(incoming: &Incoming) -> Vec<Candidate> {
    let naturals = incoming.identities.iter().filter_map(|one| one.natural());
    let repeated = repeated_among(&mut Vec::from_iter(naturals));
    let mut contents: HashMap<NaturalHash, HashSet<ShortDigest>> = HashMap::default();
    let mut candidates = Vec::with_capacity(incoming.identities.len());
    let name_of = |natural: NaturalHash| i128::from(natural.0.get()).to_le_bytes();
    for (_, arrival) in incoming.all_good() {
        let Some(identity) = incoming.identity(arrival) else {
            continue;
        };
        let natural = identity.natural();
        let shared = natural.filter(|natural| repeated.contains(natural));
        if shared.is_none_or(|id| contents.entry(id).or_default().insert(identity.id)) {
            candidates.push(Candidate {
                position: arrival.raw(),
                content: identity.id,
                name: natural.map(name_of),
            });
        }
    }
    contents.retain(|_, versions| versions.len() > 1);
    let namesakes: HashSet<ShortDigest> = contents.into_keys().map(name_of).collect();
    for candidate in &mut candidates {
        candidate.name.take_if(|name| namesakes.contains(name));
    }
    candidates
}

impl ReadJob for InputSide<'_, '_> {
    fn read(&self, source: SourceIndex, sink: &mut Sink) -> Result<ReadSummary> {
        self.both.read(self.sources[source], sink)
    }

    fn read_rows(&self, source: SourceIndex, sink: &mut RowSink) -> Result<bool> {
        self.both.read_rows(self.sources[source], sink)
    }

    fn confirm_unchanged(&self, source: SourceIndex) -> Result<()> {
        self.both.confirm_unchanged(self.sources[source])
    }

    fn skips_bad(&self, source: SourceIndex) -> bool {
        self.both.skips_bad(self.sources[source])
    }

    fn size(&self, source: SourceIndex) -> Option<u64> {
        self.both.size(self.sources[source])
    }
}
