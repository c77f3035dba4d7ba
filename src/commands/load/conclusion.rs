//! What follows from the fates of a load's documents: the rest of its commit, and its notes.

use foldhash::{HashMap, HashSet};

use super::options::LoadOptions;
use super::preview::preview_changes;
use super::report::Report;
use super::target::{RootSummary, Target};
use crate::base::error::{Error, Result};
use crate::base::words::{counted, some_of};
use crate::reconcile::{DocumentSet, IncomingId, Mode, SourceEnd, SourceIndex};
use crate::rules::document::Overruled;
use crate::schema::notes::{Note, Notes};
use crate::store::catalog::{InputChanges, RootCommit};

/// What a load is to do to one root table.
pub struct Decision<'a, 's> {
    pub target: Target<'a>,
    pub inputs: InputChanges<'s>,
    pub options: LoadOptions,
    /// The first document that was skipped as bad.
    pub first_bad: Option<Error>,
}

impl<'s> Decision<'_, 's> {
    pub fn conclude(mut self, report: &mut Report) -> Result<(RootCommit<'s>, RootSummary)> {
        let target = &mut self.target;
        target.summary.counts += self.inputs.changes.counts;
        record_sources(target, &mut self.inputs)?;
        add_notes(&mut target.summary.notes, &self.inputs, self.first_bad);
        review_damage(target, &self.inputs, self.options.repair)?;
        if self.options.dry_run {
            preview_changes(target, (&self.inputs).into(), report)?;
        }
        Ok(self.target.close(Some(self.inputs)))
    }

    /// Keeps the overruled values of those documents that are stored in the end. Another version may have won.
    pub fn keep_overruled(&mut self, overruled: Vec<(IncomingId, Overruled)>) {
        let inputs = &mut self.inputs;
        let incoming = &inputs.incoming;
        let changes = &inputs.changes;
        let Some((arrival, values)) = overruled.first() else {
            return;
        };
        let place = inputs.sources.feed().place_of(incoming, *arrival);
        self.target.summary.notes.push(Note::RepeatedKeys {
            count: overruled.len() as u64,
            first: format!("{} at {place}", values[0].0),
            are_kept: true,
        });
        let mut lasting = HashMap::default();
        for (arrival, _) in &overruled {
            let document = changes.fates[*arrival].document;
            let stored = inputs.stored.document(document);
            let staying = stored.filter(|_| !changes.removed.has(document));
            lasting.insert(document, staying.map(|stored| &stored.identity));
        }
        for (arrival, fate) in changes.fates.iter_enumerated() {
            if fate.is_written()
                && let Some(identity) = lasting.get_mut(&fate.document)
            {
                *identity = incoming.identity(arrival).or(*identity);
            }
        }
        for (arrival, values) in overruled {
            let document = changes.fates[arrival].document;
            // A deletion in the same input leaves it no document.
            if let (Some(lasting), Some(own)) = (lasting[&document], incoming.identity(arrival))
                && own.is_same_version(lasting, inputs.policy.is_keyed())
            {
                inputs.overruled.push((document, values));
            }
        }
    }
}

/// Brings the records of the sources up to date.
fn record_sources(target: &Target, inputs: &mut InputChanges) -> Result<()> {
    for position in 0..inputs.records.len() {
        let source = SourceIndex::new(position);
        let end = SourceEnd::after(inputs.outcome(), source);
        let record = &mut inputs.records[position];
        record.ids_unique = inputs.changes.sources[source].has_unique_ids;
        record.last_load = target.load();
        record.end = end;
    }
    if inputs.policy.mode != Mode::Replace {
        return Ok(());
    }
    let read: HashSet<_> = inputs.records.iter().map(|record| record.id).collect();
    for source in target.stored.db.sources_of(target.root.id) {
        if !read.contains(&source.id) {
            let held = target.stored.holdings_of(source.id)?;
            let mut documents = Vec::from_iter(held.iter().map(|holding| holding.document));
            documents.retain(|&document| !inputs.changes.removed.has(document));
            inputs.released.push((source.id, documents));
        }
    }
    Ok(())
}

fn add_notes(notes: &mut Vec<Note>, inputs: &InputChanges, first_bad: Option<Error>) {
    let counts = inputs.changes.counts;
    notes.extend(first_bad.map(|error| Note::Skipped {
        count: counts.skipped,
        first: error.to_string(),
        are_kept: true,
    }));
    notes.add_count(counts.held_elsewhere, Note::HeldElsewhere);
    notes.add_count(counts.gone, Note::Gone);
    notes.add_count(inputs.changes.mended, Note::Mended);
    let sources = &inputs.changes.sources;
    let repeating = sources.position(|source| source.repeats_an_id());
    if let Some(source) = repeating.filter(|_| counts.added > 0) {
        notes.push(Note::RepeatedId(inputs.sources.jobs[source].label.clone()));
    }
}

/// Notes the damage that the load does not mend. A repair must mend it all.
fn review_damage(target: &mut Target, inputs: &InputChanges, is_repair: bool) -> Result<()> {
    if !is_repair && !target.has_found_damage {
        return Ok(());
    }
    let mut changed = DocumentSet::default();
    changed.extend(&inputs.changes.removed);
    changed.extend(&Vec::from_iter(inputs.changes.updated_documents()));
    let (count, sources) = target.damage(|document| !changed.contains(document))?;
    if count > 0 && is_repair {
        let documents = counted(count, "document", "documents");
        let table = &target.root.name;
        let message =
            format!("{documents} of {table} would stay damaged, since these inputs lack them");
        return Err(Error::database(message)
            .hint(format!("add the files that they came from to this command: {}", some_of(&sources)))
            .hint("if those are gone, `denest export --salvage` prints what is left, and deleting a root row gives it up")
            .hint("with --replace, a load gives up every document that it does not bring"));
    }
    target.summary.notes.add_count(count, Note::StillDamaged);
    target.summary.notes.add_list(sources, Note::DamagedSources);
    Ok(())
}
