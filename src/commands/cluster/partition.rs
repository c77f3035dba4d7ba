//! Steps 3 and 4: a task reconciles and writes the documents of some buckets, or rewrites stored files.

use std::borrow::Cow;

use index_vec::IndexVec;

use super::bundle::{self, IncomingEntry, Item, StoredEntry};
use super::holdings::changed_holdings;
use super::job::{InputFault, Job, PartitionResult, pack, unpack};
use super::matching::{Matched, PartitionMatching};
use super::questions::needs_one_machine;
use super::texts::{Text, Texts};
use crate::base::error::{Error, Result};
use crate::json::Tree;
use crate::passes::{BadDocument, SurveyOptions, Surveyed, Wanted};
use crate::reconcile::{
    Action, Ambiguity, Changes, DocumentId, Holding, Incoming, IncomingId, Policy, SourceId,
    SourceIndex, Stored, StoredDocument, StoredSource, reconcile,
};
use crate::rules::Path;
use crate::rules::document::identity::natural_id;
use crate::schema::survey::{Aim, Identity};
use crate::store::catalog::{DocumentsToWrite, Provenance, RejectCounter};
use crate::store::lake::PartWriter;

struct Partition<'a> {
    job: &'a Job,
    /// In the order of the input, each with its text.
    arrivals: IndexVec<IncomingId, (IncomingEntry, &'a [u8])>,
    bad: Vec<(IncomingEntry, &'a [u8])>,
    /// In stored order, each with its id. A document's position here is its `DocumentId`.
    stored: Vec<(StoredEntry, &'a [u8])>,
}

/// A task of step 3. `bundles` are all those of some buckets, and `part` is the partition's number.
pub fn write_partition(job: &[u8], part: u32, bundles: &[&[u8]]) -> Result<Vec<u8>> {
    let job: Job = unpack(job)?;
    let mut partition = Partition {
        job: &job,
        arrivals: IndexVec::new(),
        bad: Vec::new(),
        stored: Vec::new(),
    };
    for bundle in bundles {
        bundle::read(bundle, |item, bytes| match item {
            Item::IncomingEntry(arrival) if arrival.fault.is_some() => {
                partition.bad.push((arrival, bytes))
            }
            Item::IncomingEntry(arrival) => _ = partition.arrivals.push((arrival, bytes)),
            Item::Stored(entry) => partition.stored.push((entry, bytes)),
        })?;
    }
    partition.arrivals.sort_by_key(|(arrival, _)| arrival.order);
    partition.bad.sort_by_key(|(arrival, _)| arrival.order);
    partition.stored.sort_by_key(|(entry, _)| entry.number);
    let result = match partition.run(part) {
        Ok(result) => Ok(result),
        Err(error) => {
            let name = error
                .place()
                .map(|place| place.source.clone())
                .unwrap_or_default();
            Err(InputFault::of(error, &name)?)
        }
    };
    pack(&result)
}

/// A task of step 4.
pub fn rewrite_files(job: &[u8], task: usize) -> Result<Vec<u8>> {
    let job: Job = unpack(job)?;
    pack(&(task, job.lake.rewrite(&job.edits, &job.rewrites[task])?))
}

impl<'a> Partition<'a> {
    fn run(&self, part: u32) -> Result<PartitionResult> {
        let plan = &self.job.stored_plan;
        let texts = self.texts();
        let feed = texts.feed();
        // The survey is for the case that a version gives way to another, which takes a key.
        let aim = if plan.is_keyed() {
            Aim::All
        } else {
            Aim::Identities
        };
        let options = SurveyOptions {
            start: self.job.empty_survey.clone(),
            aim,
            ..SurveyOptions::new(plan)
        };
        let Surveyed {
            mut survey,
            incoming,
            overruled,
            ..
        } = feed.survey(plan, &options, |bad| Err(bad.error))?;
        let changes = self.match_documents(&incoming)?;
        let is_written = |arrival: IncomingId| changes.fates[arrival].is_written();
        if changes.counts.superseded > 0 {
            survey =
                feed.survey_again(plan, self.job.empty_survey.clone(), &incoming, &is_written)?;
        }

        let numbers = self.numbers(&changes);
        let mut writer = self.job.lake.writer(part)?;
        let provenance = |wanted: &Wanted| Provenance {
            source: self.source_of(wanted.arrival),
            line: incoming.lines[wanted.arrival],
            load: self.job.lake.load,
        };
        let to_write = DocumentsToWrite {
            plan: &self.job.plan,
            incoming: &incoming,
            jobs: feed.jobs,
            fates: &changes.fates,
            provenance: &provenance,
        };
        writer.add_rows(feed, to_write, &|document| numbers[document.place()])?;
        let updated = changes
            .fates
            .iter()
            .filter(|fate| fate.action == Action::Update)
            .map(|fate| fate.document);
        let gone = updated.chain(changes.removed.iter().copied());
        writer.remove(
            &gone
                .map(|document| self.stored[document.place()].1.into())
                .collect(),
        )?;
        self.keep_rejects(&writer)?;
        let kept = overruled.iter().filter(|(arrival, _)| is_written(*arrival));
        writer.keep_overruled(
            &kept
                .map(|(arrival, values)| {
                    (numbers[changes.fates[*arrival].document.place()], values)
                })
                .collect::<Vec<_>>(),
        )?;

        let changes_holdings = self.keep_holdings(&writer, &incoming, &changes, &numbers)?;
        let mut counts = changes.counts;
        counts.skipped = self.bad.len() as u64;
        counts.held_elsewhere = 0;
        let first_repeated = overruled.first().map(|(arrival, values)| {
            format!(
                "{} at {}:{}",
                values[0].0,
                self.name(*arrival),
                incoming.lines[*arrival]
            )
        });
        Ok(PartitionResult {
            documents: (self.arrivals.len() + self.bad.len()) as u64,
            counts,
            evidence: changes.evidence,
            changes_holdings,
            id_field: changes
                .clash
                .and_then(|arrival| id_field(self.arrivals[arrival].1)),
            repeated_keys: first_repeated.map(|first| (overruled.len() as u64, first)),
            survey,
            written: writer.finish(),
        })
    }

    fn name(&self, arrival: IncomingId) -> &str {
        &self.job.names[self.arrivals[arrival].0.name]
    }

    fn source_of(&self, arrival: IncomingId) -> SourceId {
        self.job.source_of(self.arrivals[arrival].0.name)
    }

    fn entries(&self) -> Vec<&StoredEntry> {
        self.stored.iter().map(|(entry, _)| entry).collect()
    }

    /// The arrivals of each file.
    fn files(&self) -> impl Iterator<Item = &[(IncomingEntry, &'a [u8])]> {
        let arrivals = &self.arrivals.raw;
        arrivals.chunk_by(|(a, _), (b, _)| a.name == b.name)
    }

    /// Each file is a source.
    fn texts(&self) -> Texts<'a> {
        let mut texts = Texts::default();
        for file in self.files() {
            let text = |&(ref arrival, text): &(IncomingEntry, &'a [u8])| Text {
                text: Cow::Borrowed(text),
                line: arrival.line,
                column: None,
                fault: None,
            };
            texts.add_source(
                &self.job.names[file[0].0.name],
                self.job.seed.clone(),
                file.iter().map(text).collect(),
            );
        }
        texts
    }

    /// This only matches. The driver asks the questions, from all partitions' evidence.
    fn match_documents(&self, incoming: &Incoming) -> Result<Matched> {
        if !self.job.stored_plan.is_keyed() {
            let files = IndexVec::from_iter(self.files().map(|file| file[0].0.name));
            return Ok(PartitionMatching::new(self.job, incoming, &files, self.entries()).run());
        }
        self.refuse_what_needs_stored_versions(incoming)?;
        let changes = self.reconcile(incoming)?;
        Ok(Matched {
            fates: changes.fates,
            removed: changes.removed,
            counts: changes.counts,
            ..Matched::default()
        })
    }

    /// A task has only the ids of the stored documents, and no remembered deletion.
    fn refuse_what_needs_stored_versions(&self, incoming: &Incoming) -> Result<()> {
        let plan = &self.job.stored_plan;
        let has_past = plan.is_fixed || plan.rules.deleted.is_some();
        let mut arrivals = incoming.seen.indices();
        let versioned = arrivals.find(|&arrival| has_past && incoming.recency(arrival).is_some());
        let (arrival, what) = match (incoming.incomplete.first(), versioned) {
            (Some(&arrival), _) => (arrival, "filling in Debezium's unavailable value"),
            (None, Some(arrival)) => (arrival, "comparing external versions"),
            (None, None) => return Ok(()),
        };
        let error = Error::input(needs_one_machine(what));
        Err(error.at(self.name(arrival), incoming.lines[arrival], None))
    }

    fn reconcile(&self, incoming: &Incoming) -> Result<Changes> {
        let document = |((entry, _), place): (&(StoredEntry, _), i64)| StoredDocument {
            id: DocumentId(place),
            identity: entry.identity,
            repeat: entry.repeat,
            is_damaged: false,
        };
        let stored = Stored {
            next: DocumentId(self.stored.len() as i64),
            count: self.stored.len() as u64,
            sources: incoming
                .sources
                .iter()
                .map(|_| StoredSource::default())
                .collect(),
            documents: self.stored.iter().zip(0..).map(document).collect(),
            ..Stored::default()
        };
        let ages = self.job.ages();
        let policy = Policy {
            ages: self
                .files()
                .map(|file| ages[file[0].0.name].clone())
                .collect(),
            is_keyed: true,
            allows_removal: true,
            ..Policy::default()
        };
        reconcile(&stored, incoming, &policy).map_err(|ambiguity| match ambiguity {
            Ambiguity::Unordered { arrival, error } => {
                error.at(self.name(arrival), incoming.lines[arrival], None)
            }
            Ambiguity::FileOrder { earlier, later } => {
                let [first, second] =
                    [earlier, later].map(|arrival| &ages[self.arrivals[arrival].0.name]);
                Error::from(first.question(second)).at(
                    self.name(later),
                    incoming.lines[later],
                    None,
                )
            }
            _ => Error::internal("a partition has met a question"),
        })
    }

    /// For each document its number in the ledger. That of a new one follows from where it first comes in the input.
    fn numbers(&self, changes: &Matched) -> Vec<i64> {
        let mut numbers: Vec<i64> = self.stored.iter().map(|(entry, _)| entry.number).collect();
        for (fate, (arrival, _)) in changes.fates.iter().zip(&self.arrivals) {
            if fate.document.place() == numbers.len() {
                numbers.push(self.job.lake.first_number + arrival.order as i64);
            }
        }
        numbers
    }

    /// Records who holds the documents, and returns whether there was anything to record.
    fn keep_holdings(
        &self,
        writer: &PartWriter,
        incoming: &Incoming,
        matched: &Matched,
        numbers: &[i64],
    ) -> Result<bool> {
        let stored = self.entries();
        let mut identities = Vec::from_iter(stored.iter().map(|entry| Some(&entry.identity)));
        identities.resize(numbers.len(), None);
        let mut brought = Vec::new();
        for (arrival, fate) in matched.fates.iter_enumerated() {
            if !matches!(fate.action, Action::Nothing | Action::Remove) {
                let place = fate.document.place();
                brought.push((place, self.source_of(arrival), incoming.lines[arrival]));
                identities[place] = incoming.identity(arrival);
            }
        }
        let mut rows = Vec::new();
        for (place, holdings) in changed_holdings(self.job, &stored, brought) {
            let identity = identities[place].filter(|_| !self.job.plan.is_keyed());
            for held in holdings {
                let holding = Holding {
                    natural: identity.and_then(Identity::natural),
                    left_in: held.left_in,
                    is_kept: held.is_kept,
                    ..Holding::default()
                };
                rows.push((numbers[place], held.source, held.line, holding));
            }
        }
        writer.add_holdings(&rows)?;
        Ok(!rows.is_empty())
    }

    fn keep_rejects(&self, writer: &PartWriter) -> Result<()> {
        let bad_document = |(arrival, text): &(IncomingEntry, &[u8])| BadDocument {
            source: SourceIndex::new(arrival.name),
            line: arrival.line,
            error: Error::input(arrival.fault.clone().unwrap_or_default()),
            text: text.to_vec(),
            could_be_skipped: true,
        };
        let bad: Vec<BadDocument> = self.bad.iter().map(bad_document).collect();
        let mut counter = RejectCounter::new(&self.job.plan.rules);
        let rejects = bad.iter().map(|bad| {
            counter.reject(&self.job.names[bad.source.index()], bad, self.job.lake.load)
        });
        writer.keep_rejects(&rejects.collect::<Vec<_>>())
    }
}

fn id_field(text: &[u8]) -> Option<String> {
    let mut tree = Tree::default();
    tree.parse_document(text).ok()?;
    natural_id(&tree).map(|(_, member)| Path::of_keys([tree.key(member)]).to_string())
}
