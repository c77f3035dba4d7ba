//! Steps 3 and 4: a task reconciles and writes the documents of some buckets, or rewrites stored files.

use index_vec::IndexVec;

use super::bundle::{self, IncomingEntry, Item, StoredEntry};
use super::job::{InputFault, Job, PartitionResult, pack, unpack};
use super::matching::StoredPart;
use super::refusals::needs_one_machine;
use super::texts::{Text, Texts};
use crate::base::error::{Error, Result};
use crate::json::Tree;
use crate::passes::{BadDocument, Surveyed};
use crate::reconcile::{
    Ambiguity, Changes, DocumentId, Incoming, IncomingId, InputCounts, Mode, Outcome, SourceIndex,
    reconcile,
};
use crate::rules::Path;
use crate::rules::document::identity::natural_id;
use crate::schema::survey::Aim;
use crate::store::catalog::{DocumentsToWrite, Provenance, RejectCounter};
use crate::store::lake::PartWriter;

struct Partition<'a> {
    job: &'a Job,
    /// In the order of the input, each with its text.
    arrivals: IndexVec<IncomingId, (IncomingEntry, &'a [u8])>,
    bad: Vec<(IncomingEntry, &'a [u8])>,
    /// In stored order, each with its id. A document's position here is its place.
    stored: Vec<(StoredEntry, &'a [u8])>,
}

/// A task of step 3. `bundles` are all those of some buckets, and `part` is the partition's number.
pub fn write_partition(job: &[u8], part: u32, bundles: &[&[u8]]) -> Result<Vec<u8>> {
    let job = Job::for_documents(job)?;
    let mut partition = Partition {
        job: &job,
        arrivals: IndexVec::new(),
        bad: Vec::new(),
        stored: Vec::new(),
    };
    for bundle in bundles {
        bundle::read(bundle, |item, bytes| match item {
            Item::Incoming(arrival) if arrival.fault.is_some() => {
                partition.bad.push((arrival, bytes))
            }
            Item::Incoming(arrival) => _ = partition.arrivals.push((arrival, bytes)),
            Item::Stored(entry) => partition.stored.push((entry, bytes)),
        })?;
    }
    partition.arrivals.sort_by_key(|(arrival, _)| arrival.order);
    partition.bad.sort_by_key(|(arrival, _)| arrival.order);
    partition.stored.sort_by_key(|(entry, _)| entry.number);
    let result = match partition.run(part) {
        Ok(result) => Ok(result),
        Err(error) => {
            let name = error.place().map(|place| place.source.clone());
            Err(InputFault::of(error, &name.unwrap_or_default())?)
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
        let arriving = Vec::from_iter(self.files().map(|file| file[0].0.name));
        let entries = self.stored.iter().map(|(entry, _)| entry);
        let stored_part = StoredPart::new(self.job, entries, &arriving);
        let texts = self.texts(&stored_part);
        let feed = texts.feed();
        // The survey is for the case that a version gives way to another, which takes a key.
        let aim = if plan.is_keyed() {
            Aim::All
        } else {
            Aim::Identities
        };
        let options = self.job.survey_options(aim);
        let Surveyed {
            mut survey,
            mut incoming,
            overruled,
            ..
        } = feed.survey(plan, &options, |bad| Err(bad.error))?;
        self.refuse_what_needs_stored_versions(&incoming)?;
        if plan.rules.lineage {
            incoming.stamp_sources(|source| self.job.stamp(stored_part.files[source]));
        }
        let stored = stored_part.stored(&incoming)?;
        let policy = stored_part.policy();
        let changes =
            reconcile(&stored, &incoming, &policy).map_err(|ambiguity| self.explain(ambiguity))?;
        let outcome = Outcome {
            stored: &stored,
            incoming: &incoming,
            policy: &policy,
            changes: &changes,
        };
        let is_written = |arrival: IncomingId| changes.fates[arrival].is_written();
        if changes.counts.superseded > 0 {
            survey =
                feed.survey_again(plan, self.job.empty_survey.clone(), &incoming, &is_written)?;
        }

        let numbers = self.numbers(&changes);
        let mut writer = self.job.lake.writer(part)?;
        let to_write = DocumentsToWrite {
            plan: &self.job.plan,
            incoming: &incoming,
            jobs: feed.jobs,
            fates: &changes.fates,
            provenance: Provenance::Load(self.job.lake.load, &stored.sources),
        };
        let number_of = |document: DocumentId| numbers[document.place()];
        writer.add_rows(feed, to_write, &number_of)?;
        let gone = changes
            .updated_documents()
            .chain(changes.removed.iter().copied());
        let gone = gone.map(|document| self.stored[document.place()].1.into());
        writer.remove(&gone.collect())?;
        self.keep_rejects(&writer)?;
        let kept = overruled.iter().filter(|(arrival, _)| is_written(*arrival));
        let kept =
            kept.map(|(arrival, values)| (number_of(changes.fates[*arrival].document), values));
        writer.keep_overruled(&Vec::from_iter(kept))?;

        let mut holdings = Vec::new();
        if self.job.lake.keeps_holdings {
            holdings = stored_part.changed_holdings(outcome)?;
        }
        writer.add_holdings(&holdings, &numbers)?;
        let mut counts = changes.counts;
        counts.skipped = self.bad.len() as u64;
        let first_repeated = overruled.first().map(|(arrival, values)| {
            let line = incoming.lines[*arrival];
            format!("{} at {}:{line}", values[0].0, self.name(*arrival))
        });
        Ok(PartitionResult {
            documents: (self.arrivals.len() + self.bad.len()) as u64,
            counts,
            input_counts: InputCounts::of(outcome, &stored_part.files),
            changes_holdings: !holdings.is_empty(),
            id_field: changes
                .same_id
                .and_then(|arrival| id_field(self.arrivals[arrival].1)),
            repeated_keys: first_repeated.map(|first| (overruled.len() as u64, first)),
            survey,
            written: writer.finish(),
        })
    }

    fn name(&self, arrival: IncomingId) -> &str {
        &self.job.names[self.arrivals[arrival].0.name]
    }

    /// The arrivals of each file.
    fn files(&self) -> impl Iterator<Item = &[(IncomingEntry, &'a [u8])]> {
        let arrivals = &self.arrivals.raw;
        arrivals.chunk_by(|(a, _), (b, _)| a.name == b.name)
    }

    /// Each file is a source, and so is each of the others in `stored`, which bring nothing.
    fn texts(&self, stored: &StoredPart) -> Texts<'a> {
        let text = |(arrival, text): &(IncomingEntry, &'a [u8])| Text::whole(text, arrival.line);
        let mut texts = Texts::default();
        let mut arrivals = self.files();
        for file in &stored.files {
            let name = file.map_or("", |file| &self.job.names[file]);
            let own = arrivals.next().unwrap_or_default();
            texts.add_source(name, self.job.seed.clone(), own.iter().map(text).collect());
        }
        texts
    }

    /// A task has only the ids of the stored documents, and no remembered deletion.
    fn refuse_what_needs_stored_versions(&self, incoming: &Incoming) -> Result<()> {
        let plan = &self.job.stored_plan;
        let has_documents = plan.is_fixed && self.job.mode != Mode::Replace;
        let has_past = has_documents || plan.rules.deleted.is_some();
        let mut arrivals = incoming.seen.indices();
        let versioned = arrivals.find(|&arrival| has_past && incoming.recency(arrival).is_some());
        let (arrival, what) = match (incoming.incomplete.first(), versioned) {
            (Some(&arrival), _) => (
                arrival,
                "completing an update that has only a part of its document",
            ),
            (None, Some(arrival)) => (arrival, "comparing external versions"),
            (None, None) => return Ok(()),
        };
        let error = Error::input(needs_one_machine(what));
        Err(error.at(self.name(arrival), incoming.lines[arrival], None))
    }

    /// Only what two documents of one key can raise is asked here. The driver asks the rest, from all the counts.
    fn explain(&self, ambiguity: Ambiguity) -> Error {
        let (arrival, error) = match ambiguity {
            Ambiguity::Unordered { arrival, error } => (arrival, error),
            Ambiguity::FileOrder { earlier, later } => {
                let ages = self.job.ages();
                let [first, second] =
                    [earlier, later].map(|arrival| &ages[self.arrivals[arrival].0.name]);
                (later, first.question(second).into())
            }
            Ambiguity::GuessedKeyRepeats { second, .. } => (second, guessed_key_is_shared()),
            Ambiguity::SameId { pairs, .. } => (pairs[0].1, guessed_key_is_shared()),
            Ambiguity::GuessedKeyFails => return guessed_key_is_shared(),
            _ => return Error::internal("a partition has met a question"),
        };
        error.at(self.name(arrival), self.arrivals[arrival].0.line, None)
    }

    /// For each document its number in the ledger. That of a new one follows from where it first comes in the input.
    fn numbers(&self, changes: &Changes) -> Vec<i64> {
        let mut numbers: Vec<i64> = self.stored.iter().map(|(entry, _)| entry.number).collect();
        for (fate, (arrival, _)) in changes.fates.iter().zip(&self.arrivals) {
            if fate.document != DocumentId::default() && fate.document.place() == numbers.len() {
                numbers.push(self.job.lake.first_number + arrival.order as i64);
            }
        }
        numbers
    }

    fn keep_rejects(&self, writer: &PartWriter) -> Result<()> {
        let mut counter = RejectCounter::new(&self.job.plan.rules)?;
        let mut rejects = Vec::new();
        for (arrival, text) in &self.bad {
            let bad = BadDocument {
                source: SourceIndex::new(arrival.name),
                line: arrival.line,
                error: Error::input(arrival.fault.clone().unwrap_or_default()),
                text: text.to_vec(),
                could_be_skipped: true,
            };
            rejects.push(counter.reject(&self.job.names[arrival.name], &bad, self.job.lake.load));
        }
        writer.keep_rejects(&rejects)
    }
}

fn guessed_key_is_shared() -> Error {
    Error::input("two different documents have the same value of the key that --tidy chose")
        .hint("if they are versions of one, name the key with --key; a load on one machine offers the other choices")
}

fn id_field(text: &[u8]) -> Option<String> {
    let mut tree = Tree::default();
    tree.parse_document(text).ok()?;
    natural_id(&tree).map(|(_, member)| Path::of_keys([tree.key(member)]).to_string())
}
