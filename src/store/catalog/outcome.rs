//! Records which sources hold which documents after a load.

use super::holdings::{Holdings, NewHolding};
use super::ranges::document_ranges;
use crate::base::error::Result;
use crate::reconcile::{
    Action, Changes, DocumentId, Fingerprint, Incoming, Mode, Policy, SourceIndex, Stored,
};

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

pub fn record_holdings(db: &dyn Holdings, outcome: Outcome, load: i64) -> Result<()> {
    let Outcome {
        stored,
        incoming,
        changes,
        policy,
    } = outcome;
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
        db.release_everywhere(range)?;
    }
    for range in document_ranges(updated.filter(|_| policy.is_keyed)) {
        db.forget_fingerprints(range)?;
    }
    for source in incoming.sources.indices() {
        let id = stored.sources[source].id;
        let held = &changes.sources[source];
        let is_stored = |document: &DocumentId| changes.removed.binary_search(document).is_err();
        for document in held.released.iter().copied().filter(is_stored) {
            db.release(id, document)?;
        }
        for (documents, left_in) in [(&held.left, Some(load)), (&held.returned, None)] {
            for range in document_ranges(documents.iter().copied()) {
                db.set_left(id, range, left_in)?;
            }
        }
        let mode = policy.mode_of(source);
        let is_kept = mode == Mode::Append;
        if matches!(mode, Mode::Append | Mode::Replace)
            && stored.sources[source]
                .held
                .iter()
                .any(|holding| holding.is_kept != is_kept)
        {
            db.set_kept(id, is_kept)?;
        }
        add_holdings(db, outcome, source)?;
    }
    Ok(())
}

fn add_holdings(db: &dyn Holdings, outcome: Outcome, source: SourceIndex) -> Result<()> {
    let mut waiting = Vec::new();
    for holding in new_holdings(outcome, source) {
        waiting.push(holding);
        if waiting.len() == STRETCH {
            db.add_holdings(&waiting)?;
            waiting.clear();
        }
    }
    db.add_holdings(&waiting)
}

/// What the fates of a source's documents make it hold. A document may come more than once.
pub fn new_holdings(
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
            Action::Nothing | Action::Remove => return None,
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
