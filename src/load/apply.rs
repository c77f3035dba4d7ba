//! Carries a decision out: pass 2, and what the catalog is to remember.

use index_vec::IndexVec;

use super::decide::Decision;
use super::intake::Intake;
use super::target::Target;
use crate::document::differences;
use crate::error::Result;
use crate::json::ROOT;
use crate::passes::Shredded;
use crate::plan::Preparer;
use crate::reconcile::{Action, ArrivalId, DocumentId, Mode, SourceIndex};
use crate::report::{Note, Notes};
use crate::rules::Path;
use crate::sqlite::catalog::sources::{self, SourceRecord};
use crate::sqlite::catalog::{holdings, ledger, set_aside};
use crate::sqlite::read::documents::DocumentReader;
use crate::sqlite::write::{DocumentWriter, Version, record_holdings};
use crate::words::excerpt;

const MOST_CHANGE_SAMPLES: usize = 8;

pub fn apply(
    target: &mut Target,
    intake: &Intake,
    decision: &Decision,
    records: &mut IndexVec<SourceIndex, SourceRecord>,
) -> Result<()> {
    let Decision {
        policy,
        incoming,
        stored,
        changes,
        inference,
        ..
    } = decision;
    let Target { db, load, .. } = *target;
    target.root.adopt(&inference.plan);
    target.tables.grow(&inference.plan.schema)?;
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
    let write = |writer: &mut DocumentWriter, actions: &[Action]| {
        write_documents(writer, intake, decision, actions, load)
    };
    if !writer.favours_dropping_indexes(changes.counts.added) {
        write(&mut writer, &[Action::Update, Action::Add])?;
    } else if needs_indexes {
        write(&mut writer, &[Action::Update])?;
        writer.drop_indexes()?;
        write(&mut writer, &[Action::Add])?;
    } else {
        writer.drop_indexes()?;
        write(&mut writer, &[Action::Update, Action::Add])?;
    }
    record_holdings(&mut writer, stored, incoming, changes, policy, load)?;
    writer.finish()?;

    for (source, record) in records.iter_mut_enumerated().take(intake.sources.len()) {
        record.ids_unique = changes.sources[source].has_unique_ids;
        record.last_load = load;
        sources::save(db, record)?;
    }
    if policy.mode == Mode::Replace {
        for source in holdings::unread_sources(db, target.root.id, load)? {
            holdings::release_all(db, source)?;
        }
    }
    target.counts += changes.counts;
    keep_overruled(target, intake, decision)?;
    add_notes(target, intake, decision);
    Ok(())
}

fn write_documents(
    writer: &mut DocumentWriter,
    intake: &Intake,
    decision: &Decision,
    actions: &[Action],
    load: i64,
) -> Result<()> {
    let Decision {
        incoming,
        stored,
        changes,
        inference,
        ..
    } = decision;
    let repeat_of = |arrival: ArrivalId| {
        Some(changes.fates[arrival])
            .filter(|fate| actions.contains(&fate.action))
            .map(|fate| fate.repeat)
    };
    let mut versions = Vec::new();
    let write = |Shredded { documents, batch }: &Shredded, _: &mut ()| {
        versions.clear();
        for wanted in documents {
            let fate = changes.fates[wanted.arrival];
            versions.push(Version {
                document: fate.document,
                is_update: fate.action == Action::Update,
                repeat: fate.repeat,
                source: stored.sources[wanted.source].id,
                seed: intake.jobs[wanted.source].seed.as_deref(),
                line: incoming.lines[wanted.arrival],
                load,
            });
        }
        writer.write(batch, &versions)
    };
    intake
        .feed()
        .shred(&inference.plan, incoming, repeat_of, |_, ()| Ok(()), write)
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
