//! Steps 3 and 4: a task reconciles and writes the documents of some buckets, or rewrites stored files.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use index_vec::IndexVec;

use super::bundle::{self, Arrival, Item, StoredEntry};
use super::job::{Evidence, Fault, Job, PartitionResult, SourceIds, pack, unpack};
use super::texts::{Text, Texts};
use crate::catalog::{Provenance, RejectCounter, Shipment};
use crate::document::identity::natural_id;
use crate::error::{Error, Result};
use crate::json::Tree;
use crate::lake::PartWriter;
use crate::passes::{BadDocument, SurveyOptions, Surveyed, Wanted};
use crate::reconcile::{
    Action, ArrivalId, Changes, DocumentId, Doubt, Incoming, Mode, Policy, SourceId, SourceIndex,
    Stored, StoredDocument, StoredSource, reconcile,
};
use crate::rules::{Duplicates, Path};
use crate::survey::Aim;

struct Partition<'a> {
    job: &'a Job,
    /// In the order of the input, each with its text.
    arrivals: IndexVec<ArrivalId, (Arrival, &'a [u8])>,
    bad: Vec<(Arrival, &'a [u8])>,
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
            Item::Arrival(arrival) if arrival.fault.is_some() => {
                partition.bad.push((arrival, bytes))
            }
            Item::Arrival(arrival) => _ = partition.arrivals.push((arrival, bytes)),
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
            Err(Fault::of(error, &name)?)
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
        let changes = self.reconcile(&incoming)?;
        let is_written = |arrival: ArrivalId| changes.fates[arrival].is_written();
        if changes.counts.superseded > 0 {
            survey =
                feed.survey_again(plan, self.job.empty_survey.clone(), &incoming, &is_written)?;
        }

        let numbers = self.numbers(&changes);
        let holders = self.holders(&changes, numbers.len());
        let mut writer = self.job.lake.writer(part)?;
        let provenance = |wanted: &Wanted| Provenance {
            source: holders[changes.fates[wanted.arrival].document.place()],
            line: incoming.lines[wanted.arrival],
            load: self.job.lake.load,
        };
        let shipment = Shipment {
            plan: &self.job.plan,
            incoming: &incoming,
            jobs: feed.jobs,
            fates: &changes.fates,
            provenance: &provenance,
        };
        writer.add_rows(feed, shipment, &|document| numbers[document.place()])?;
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

        let (evidence, clash) = self.evidence(&incoming, &changes);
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
            evidence,
            id_field: clash.and_then(|arrival| id_field(self.arrivals[arrival].1)),
            repeated_keys: first_repeated.map(|first| (overruled.len() as u64, first)),
            survey,
            written: writer.finish(),
        })
    }

    fn name(&self, arrival: ArrivalId) -> &str {
        &self.job.names[self.arrivals[arrival].0.name]
    }

    /// Each file is a source, so that a document in two of them is one. Where equal ones are all kept, the input is one.
    fn texts(&self) -> Texts<'a> {
        let plan = &self.job.plan;
        let is_one_source = plan.rules.duplicates == Some(Duplicates::Keep) && !plan.is_keyed();
        let mut texts = Texts::default();
        for file in self
            .arrivals
            .raw
            .chunk_by(|(a, _), (b, _)| a.name == b.name || is_one_source)
        {
            let text = |&(ref arrival, text): &(Arrival, &'a [u8])| Text {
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

    /// No source's history is in view, so this only matches. The driver asks the questions, from all partitions' evidence.
    fn reconcile(&self, incoming: &Incoming) -> Result<Changes> {
        let plan = &self.job.stored_plan;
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
        let ages = if plan.is_keyed() {
            self.job.ages()
        } else {
            Vec::new()
        };
        let files = self
            .arrivals
            .raw
            .chunk_by(|(a, _), (b, _)| a.name == b.name);
        let policy = Policy {
            ages: files
                .filter_map(|file| ages.get(file[0].0.name).cloned())
                .collect(),
            mode: if plan.is_keyed() {
                Mode::Merge
            } else {
                Mode::Replace
            },
            is_keyed: plan.is_keyed(),
            allows_removal: true,
            duplicates: Some(Duplicates::Merge),
            ..Policy::default()
        };
        reconcile(&stored, incoming, &policy).map_err(|doubt| match doubt {
            Doubt::Unordered { arrival, error } => {
                error.at(self.name(arrival), incoming.lines[arrival], None)
            }
            Doubt::FileOrder { earlier, later } => {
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
    fn numbers(&self, changes: &Changes) -> Vec<i64> {
        let mut numbers: Vec<i64> = self.stored.iter().map(|(entry, _)| entry.number).collect();
        for (fate, (arrival, _)) in changes.fates.iter().zip(&self.arrivals) {
            if fate.document.place() == numbers.len() {
                numbers.push(self.job.lake.first_number + arrival.order as i64);
            }
        }
        numbers
    }

    /// For each document its source. The ledger names one, so a document of several files gets the whole input.
    fn holders(&self, changes: &Changes, documents: usize) -> Vec<SourceId> {
        let SourceIds { whole, files } = &self.job.sources;
        let names = self.job.names.iter();
        let of_name: Vec<_> = names.map(|name| files.get(name).unwrap_or(whole)).collect();
        let mut holders = vec![None; documents];
        for (fate, (arrival, _)) in changes.fates.iter().zip(&self.arrivals) {
            let source = of_name[arrival.name];
            let holder = holders[fate.document.place()].get_or_insert(source);
            if *holder != source {
                *holder = whole;
            }
        }
        let holders = holders.into_iter();
        holders.map(|holder| *holder.unwrap_or(whole)).collect()
    }

    fn keep_rejects(&self, writer: &PartWriter) -> Result<()> {
        let bad_document = |(arrival, text): &(Arrival, &[u8])| BadDocument {
            source: SourceIndex::new(arrival.name),
            line: arrival.line,
            error: Error::input(arrival.fault.clone().unwrap_or_default()),
            text: text.to_vec(),
            could_be_skipped: true,
        };
        let bad: Vec<BadDocument> = self.bad.iter().map(bad_document).collect();
        let mut counter = RejectCounter::default();
        let rejects = bad.iter().map(|bad| {
            counter.reject(&self.job.names[bad.source.index()], bad, self.job.lake.load)
        });
        writer.keep_rejects(&rejects.collect::<Vec<_>>())
    }

    /// With the first document whose id clashes.
    fn evidence(&self, incoming: &Incoming, changes: &Changes) -> (Evidence, Option<ArrivalId>) {
        let mut evidence = Evidence::default();
        let mut clash = None;
        if self.job.plan.is_keyed() {
            return (evidence, clash);
        }
        // For each natural id, the file that last had it; `None` for the stored documents.
        let mut holders: HashMap<_, Option<usize>> = self
            .stored
            .iter()
            .filter_map(|(entry, _)| Some((entry.identity.natural()?, None)))
            .collect();
        let mut brought = HashSet::default();
        for (arrival, fate) in changes.fates.iter_enumerated() {
            let file = Some(self.arrivals[arrival].0.name);
            let is_new = fate.action == Action::Add;
            let is_first = brought.insert(fate.document);
            let Some(natural) = incoming
                .identity(arrival)
                .and_then(|identity| identity.natural())
            else {
                let is_elsewhere = self
                    .stored
                    .get(fate.document.place())
                    .is_some_and(|(entry, _)| !entry.is_of_this_source);
                evidence.added_without_id += u64::from(is_new);
                evidence.unchanged_without_id += u64::from(!is_new && is_first);
                evidence.equal_in_load += u64::from(!is_first);
                evidence.equal_elsewhere += u64::from(is_elsewhere);
                continue;
            };
            evidence.with_id += 1;
            match holders.insert(natural, file) {
                Some(holder) if holder == file => evidence.repeated_ids += 1,
                Some(_) if is_new => {
                    evidence.same_id += 1;
                    clash.get_or_insert(arrival);
                }
                _ => {}
            }
        }
        for ((entry, _), place) in self.stored.iter().zip(0..) {
            if !brought.contains(&DocumentId(place)) {
                evidence.absent += 1;
                evidence.left_source += u64::from(entry.is_of_this_source);
            }
        }
        (evidence, clash)
    }
}

fn id_field(text: &[u8]) -> Option<String> {
    let mut tree = Tree::default();
    tree.parse_document(text).ok()?;
    natural_id(&tree).map(|(_, member)| Path::of_keys([tree.key(member)]).to_string())
}
