//! Records which sources hold which documents after a load.

use super::documents::DocumentWriter;
use crate::error::Result;
use crate::reconcile::{
    Action, Changes, DocumentId, Fingerprint, Incoming, Mode, Policy, SourceIndex, Stored,
};
use crate::sqlite::catalog::holdings::{self, NewHolding};
use crate::sqlite::catalog::lookup;
use crate::sqlite::runs::document_ranges;

/// Bounds the memory of the rows that wait.
const STRETCH: usize = 4096;

/// What a load has decided for one root.
#[derive(Clone, Copy)]
pub struct Outcome<'a> {
    pub stored: &'a Stored,
    pub incoming: &'a Incoming,
    pub changes: &'a Changes,
    pub policy: &'a Policy,
}

pub fn record_holdings(writer: &mut DocumentWriter, outcome: Outcome, load: i64) -> Result<()> {
    let Outcome {
        stored,
        incoming,
        changes,
        policy,
    } = outcome;
    let db = writer.tables.db;
    let updated = changes
        .fates
        .iter()
        .filter(|fate| fate.action == Action::Update)
        .map(|fate| fate.document);
    for range in document_ranges(
        updated
            .clone()
            .filter(|&document| changes.replaced.contains(document)),
    ) {
        holdings::release_everywhere(db, range)?;
    }
    for range in document_ranges(updated.filter(|_| policy.is_keyed)) {
        holdings::forget_fingerprints(db, range)?;
    }
    for source in incoming.sources.indices() {
        let id = stored.sources[source].id;
        let held = &changes.sources[source];
        let is_stored = |document: &DocumentId| changes.removed.binary_search(document).is_err();
        for document in held.released.iter().copied().filter(is_stored) {
            holdings::release(db, id, document)?;
        }
        for (documents, left_in) in [(&held.left, Some(load)), (&held.returned, None)] {
            for range in document_ranges(documents.iter().copied()) {
                holdings::set_left(db, id, range, left_in)?;
            }
        }
        let is_kept = policy.mode == Mode::Append;
        if matches!(policy.mode, Mode::Append | Mode::Replace)
            && stored.sources[source]
                .held
                .iter()
                .any(|holding| holding.is_kept != is_kept)
        {
            holdings::set_kept(db, id, is_kept)?;
        }
        add_holdings(writer, outcome, source)?;
        if held.has_unique_ids
            && !incoming.sources[source].arrivals.is_empty()
            && !stored.sources[source].had_unique_ids
        {
            lookup::add_natural_ids(db, id)?;
        }
    }
    Ok(())
}

fn add_holdings(writer: &mut DocumentWriter, outcome: Outcome, source: SourceIndex) -> Result<()> {
    let mut waiting = Vec::new();
    for holding in new_holdings(outcome, source) {
        if let Some(natural) = holding
            .natural
            .filter(|_| outcome.changes.sources[source].has_unique_ids)
        {
            writer.lookup.add(natural.0.get(), holding.document);
        }
        waiting.push(holding);
        if waiting.len() == STRETCH {
            holdings::add(writer.tables.db, &waiting)?;
            waiting.clear();
        }
    }
    holdings::add(writer.tables.db, &waiting)
}

/// What the fates of a source's documents make it hold. A document may come more than once.
pub(super) fn new_holdings(
    outcome: Outcome<'_>,
    source: SourceIndex,
) -> impl Iterator<Item = NewHolding> + Clone {
    let Outcome {
        stored,
        incoming,
        changes,
        policy,
    } = outcome;
    incoming.sources[source].ids().filter_map(move |arrival| {
        let fate = changes.fates[arrival];
        let fingerprint = match fate.action {
            Action::Nothing => return None,
            Action::HoldKey => Fingerprint::default(),
            Action::HoldText | Action::Add | Action::Update => {
                stored.fingerprint(incoming, source, arrival)
            }
        };
        Some(NewHolding {
            source: stored.sources[source].id,
            document: fate.document,
            line: incoming.lines[arrival],
            fingerprint,
            natural: if policy.is_keyed {
                None
            } else {
                stored.natural(incoming, source, arrival)
            },
        })
    })
}
