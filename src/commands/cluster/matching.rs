//! A partition's documents in the form that `reconcile` takes, and the holdings that it changes.

use foldhash::{HashMap, HashSet};
use index_vec::IndexVec;

use super::bundle::StoredEntry;
use super::job::Job;
use crate::base::error::Result;
use crate::json::hash::ShortDigest;
use crate::reconcile::records::RootId;
use crate::reconcile::{
    DocumentId, Holding, HoldingChange, Incoming, Membership, Outcome, Policy, SourceId,
    SourceIndex, Stored, StoredDocument, StoredSource, holders,
};
use crate::store::lake::RootHoldings;

pub struct StoredPart<'a> {
    job: &'a Job,
    /// A document's position here is its place.
    documents: Vec<StoredDocument>,
    /// In the order of their documents.
    held: Vec<Membership>,
    /// The load's sources that bring or hold any of the documents, each with its position in `Job::names`.
    pub files: IndexVec<SourceIndex, Option<usize>>,
    ids: IndexVec<SourceIndex, SourceId>,
}

fn document_at(place: usize) -> DocumentId {
    DocumentId(RootId(1).documents()[0].0 + place as i64)
}

impl<'a> StoredPart<'a> {
    /// `arriving` are the files that bring documents, in their order.
    pub fn new<'e>(
        job: &'a Job,
        entries: impl Iterator<Item = &'e StoredEntry>,
        arriving: &[usize],
    ) -> Self {
        let mut part = Self {
            job,
            documents: Vec::new(),
            held: Vec::new(),
            files: arriving.iter().map(|&file| Some(file)).collect(),
            ids: arriving.iter().map(|&file| job.source_of(file)).collect(),
        };
        for (place, entry) in entries.enumerate() {
            part.add(document_at(place), entry);
        }
        let whole = job.sources.whole;
        let mut file_of: HashMap<_, _> = (0..job.names.len())
            .map(|file| (job.source_of(file), file))
            .collect();
        let mut unlisted: HashSet<SourceId> = job.sources.files.values().copied().collect();
        for source in &part.ids {
            unlisted.remove(source);
        }
        // What the input as a whole holds is all one file's if there is only one.
        if job.names.len() != 1 || arriving.is_empty() {
            unlisted.insert(whole);
        }
        match job.names.len() {
            1 => file_of.insert(whole, 0),
            _ => file_of.remove(&whole),
        };
        for held in &part.held {
            if unlisted.remove(&held.source) {
                part.files.push(file_of.get(&held.source).copied());
                part.ids.push(held.source);
            }
        }
        part
    }

    fn add(&mut self, document: DocumentId, entry: &StoredEntry) {
        self.documents.push(StoredDocument {
            id: document,
            identity: entry.identity,
            repeat: entry.repeat,
            is_damaged: false,
        });
        let natural = entry.identity.natural();
        for mut held in entry.held.iter().copied() {
            held.holding.document = document;
            held.holding.natural = natural.filter(|_| !self.job.plan.is_keyed());
            self.held.push(held);
        }
    }

    pub fn policy(&self) -> Policy {
        let job = self.job;
        let ages = job.ages();
        let corrected = |file: &Option<usize>| job.corrections.get(file.as_ref()?).copied();
        let files = self.files.iter();
        let whole_sources = files
            .clone()
            .map(|file| corrected(file).unwrap_or_default());
        Policy {
            mode: job.mode,
            allows_removal: true,
            ages: files.map_while(|&file| Some(ages[file?].clone())).collect(),
            whole_sources: Some(whole_sources.collect()),
            ..Policy::new(&job.plan.schema.root, &job.plan.rules)
        }
    }

    pub fn stored(&self, incoming: &Incoming) -> Result<Stored> {
        let has_unique_ids = |source| !self.job.sources.had_repeats.contains(&source);
        let mut by_source: HashMap<SourceId, Vec<Holding>> = HashMap::default();
        for held in &self.held {
            by_source.entry(held.source).or_default().push(held.holding);
        }
        let (snapshots, holders) = holders(&self.held, |source| {
            Ok((by_source[&source].clone(), has_unique_ids(source)))
        })?;
        let of_whole = by_source.remove(&self.job.sources.whole);
        let mut sources = IndexVec::new();
        for &id in &self.ids {
            sources.push(StoredSource {
                id,
                held: by_source.remove(&id).unwrap_or_default(),
                had_unique_ids: has_unique_ids(id),
                ..StoredSource::default()
            });
        }
        if let Some(of_whole) = of_whole {
            self.share_out(of_whole, incoming, &mut sources);
        }
        Ok(Stored {
            next: document_at(self.documents.len()),
            count: self.documents.len() as u64,
            sources,
            documents: self.documents.clone(),
            snapshots,
            holders,
            ..Stored::default()
        })
    }

    /// A document that the input as a whole holds counts as held by the file that brings it again.
    fn share_out(
        &self,
        mut of_whole: Vec<Holding>,
        incoming: &Incoming,
        sources: &mut IndexVec<SourceIndex, StoredSource>,
    ) {
        // They are taken from the end: first those that have not left, in stored order.
        of_whole.reverse();
        of_whole.sort_by_key(Holding::is_current);
        let mut waiting: HashMap<ShortDigest, Vec<Holding>> = HashMap::default();
        for holding in of_whole {
            let id = self.documents[holding.document.place()].identity.id;
            waiting.entry(id).or_default().push(holding);
        }
        for (index, source) in sources.iter_mut_enumerated() {
            let arrivals = incoming.good(index);
            for identity in arrivals.filter_map(|arrival| incoming.identity(arrival)) {
                let holding = waiting.get_mut(&identity.id).and_then(Vec::pop);
                source.held.extend(holding);
            }
        }
        let whole = self.ids.rposition(|&id| id == self.job.sources.whole);
        let whole = &mut sources[whole.unwrap_or(SourceIndex::new(0))];
        whole.held.extend(waiting.into_values().flatten());
        for source in sources {
            source.held.sort_by_key(|holding| holding.document);
            source.held.dedup_by_key(|holding| holding.document);
        }
    }

    /// All the holdings of each document for which they have changed, as far as the ledger does not imply them.
    pub fn changed_holdings(&self, outcome: Outcome) -> Result<Vec<Membership>> {
        let job = self.job;
        let mut holdings = RootHoldings::default();
        holdings.change(HoldingChange::Add(self.held.clone()));
        outcome.change_holdings(job.lake.load, &mut |change| {
            holdings.change(change);
            Ok(())
        })?;
        let mut limit = self.documents.len();
        for (index, source) in outcome.stored.sources.iter_enumerated() {
            for arrival in outcome.incoming.good(index) {
                let document = outcome.changes.fates[arrival].document;
                limit = limit.max(document.place() + 1);
                // The file may have had it only as a part of the whole input.
                if let Some(position) = source.position(document) {
                    let holding = Holding {
                        document,
                        natural: source.held[position].natural,
                        ..Holding::default()
                    };
                    holdings.add(Membership {
                        source: source.id,
                        line: outcome.incoming.lines[arrival],
                        holding,
                    });
                }
            }
        }
        let is_stream = |held: &Membership| job.sources.streams.contains(&held.source);
        let mut changed = Vec::new();
        let mut rest = &self.held[..];
        for place in 0..limit {
            let before;
            (before, rest) =
                rest.split_at(rest.partition_point(|held| held.holding.document.place() == place));
            let mut after = holdings.of_document(document_at(place)).to_vec();
            // No stream is ever synced, so one keeps a document as well as many.
            if before.iter().any(is_stream) {
                after.retain(|held| {
                    !is_stream(held) || before.iter().any(|old| old.source == held.source)
                });
            }
            let is_implied =
                place >= self.documents.len() && after.len() == 1 && job.lake.implies_holdings();
            if after != before && !is_implied {
                changed.extend(after);
            }
        }
        Ok(changed)
    }
}
