//! New documents that have the natural id of one from another source. They could be updates, or other things.

use foldhash::HashSet;

use super::ambiguity::{Ambiguity, Example};
use super::changes::{Changes, Fate};
use super::contents::Contents;
use super::incoming::{IncomingId, SourceIndex};
use super::policy::{Mode, Policy};
use super::stored::DocumentId;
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
    let owners = owners(contents, changes);
    for source in asking {
        let mut pairs = Vec::new();
        if !(changes.sources[source].has_unique_ids && stored.sources[source].had_unique_ids) {
            continue;
        }
        let mut brought = HashSet::default();
        if !owners.is_empty() {
            let documents = incoming.good(source).map(|one| changes.fates[one].document);
            brought.extend(documents.filter(|&document| document < stored.next));
        }
        for (arrival, id) in additions(contents, changes, source) {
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
    contents: &'a Contents,
    changes: &'a Changes,
    source: SourceIndex,
) -> impl Iterator<Item = (IncomingId, NaturalHash)> + 'a {
    // A repeated line is no further version.
    let is_version = |fate: Fate| fate.is_added() && fate.repeat == 0;
    let arrivals = contents.incoming.good(source);
    let added = arrivals.filter(move |&arrival| is_version(changes.fates[arrival]));
    added.filter_map(move |arrival| Some((arrival, contents.natural(source, arrival)?)))
}

/// Sorted by id. A version that `--sync` removes clashes with nothing.
fn owners(contents: &Contents, changes: &Changes) -> Vec<IdOwner> {
    let stored = contents.stored;
    let incoming = contents.incoming;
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
        for (arrival, id) in additions(contents, changes, source) {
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
