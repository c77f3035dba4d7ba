//! New documents that have the natural id of one from another source. They could be updates, or other things.

use foldhash::HashSet;

use super::ambiguity::{Ambiguity, Example};
use super::changes::{Action, Changes};
use super::contents::Contents;
use super::incoming::{Incoming, IncomingId, SourceIndex};
use super::policy::{Mode, Policy};
use super::stored::{DocumentId, Stored};
use crate::rules::document::identity::NaturalHash;

/// A document that a source with unique ids holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct IdOwner {
    id: NaturalHash,
    /// `None` for a stored document.
    added_as: Option<IncomingId>,
    document: DocumentId,
}

pub fn check_clashes(
    contents: &Contents,
    policy: &Policy,
    changes: &mut Changes,
) -> Result<(), Ambiguity> {
    let stored = contents.stored;
    let incoming = contents.incoming;
    let sources = incoming.sources.indices();
    let asking = Vec::from_iter(sources.filter(|&source| policy.mode_of(source) != Mode::Append));
    if changes.counts.added == 0
        || asking.is_empty()
        || (stored.holders.is_empty() && incoming.sources.len() == 1)
    {
        return Ok(());
    }
    let owners = owners(stored, incoming, changes);
    for source in asking {
        let mut pairs = Vec::new();
        if !(changes.sources[source].has_unique_ids && stored.sources[source].had_unique_ids) {
            continue;
        }
        let brought: HashSet<DocumentId> = if owners.is_empty() {
            HashSet::default()
        } else {
            incoming
                .good(source)
                .map(|arrival| changes.fates[arrival].document)
                .filter(|&document| document < stored.next)
                .collect()
        };
        for (arrival, id) in additions(stored, incoming, changes, source) {
            let is_rival = |owner: &&IdOwner| match owner.added_as {
                Some(earlier) => {
                    let their_source = incoming.source_of(earlier);
                    their_source < source
                        && contents.of_arrival(their_source, earlier)
                            != contents.of_arrival(source, arrival)
                }
                None => {
                    let is_ours = brought.contains(&owner.document)
                        || (stored.sources[source].position(owner.document).is_some()
                            && !changes.replaced.contains(owner.document));
                    !is_ours
                        && (changes.replaced.contains(owner.document)
                            || contents.of_document(owner.document)
                                != contents.of_arrival(source, arrival))
                }
            };
            let first = owners.partition_point(|owner| owner.id < id);
            let mut namesakes = owners[first..].iter().take_while(|owner| owner.id == id);
            if let Some(rival) = namesakes.find(is_rival) {
                let stored = Example::Stored(rival.document);
                pairs.push((rival.added_as.map_or(stored, Example::Incoming), arrival));
            }
        }
        if policy.is_partition() {
            for (_, arrival) in pairs {
                changes.note_same_id(source, arrival);
            }
        } else if !pairs.is_empty() {
            let mut sources = changes.sources.iter();
            let could_be_key =
                sources.all(|source| source.has_unique_ids && !source.repeats_an_id());
            return Err(Ambiguity::same_id(pairs, could_be_key));
        }
    }
    Ok(())
}

fn additions<'a>(
    stored: &'a Stored,
    incoming: &'a Incoming,
    changes: &'a Changes,
    source: SourceIndex,
) -> impl Iterator<Item = (IncomingId, NaturalHash)> + 'a {
    let added = incoming
        .good(source)
        .filter(|&arrival| changes.fates[arrival].action == Action::Add)
        // A repeated line is no further version.
        .filter(|&arrival| changes.fates[arrival].repeat == 0);
    added.filter_map(move |arrival| Some((arrival, stored.natural(incoming, source, arrival)?)))
}

/// Sorted by id. A version that `--sync` removes clashes with nothing.
fn owners(stored: &Stored, incoming: &Incoming, changes: &Changes) -> Vec<IdOwner> {
    let mut owners = Vec::new();
    for document in &stored.documents {
        let Some(id) = document.identity.natural() else {
            continue;
        };
        let is_vouched_for = stored
            .holders_of(document.id)
            .any(|snapshot| snapshot.has_unique_ids);
        if is_vouched_for && !changes.removed.has(document.id) {
            owners.push(IdOwner {
                id,
                added_as: None,
                document: document.id,
            });
        }
    }
    let earlier_sources = incoming.sources.indices().take(incoming.sources.len() - 1);
    for source in earlier_sources.filter(|&source| changes.sources[source].has_unique_ids) {
        for (arrival, id) in additions(stored, incoming, changes, source) {
            owners.push(IdOwner {
                id,
                added_as: Some(arrival),
                document: changes.fates[arrival].document,
            });
        }
    }
    owners.sort_unstable();
    owners
}
