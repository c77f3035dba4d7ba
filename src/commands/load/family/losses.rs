//! The checks of `reconcile::safeguards` for a family of types. One type may well vanish from a good input, so they
//! look at what all the tables would lose.

use indexmap::IndexMap;

use crate::base::error::{Error, Question, Result};
use crate::commands::load::conclusion::Decision;
use crate::commands::load::questions::EMPTY_ON_PURPOSE;
use crate::reconcile::{
    DocumentId, Mode, SourceEnd, SourceIndex, is_mass_removal, is_sizeable_tail,
};
use crate::rules::FamilyRole;

/// What the shares of one source come to.
#[derive(Default)]
struct SourceLosses {
    documents: usize,
    /// Those that are added, and how many of them have no type.
    added: usize,
    added_untyped: usize,
    held: usize,
    removed: usize,
    /// Some table loses the last of the source's documents, and keeps others.
    loses_an_end: bool,
    /// Some table loses documents, and keeps the last.
    loses_a_middle: bool,
}

pub fn check_losses(family: &str, tables: &[&mut Decision], names_sources: bool) -> Result<()> {
    let mut sources: IndexMap<&str, SourceLosses> = IndexMap::new();
    let mut removed = 0;
    let mut has_typed = false;
    for table in tables {
        let inputs = &table.inputs;
        let is_untyped = table.target.root.rules.family_role() == Some(&FamilyRole::Plain);
        has_typed |= !is_untyped && !inputs.changes.removed.is_empty();
        let mut guarded: Vec<DocumentId> = Vec::new();
        for (source, job) in inputs.sources.jobs.iter_enumerated() {
            if inputs.policy.mode_of(source).removes() && !inputs.policy.allows_removal_by(source) {
                let losses = sources.entry(&job.label).or_default();
                losses.add(table, source, is_untyped);
                guarded.extend(inputs.changes.sources[source].released.iter());
            }
        }
        guarded.sort_unstable();
        guarded.dedup();
        guarded.retain(|&document| inputs.changes.removed.has(document));
        removed += guarded.len() as u64;
    }
    let replaces = tables[0].options.mode == Mode::Replace;
    let is_only_source = sources.len() == 1;
    // The files that have been deleted from a folder have no label.
    for (label, own) in sources.into_iter().filter(|(label, _)| !label.is_empty()) {
        let displaces = own.removed > 0 || (replaces && is_only_source);
        if own.documents == 1 && own.added_untyped == 1 && displaces && has_typed {
            let message = "the input is one value without a type, as a failed download would be";
            return Err(Error::input(message)
                .about(label)
                .hint(EMPTY_ON_PURPOSE)
                .hint("if it is the only document that is left, add --allow-removal"));
        }
        let lacks_end = own.added == 0 && own.loses_an_end && !own.loses_a_middle;
        if !replaces && lacks_end && is_sizeable_tail(own.removed, own.held) {
            let (gone, held) = (own.removed as u64, own.held as u64);
            let error = Error::from(Question::EndMissing { gone, held }).about(label);
            let error = error.losing("--allow-removal", "removes", gone);
            return Err(error.confined_to(names_sources.then_some(label).as_slice()));
        }
    }
    let stored = tables.iter().map(|table| table.inputs.stored.count).sum();
    let added = tables.iter().map(|table| table.inputs.changes.counts.added);
    if replaces || !is_mass_removal(stored, added.sum(), removed) {
        return Ok(());
    }
    let question = Question::MassRemoval {
        table: family.to_owned(),
        removed,
        stored,
    };
    Err(Error::from(question).losing("--allow-removal", "removes", removed))
}

impl SourceLosses {
    fn add(&mut self, table: &Decision, source: SourceIndex, is_untyped: bool) {
        let inputs = &table.inputs;
        let changes = &inputs.changes;
        let arrivals = inputs.incoming.good(source);
        self.documents += arrivals.clone().count();
        let added = arrivals
            .filter(|&one| changes.fates[one].is_added())
            .count();
        self.added += added;
        self.added_untyped += if is_untyped { added } else { 0 };
        let old = &inputs.stored.sources[source];
        let held = old.held.iter().map(|holding| holding.document);
        let removed = held.filter(|&own| changes.removed.has(own)).count();
        self.held += old.held.len();
        self.removed += removed;
        // Only a file whose syntax would not show a cut has a recorded end.
        let last = old.end.as_ref().and_then(SourceEnd::last_document);
        let loses_last = last.is_some_and(|last| changes.removed.has(last));
        self.loses_an_end |= loses_last && removed < old.held.len();
        self.loses_a_middle |= !loses_last && removed > 0;
    }
}
