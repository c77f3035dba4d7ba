//! Documents that a key identifies. Of the versions of a key in one load only one is written, so that
//! the same input is unchanged the second time.

use super::ambiguity::{Ambiguity, Example};
use super::changes::{Action, Changes, Fate};
use super::contents::Contents;
use super::deletions::SettledDeletions;
use super::evidence::{Evidence, Warrant, warrant};
use super::guessed_key::Ownership;
use super::incoming::{Incoming, IncomingId, SourceIndex};
use super::policy::{KeyKind, Policy};
use super::stored::{DocumentId, DocumentSet, Stored};
use crate::rules::document::Recency;

/// The versions of one key so far.
#[derive(Clone, Copy)]
struct Winner {
    arrival: IncomingId,
    /// The first version to arrive, whose fate has the document's number.
    first: IncomingId,
    /// One of them is the stored version.
    is_confirmed: bool,
}

struct Versions<'a> {
    stored: &'a Stored,
    incoming: &'a Incoming,
    deletions: &'a SettledDeletions,
}

impl Versions<'_> {
    /// A source's documents that could be stored.
    fn of(&self, source: SourceIndex) -> impl Iterator<Item = IncomingId> {
        let arrivals = self.incoming.good(source);
        arrivals.filter(|arrival| !self.deletions.void.contains(arrival.index()))
    }

    /// Whether an arrival is the stored version of its key, which is at this position.
    fn is_stored(&self, arrival: IncomingId, position: usize) -> bool {
        self.stored.documents.get(position).is_some_and(|document| {
            self.incoming
                .identity(arrival)
                .is_none_or(|identity| *identity == document.identity)
        })
    }

    fn recency(&self, arrival: IncomingId, document: DocumentId) -> Option<&Recency> {
        match self.incoming.identity(arrival) {
            Some(_) => self.incoming.recency(arrival),
            None => self.stored.recencies.get(&document),
        }
    }

    fn supersedes(
        &self,
        arrival: IncomingId,
        document: DocumentId,
        earlier: Option<&Recency>,
    ) -> Result<bool, Ambiguity> {
        Recency::supersedes(self.recency(arrival, document), earlier)
            .map_err(|error| Ambiguity::Unordered { arrival, error })
    }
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
    let versions = Versions {
        stored,
        incoming,
        deletions,
    };
    // The load accounts for a deleted document, so it has not merely gone from its source.
    changes.brought.extend(&deletions.documents);
    let mut winners: Vec<Option<Winner>> = vec![None; contents.limit()];
    for source in incoming.sources.indices() {
        for arrival in versions.of(source) {
            let document = match contents.of_arrival(source, arrival) {
                Some(key) => contend(
                    &versions,
                    &mut winners[key.index()],
                    key.index(),
                    arrival,
                    changes,
                )?,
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
    // For each key that was fetched or is new, the version that the table will have, unless it is the stored one.
    let mut written: Vec<Option<IncomingId>> = vec![None; winners.len()];
    let ownership = (kind == KeyKind::Guessed).then(|| Ownership::of(contents, policy, changes));
    let mut refused = Vec::new();
    let mut weigh = |document: DocumentId, arrival: IncomingId| {
        let is_anothers = ownership
            .as_ref()
            .is_some_and(|all| all.is_anothers(document));
        let mode = policy.mode_of(incoming.source_of(arrival));
        let warrant = warrant(Evidence::of_key(kind, is_anothers), mode);
        if warrant.is_none() {
            refused.push((Example::Stored(document), arrival));
        }
        warrant
    };
    for (position, winner) in winners.into_iter().enumerate() {
        if let Some(winner) = winner
            && settle(&versions, winner, position, &mut weigh, changes)?
        {
            written[position] = Some(winner.arrival);
        }
    }
    let mut claimed = DocumentSet::default();
    for source in incoming.sources.indices() {
        hold_versions(&versions, contents, source, &written, &mut claimed, changes);
        changes.note_absences(stored, source, policy.mode_of(source), &claimed);
        for arrival in versions.of(source) {
            claimed.remove(changes.fates[arrival].document);
        }
    }
    Ok(refused)
}

/// Sets a version against the best so far, and returns their document.
fn contend(
    versions: &Versions,
    winner: &mut Option<Winner>,
    position: usize,
    arrival: IncomingId,
    changes: &mut Changes,
) -> Result<DocumentId, Ambiguity> {
    let is_confirmed = versions.is_stored(arrival, position);
    let Some(winner) = winner else {
        *winner = Some(Winner {
            arrival,
            first: arrival,
            is_confirmed,
        });
        return Ok(versions
            .stored
            .documents
            .get(position)
            .map_or_else(|| changes.next.take(), |stored| stored.id));
    };
    let document = changes.fates[winner.first].document;
    winner.is_confirmed |= is_confirmed;
    if versions.supersedes(
        arrival,
        document,
        versions.recency(winner.arrival, document),
    )? {
        winner.arrival = arrival;
    }
    Ok(document)
}

/// Sets the load's best version against the stored one, and returns whether it is written.
fn settle(
    versions: &Versions,
    winner: Winner,
    position: usize,
    weigh: &mut impl FnMut(DocumentId, IncomingId) -> Option<Warrant>,
    changes: &mut Changes,
) -> Result<bool, Ambiguity> {
    let Some(stored) = versions.stored.documents.get(position) else {
        changes.fates[winner.arrival].action = Action::Add;
        changes.counts.added += 1;
        return Ok(true);
    };
    let is_same = versions.is_stored(winner.arrival, position);
    if is_same && !stored.is_damaged {
        return Ok(false);
    }
    if !is_same
        && !versions.supersedes(
            winner.arrival,
            stored.id,
            versions.stored.recencies.get(&stored.id),
        )?
    {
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

/// A source holds every key that it brings, whichever version wins.
fn hold_versions(
    versions: &Versions,
    contents: &Contents,
    source: SourceIndex,
    written: &[Option<IncomingId>],
    claimed: &mut DocumentSet,
    changes: &mut Changes,
) {
    let Versions {
        stored, incoming, ..
    } = *versions;
    for arrival in versions.of(source) {
        let Fate {
            action, document, ..
        } = changes.fates[arrival];
        let is_first = claimed.insert(document);
        let Some(key) = contents
            .of_arrival(source, arrival)
            .filter(|_| action == Action::Nothing)
        else {
            continue;
        };
        let is_held = !is_first || stored.sources[source].position(document).is_some();
        changes.fates[arrival].action = match written[key.index()] {
            None if versions.is_stored(arrival, key.index()) && is_first => {
                changes.hold(stored, incoming, source, arrival, document)
            }
            None if versions.is_stored(arrival, key.index())
                && incoming.identity(arrival).is_some()
                && stored.sources[source].position(document).is_none() =>
            {
                Action::HoldText
            }
            _ if is_held => Action::Nothing,
            _ => Action::HoldKey,
        };
    }
}
