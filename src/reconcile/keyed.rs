//! Documents that a key identifies. Of the versions of a key in one load only one is written, so that
//! the same input is unchanged the second time.

use fixedbitset::FixedBitSet;

use super::ambiguity::{Ambiguity, Example};
use super::changes::{Action, Changes};
use super::contents::{ContentId, Contents};
use super::deletions::SettledDeletions;
use super::evidence::{Evidence, Warrant, warrant};
use super::guessed_key::Ownership;
use super::incoming::{IncomingId, SourceIndex};
use super::policy::{KeyKind, Policy};
use super::stored::{DocumentId, DocumentSet};

/// The versions of one key so far.
#[derive(Clone, Copy)]
struct Winner {
    arrival: IncomingId,
    /// The first version to arrive, whose fate has the document's number.
    first: IncomingId,
    /// One of them is the stored version.
    is_confirmed: bool,
}

/// Whether an arrival is the stored version of its key.
fn is_stored(contents: &Contents, arrival: IncomingId, key: ContentId) -> bool {
    let stored = contents.stored_version(key);
    stored.is_some_and(|stored| contents.version(arrival, key) == Some(&stored.identity))
}

/// Returns the updates for which the key is not evidence enough.
pub fn match_keyed(
    contents: &Contents,
    deletions: &SettledDeletions,
    kind: KeyKind,
    policy: &Policy,
    changes: &mut Changes,
) -> Result<Vec<(Example, IncomingId)>, Ambiguity> {
    let stored = contents.stored;
    let incoming = contents.incoming;
    // A source's documents that could be stored.
    let versions_of = |source| {
        let arrivals = incoming.good(source);
        arrivals.filter(|arrival| !deletions.void.contains(arrival.index()))
    };
    // The load accounts for a deleted document, so it has not merely gone from its source.
    changes.brought.extend(&deletions.documents);
    let mut winners: Vec<Option<Winner>> = vec![None; contents.limit()];
    for source in incoming.sources.indices() {
        for arrival in versions_of(source) {
            let document = match contents.of_arrival(source, arrival) {
                Some(key) => contend(contents, &mut winners[key.index()], key, arrival, changes)?,
                None => stored
                    .known(incoming, source, arrival)
                    .map(|holding| holding.document)
                    .unwrap_or_default(),
            };
            changes.fates[arrival].document = document;
            if !changes.brought.insert(document) {
                changes.counts.superseded += 1;
            } else if document < stored.next {
                changes.counts.unchanged += 1;
            }
        }
    }
    // The keys of which the table will have another version than the stored one.
    let mut written = FixedBitSet::with_capacity(winners.len());
    let ownership = (kind == KeyKind::Guessed).then(|| Ownership::of(contents, policy, changes));
    let mut refused = Vec::new();
    let mut weigh = |document: DocumentId, arrival: IncomingId| {
        let is_anothers = ownership.iter().any(|all| all.is_anothers(document));
        let mode = policy.mode_of(incoming.source_of(arrival));
        let warrant = warrant(Evidence::of_key(kind, is_anothers), mode);
        if warrant.is_none() {
            refused.push((Example::Stored(document), arrival));
        }
        warrant
    };
    for (position, winner) in winners.into_iter().enumerate() {
        if let Some(winner) = winner
            && settle(
                contents,
                winner,
                ContentId::new(position),
                &mut weigh,
                changes,
            )?
        {
            written.insert(position);
        }
    }
    let mut claimed = DocumentSet::default();
    for source in incoming.sources.indices() {
        for arrival in versions_of(source) {
            let is_first = claimed.insert(changes.fates[arrival].document);
            hold_version(contents, source, arrival, is_first, &written, changes);
        }
        changes.note_absences(stored, source, policy.mode_of(source), &claimed);
        for arrival in versions_of(source) {
            claimed.remove(changes.fates[arrival].document);
        }
    }
    Ok(refused)
}

/// Sets a version against the best so far, and returns their document.
fn contend(
    contents: &Contents,
    winner: &mut Option<Winner>,
    key: ContentId,
    arrival: IncomingId,
    changes: &mut Changes,
) -> Result<DocumentId, Ambiguity> {
    let is_confirmed = is_stored(contents, arrival, key);
    let Some(winner) = winner else {
        *winner = Some(Winner {
            arrival,
            first: arrival,
            is_confirmed,
        });
        let stored = contents.stored_version(key);
        return Ok(stored.map_or_else(|| changes.next.take(), |stored| stored.id));
    };
    winner.is_confirmed |= is_confirmed;
    if contents.supersedes(arrival, key, contents.recency(winner.arrival, key))? {
        winner.arrival = arrival;
    }
    Ok(changes.fates[winner.first].document)
}

/// Sets the load's best version against the stored one, and returns whether it is written.
fn settle(
    contents: &Contents,
    winner: Winner,
    key: ContentId,
    weigh: &mut impl FnMut(DocumentId, IncomingId) -> Option<Warrant>,
    changes: &mut Changes,
) -> Result<bool, Ambiguity> {
    let Some(stored) = contents.stored_version(key) else {
        changes.fates[winner.arrival].action = Action::Add;
        changes.counts.added += 1;
        return Ok(true);
    };
    let is_same = is_stored(contents, winner.arrival, key);
    if is_same && !stored.is_damaged {
        return Ok(false);
    }
    if !is_same && !contents.supersedes(winner.arrival, key, contents.stored_recency(key))? {
        changes.counts.unchanged -= u64::from(!winner.is_confirmed);
        changes.counts.outdated += u64::from(!winner.is_confirmed);
        return Ok(false);
    }
    let mending = is_same.then_some(Warrant::NOTHING_LOST);
    let Some(warrant) = mending.or_else(|| weigh(stored.id, winner.arrival)) else {
        return Ok(false);
    };
    changes.fates[winner.arrival].action = Action::Update(warrant);
    changes.counts.unchanged -= 1;
    changes.counts.updated += 1;
    changes.mended += u64::from(stored.is_damaged);
    Ok(true)
}

/// A source holds every key that it brings, whichever version wins. `is_first` is whether the key is new in this source.
fn hold_version(
    contents: &Contents,
    source: SourceIndex,
    arrival: IncomingId,
    is_first: bool,
    written: &FixedBitSet,
    changes: &mut Changes,
) {
    let stored = contents.stored;
    let incoming = contents.incoming;
    let fate = changes.fates[arrival];
    let key = contents.of_arrival(source, arrival);
    let Some(key) = key.filter(|_| fate.action == Action::Nothing) else {
        return;
    };
    let was_held = stored.sources[source].position(fate.document).is_some();
    let stays_stored = !written[key.index()] && is_stored(contents, arrival, key);
    changes.fates[arrival].action = if stays_stored && is_first {
        changes.hold(contents, source, arrival, fate.document)
    } else if stays_stored && !was_held && incoming.identity(arrival).is_some() {
        Action::HoldText
    } else if was_held || !is_first {
        Action::Nothing
    } else {
        Action::HoldKey
    };
}
