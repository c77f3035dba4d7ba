//! Carries a decision out: pass 2, and what the catalog is to remember.

use std::collections::BTreeMap;

use index_vec::IndexVec;

use super::decide::Decision;
use super::table_inputs::TableInputs;
use super::target::Target;
use crate::base::error::Result;
use crate::base::words::excerpt;
use crate::json::ROOT;
use crate::passes::{Feed, Wanted};
use crate::reconcile::{Action, DocumentId, IncomingId, Mode, SourceEnd, SourceIndex};
use crate::rules::Path;
use crate::rules::document::{VersionField, differences};
use crate::schema::notes::{Note, Notes};
use crate::schema::plan::Preparer;
use crate::store::catalog::{
    Documents, DocumentsToWrite, Outcome, Provenance, RootId, RootTables, SourceRecord,
};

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

    /// Gives `write` the documents that are to be written.
    pub fn with_documents(
        &self,
        inputs: &TableInputs,
        load: i64,
        write: impl FnOnce(Feed, DocumentsToWrite) -> Result<()>,
    ) -> Result<()> {
        let provenance = |wanted: &Wanted| Provenance {
            source: self.stored.sources[wanted.source].id,
            line: self.incoming.lines[wanted.arrival],
            load,
        };
        let to_write = DocumentsToWrite {
            plan: &self.inference.plan,
            incoming: &self.incoming,
            jobs: &inputs.jobs,
            fates: &self.changes.fates,
            provenance: &provenance,
        };
        write(inputs.feed(), to_write)
    }
}

/// What follows once the documents are written.
pub fn record(
    target: &mut Target<impl RootTables>,
    inputs: &TableInputs,
    decision: &Decision,
    records: &mut IndexVec<SourceIndex, SourceRecord>,
) -> Result<()> {
    let Target { db, load, .. } = *target;
    for (source, record) in records.iter_mut_enumerated().take(inputs.sources.len()) {
        record.ids_unique = decision.changes.sources[source].has_unique_ids;
        record.last_load = load;
        record.end = SourceEnd::after(
            &decision.stored,
            &decision.incoming,
            source,
            decision.policy.mode_of(source),
            &decision.changes,
        );
        db.save_source(record)?;
    }
    if decision.policy.mode == Mode::Replace {
        let holding = db.sources_holding(target.root.id)?;
        for unread in holding.iter().filter(|source| source.last_load != load) {
            db.release_all(unread.id)?;
        }
    }
    let deletions = &decision.changes.deletions;
    if let Some(field) = VersionField::of(&inputs.plan.rules).filter(|_| !deletions.is_empty()) {
        db.keep_deletions(target.root.id, &field.name(), deletions)?;
    }
    target.counts += decision.changes.counts;
    keep_overruled(target, inputs, decision)?;
    add_notes(target, inputs, decision);
    Ok(())
}

fn keep_overruled(
    target: &mut Target<impl RootTables>,
    inputs: &TableInputs,
    decision: &Decision,
) -> Result<()> {
    let Decision {
        incoming,
        changes,
        overruled,
        ..
    } = decision;
    for (arrival, values) in overruled {
        let document = changes.fates[*arrival].document;
        // A deletion in the same input leaves it no document.
        if RootId::of(document) != target.root.id {
            continue;
        }
        let entry = target.db.find_entry(document)?;
        // Another version may have won.
        if let (Some(entry), Some(identity)) = (entry, incoming.identity(*arrival))
            && identity.is_same_version(&entry.identity(), decision.policy.is_keyed)
        {
            target.db.keep_overruled(&entry, values)?;
        }
    }
    if let Some((arrival, values)) = overruled.first() {
        let first = format!(
            "{} at {}:{}",
            values[0].0,
            inputs.jobs[incoming.source_of(*arrival)].label,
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

fn add_notes(target: &mut Target<impl RootTables>, inputs: &TableInputs, decision: &Decision) {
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
        notes.push(Note::RepeatedId(inputs.jobs[source].label.clone()));
    }
}

/// For a dry run, some of the fields that the updates would change.
pub fn sample_changes(
    target: &Target<impl RootTables>,
    inputs: &TableInputs,
    decision: &Decision,
) -> Result<Vec<String>> {
    let mut samples = Vec::new();
    let mut preparer = Preparer::new(&inputs.plan);
    let updates = decision
        .changes
        .fates
        .iter_enumerated()
        .filter(|(_, fate)| fate.action == Action::Update);
    let updates: BTreeMap<DocumentId, IncomingId> = updates
        .take(MOST_CHANGE_SAMPLES)
        .map(|(arrival, fate)| (fate.document, arrival))
        .collect();
    let documents: Vec<DocumentId> = updates.keys().copied().collect();
    target.db.read(
        target.root.id,
        target.tables.schema(),
        Documents::These(&documents),
        &mut |entry, reader| {
            let arrival = updates[&entry.document];
            if samples.len() >= MOST_CHANGE_SAMPLES
                || Some(&entry.identity()) == decision.incoming.identity(arrival)
            {
                return Ok(());
            }
            reader.find(&entry)?;
            preparer.prepare(&inputs.feed().text_of(&decision.incoming, arrival)?)?;
            let new = &preparer.tree;
            let Some(old) = reader.parsed() else {
                return Ok(());
            };
            let key = |path: &Path| {
                format!(
                    "{path}={}",
                    excerpt(new.raw(path.find(new).unwrap_or(ROOT)))
                )
            };
            let name = entry.natural_id.unwrap_or_else(|| {
                inputs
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
            Ok(())
        },
    )?;
    Ok(samples)
}
