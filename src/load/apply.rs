//! Carries a decision out: pass 2, and what the catalog is to remember.

use index_vec::{IndexSlice, IndexVec};

use super::decide::Decision;
use super::intake::Intake;
use super::target::Target;
use crate::document::differences;
use crate::error::Result;
use crate::json::ROOT;
use crate::passes::{Job, Shredded, Wanted};
use crate::plan::Preparer;
use crate::reconcile::{Action, ArrivalId, DocumentId, Mode, SourceIndex};
use crate::report::{Note, Notes};
use crate::rules::Path;
use crate::sqlite::catalog::sources::{self, SourceRecord};
use crate::sqlite::catalog::{holdings, ledger, set_aside};
use crate::sqlite::read::documents::DocumentReader;
use crate::sqlite::write::{
    DocumentWriter, EncodedBatch, EncodedRows, FirstLoad, Outcome, Version, record_holdings,
};
use crate::words::excerpt;

const MOST_CHANGE_SAMPLES: usize = 8;

impl Decision {
    pub fn outcome(&self) -> Outcome<'_> {
        Outcome {
            stored: &self.stored,
            incoming: &self.incoming,
            changes: &self.changes,
            policy: &self.policy,
        }
    }

    fn repeat_of(&self, arrival: ArrivalId, actions: &[Action]) -> Option<u32> {
        let fate = self.changes.fates[arrival];
        actions.contains(&fate.action).then_some(fate.repeat)
    }

    fn versions<'j>(
        &self,
        documents: &[Wanted],
        jobs: &'j IndexSlice<SourceIndex, [Job]>,
        load: i64,
    ) -> Vec<Version<'j>> {
        let version = |wanted: &Wanted| {
            let fate = self.changes.fates[wanted.arrival];
            Version {
                document: fate.document,
                is_update: fate.action == Action::Update,
                repeat: fate.repeat,
                source: self.stored.sources[wanted.source].id,
                seed: jobs[wanted.source].seed.as_deref(),
                line: self.incoming.lines[wanted.arrival],
                load,
            }
        };
        documents.iter().map(version).collect()
    }
}

/// Writes the documents of a root in a new file.
pub fn write_by_pages(
    target: &mut Target,
    intake: &Intake,
    decision: &Decision,
    pages: &mut FirstLoad,
) -> Result<()> {
    let plan = &decision.inference.plan;
    let feed = intake.feed();
    let jobs = feed.jobs;
    let load = target.load;
    let encode = |Shredded { documents, batch }: &Shredded, encoded: &mut EncodedBatch| {
        encoded.encode(batch, &decision.versions(documents, jobs, load), plan);
        Ok(())
    };
    pages.write_root(&mut target.tables, decision.stored.next, |write| {
        let repeat_of = |arrival| decision.repeat_of(arrival, &[Action::Add]);
        feed.shred_in_parts(
            plan,
            &decision.incoming,
            repeat_of,
            |_| true,
            encode,
            |shredded, encoded| write(&shredded.batch, encoded),
        )
    })
}

pub fn write_by_sql(target: &mut Target, intake: &Intake, decision: &Decision) -> Result<()> {
    let changes = &decision.changes;
    let load = target.load;
    let (mut writer, _) = target.writer();
    let updated = changes
        .fates
        .iter()
        .filter(|fate| fate.action == Action::Update)
        .map(|fate| fate.document);
    let replaced: Vec<DocumentId> = updated
        .clone()
        .filter(|&document| changes.replaced.contains(document))
        .collect();
    let needs_indexes = writer.make_room(&changes.removed, &replaced, updated.count())?;
    let fates = &changes.fates;
    let table_count = decision.inference.plan.schema.tables.len();
    let write = |writer: &mut DocumentWriter, actions: &[Action], wants_records: bool| {
        intake.feed().shred_in_parts(
            &decision.inference.plan,
            &decision.incoming,
            |arrival| decision.repeat_of(arrival, actions),
            |arrival| fates[arrival].action == Action::Add,
            |shredded, encoded: &mut EncodedRows| {
                if wants_records {
                    encoded.encode(&shredded.batch, table_count);
                }
                Ok(())
            },
            |Shredded { documents, batch }, encoded| {
                writer.write(
                    batch,
                    encoded,
                    &decision.versions(documents, &intake.jobs, load),
                )
            },
        )
    };
    let added = changes.counts.added;
    let is_cleared = !needs_indexes && !replaced.is_empty();
    if !is_cleared && !writer.favours_dropping_indexes(added) {
        write(&mut writer, &[Action::Update, Action::Add], false)?;
    } else if needs_indexes {
        write(&mut writer, &[Action::Update], false)?;
        let wants_records = writer.drop_indexes(added)?;
        write(&mut writer, &[Action::Add], wants_records)?;
    } else {
        let wants_records = writer.drop_indexes(added + replaced.len() as u64)?;
        write(&mut writer, &[Action::Update, Action::Add], wants_records)?;
    }
    record_holdings(&mut writer, decision.outcome(), load)?;
    writer.finish(intake.feed().threads)
}

/// What follows once the documents are written.
pub fn record(
    target: &mut Target,
    intake: &Intake,
    decision: &Decision,
    records: &mut IndexVec<SourceIndex, SourceRecord>,
) -> Result<()> {
    let Target { db, load, .. } = *target;
    for (source, record) in records.iter_mut_enumerated().take(intake.sources.len()) {
        record.ids_unique = decision.changes.sources[source].has_unique_ids;
        record.last_load = load;
        sources::save(db, record)?;
    }
    if decision.policy.mode == Mode::Replace {
        for source in holdings::unread_sources(db, target.root.id, load)? {
            holdings::release_all(db, source)?;
        }
    }
    target.counts += decision.changes.counts;
    keep_overruled(target, intake, decision)?;
    add_notes(target, intake, decision);
    Ok(())
}

fn keep_overruled(target: &mut Target, intake: &Intake, decision: &Decision) -> Result<()> {
    let Decision {
        incoming,
        changes,
        overruled,
        ..
    } = decision;
    for (arrival, values) in overruled {
        let entry = ledger::find(target.db, changes.fates[*arrival].document)?;
        // Another version may have won.
        if let Some(entry) =
            entry.filter(|entry| Some(&entry.identity()) == incoming.identity(*arrival))
        {
            set_aside::keep_overruled(target.db, &entry, values)?;
        }
    }
    if let Some((arrival, values)) = overruled.first() {
        let first = format!(
            "{} at {}:{}",
            values[0].0,
            intake.jobs[incoming.source_of(*arrival)].label,
            incoming.lines[*arrival]
        );
        target.notes.push(Note::RepeatedKeys {
            count: overruled.len() as u64,
            first,
            are_kept: true,
        });
    }
    Ok(())
}

fn add_notes(target: &mut Target, intake: &Intake, decision: &Decision) {
    let changes = &decision.changes;
    let notes = &mut target.notes;
    if let Some(error) = &decision.first_bad {
        notes.push(Note::Skipped {
            count: changes.counts.skipped,
            first: error.to_string(),
            are_kept: true,
        });
    }
    notes.add_count(changes.counts.held_elsewhere, Note::HeldElsewhere);
    notes.add_count(changes.counts.gone, Note::Gone);
    notes.add_count(changes.mended, Note::Mended);
    if let Some(source) = changes
        .sources
        .position(|source| source.repeats_an_id)
        .filter(|_| changes.counts.added > 0)
    {
        notes.push(Note::RepeatedId(intake.jobs[source].label.clone()));
    }
}

/// For a dry run, some of the fields that the updates would change.
pub fn sample_changes(
    target: &Target,
    intake: &Intake,
    decision: &Decision,
) -> Result<Vec<String>> {
    let mut samples = Vec::new();
    let mut reader = DocumentReader::new(target.db, target.root.id, &target.tables.schema);
    let mut preparer = Preparer::new(&intake.plan);
    let updates = decision
        .changes
        .fates
        .iter_enumerated()
        .filter(|(_, fate)| fate.action == Action::Update);
    for (arrival, fate) in updates.take(MOST_CHANGE_SAMPLES) {
        let entry = ledger::get(target.db, fate.document)?;
        if samples.len() >= MOST_CHANGE_SAMPLES
            || Some(&entry.identity()) == decision.incoming.identity(arrival)
        {
            continue;
        }
        reader.find(&entry)?;
        preparer.prepare(&intake.feed().text_of(&decision.incoming, arrival)?)?;
        let new = &preparer.tree;
        let Some(old) = reader.parsed() else { continue };
        let key = |path: &Path| {
            format!(
                "{path}={}",
                excerpt(new.raw(path.find(new).unwrap_or(ROOT)))
            )
        };
        let name = entry.natural_id.unwrap_or_else(|| {
            intake
                .plan
                .rules
                .key
                .iter()
                .map(key)
                .collect::<Vec<_>>()
                .join(" ")
        });
        for change in differences(old, new) {
            samples.push(format!("{} {name}: {change}", target.root.name));
        }
    }
    Ok(samples)
}
