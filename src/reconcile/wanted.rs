//! Which parts of `Stored` a load needs, so that adding one document to a large table reads little of it.
//!
//! They are fetched in this order, since each function looks at what those before it brought.

use fixedbitset::FixedBitSet;
use foldhash::{HashMap, HashSet};

use super::incoming::{Incoming, Seen, SourceIndex};
use super::likely_key::looks_for_keys;
use super::policy::{KeyKind, Mode, Policy};
use super::stored::{DocumentId, Stored, has_lone_newcomer};
use crate::json::hash::ShortDigest;
use crate::rules::Path;
use crate::rules::document::identity::NaturalHash;
use crate::schema::survey::Identity;

pub const SAMPLE_SIZE: usize = 16;

/// For each of a source's holdings, whether its text has come, and whether it has come twice.
fn hits(stored: &Stored, incoming: &Incoming, source: SourceIndex) -> [FixedBitSet; 2] {
    let mut once = FixedBitSet::with_capacity(stored.sources[source].held.len());
    let mut twice = once.clone();
    for arrival in incoming.sources[source].ids() {
        if let Seen::Known(position) = incoming.seen[arrival]
            && once.put(position as usize)
        {
            twice.insert(position as usize);
        }
    }
    [once, twice]
}

/// The held documents whose text does not settle what becomes of them. Their equals are wanted too.
pub fn documents(stored: &Stored, incoming: &Incoming, policy: &Policy) -> Vec<DocumentId> {
    let mut wanted = Vec::new();
    if policy.is_keyed() {
        return wanted;
    }
    for (index, source) in stored.sources.iter_enumerated() {
        let [once, twice] = hits(stored, incoming, index);
        let mode = policy.mode_of(index);
        let may_be_rotated = mode == Mode::Append && !stored.has_only_grown(incoming, index);
        // Of twins it is the later that has left, whichever the text was found under. Other sources may hold either.
        let mut missing = HashSet::default();
        if mode != Mode::Append
            && let Some(last) = once.maximum()
        {
            let earlier = once.zeroes().take_while(|&position| position < last);
            missing.extend(earlier.map(|position| source.held[position].fingerprint));
        }
        for (position, holding) in source.held.iter().enumerate() {
            let is_wanted = if once[position] {
                may_be_rotated
                    || twice[position]
                    || !holding.is_current()
                    || missing.contains(&holding.fingerprint)
            } else {
                // If it is edited, another source that brings its text must add that afresh.
                stored.sources.len() > 1
                    && holding.natural.is_some()
                    && !incoming.identities.is_empty()
            };
            if is_wanted {
                wanted.push(holding.document);
            }
        }
    }
    wanted
}

/// The ids, and the natural ids, of the documents that the incoming ones could be or be versions of.
pub fn ids(
    stored: &Stored,
    incoming: &Incoming,
    policy: &Policy,
) -> (Vec<ShortDigest>, Vec<NaturalHash>) {
    let fetched = stored.documents.iter().map(|document| &document.identity);
    let identities = incoming.identities.iter().chain(fetched);
    let mut ids = Vec::from_iter(identities.clone().map(|identity| identity.id));
    ids.extend(incoming.aliases.iter().map(|&(alias, _)| alias));
    ids.sort_unstable();
    ids.dedup();
    let mut naturals = Vec::new();
    if !policy.is_keyed() {
        naturals.extend(identities.filter_map(Identity::natural));
    }
    naturals.sort_unstable();
    naturals.dedup();
    (ids, naturals)
}

/// All that a source holds, where one of its new documents equals a stored one: it may be a copy of another.
pub fn whole_sources(stored: &Stored, incoming: &Incoming, policy: &Policy) -> Vec<DocumentId> {
    let mut wanted = Vec::new();
    let identities = stored.documents.iter().map(|document| document.identity);
    let unidentified = identities.filter(|own| !policy.is_keyed() && own.natural().is_none());
    let ids: HashSet<ShortDigest> = unidentified.map(|identity| identity.id).collect();
    let is_stored = |arrival| {
        incoming
            .identity(arrival)
            .is_some_and(|own| ids.contains(&own.id))
    };
    for (index, source) in stored.sources.iter_enumerated().filter(|_| !ids.is_empty()) {
        if incoming.good(index).any(is_stored) {
            wanted.extend(source.held.iter().map(|holding| holding.document));
        }
    }
    wanted
}

/// The documents for which it matters which sources hold them.
pub fn holders(stored: &Stored, incoming: &Incoming, policy: &Policy) -> Vec<DocumentId> {
    let mut wanted = Vec::new();
    if policy.key == Some(KeyKind::Guessed) {
        wanted.extend(versions(stored, incoming));
    }
    for (index, source) in stored.sources.iter_enumerated() {
        if policy.mode_of(index) == Mode::Sync {
            let [once, _] = hits(stored, incoming, index);
            wanted.extend(once.zeroes().map(|position| source.held[position].document));
        }
    }
    if !policy.is_keyed() {
        let stored_ids = HashSet::from_iter(stored.documents.iter().map(|own| own.identity.id));
        let mut arriving = HashSet::default();
        let mut new_naturals = HashSet::default();
        for identity in &incoming.identities {
            if stored_ids.contains(&identity.id) {
                arriving.insert(identity.id);
            } else if !stored_ids.is_empty() {
                new_naturals.extend(identity.natural());
            }
        }
        let arrivals = incoming.all_good();
        let known =
            arrivals.filter_map(|(source, arrival)| stored.known(incoming, source, arrival));
        for document in known.filter_map(|holding| stored.document(holding.document)) {
            arriving.insert(document.identity.id);
            if stored.sources.len() > 1 {
                new_naturals.extend(document.identity.natural());
            }
        }
        let has_ids = ids_look_unique(incoming);
        for document in &stored.documents {
            let is_wanted = match document.identity.natural() {
                Some(id) if has_ids => new_naturals.contains(&id),
                id => {
                    arriving.contains(&document.identity.id)
                        || id.is_some_and(|id| new_naturals.contains(&id))
                }
            };
            if is_wanted {
                wanted.push(document.id);
            }
        }
    }
    wanted.sort_unstable();
    wanted.dedup();
    wanted
}

/// Whether to try with the latest of the sources that hold those alone. Each night's dump or data frame can be a new
/// source of the same documents, and reading them all would take longer every night.
///
/// The others are still needed if it does not vouch for a natural id, or if a new source does not come from it.
pub fn latest_holder_may_do(stored: &Stored, incoming: &Incoming, policy: &Policy) -> bool {
    let are_new = stored.sources.iter().all(|source| source.held.is_empty());
    are_new && !policy.is_keyed() && !policy.needs_all_holders && !picks_copies(stored, incoming)
}

/// Whether a source has a content less often than it is stored. Which copies it gets then depends on all their holders.
fn picks_copies(stored: &Stored, incoming: &Incoming) -> bool {
    let repeats = stored.documents.iter().filter(|own| own.repeat > 0);
    let mut copies = HashMap::from_iter(repeats.map(|own| (own.identity.id, 0)));
    for document in &stored.documents {
        if let Some(count) = copies.get_mut(&document.identity.id) {
            *count += 1;
        }
    }
    incoming.sources.indices().any(|source| {
        let mut brought: HashMap<ShortDigest, u32> = HashMap::default();
        let identities = incoming
            .good(source)
            .filter_map(|one| incoming.identity(one));
        for identity in identities.filter(|own| copies.contains_key(&own.id)) {
            *brought.entry(identity.id).or_default() += 1;
        }
        brought.iter().any(|(id, &count)| count < copies[id])
    })
}

/// Whether every source was parsed whole and repeats no natural id, so that ids alone say which documents are one.
fn ids_look_unique(incoming: &Incoming) -> bool {
    incoming.sources.indices().all(|source| {
        let mut ids = HashSet::default();
        incoming.good(source).all(|arrival| {
            incoming
                .identity(arrival)
                .is_some_and(|identity| identity.natural().is_none_or(|id| ids.insert(id)))
        })
    })
}

/// The keyed documents of which another version has come.
pub fn versions(stored: &Stored, incoming: &Incoming) -> Vec<DocumentId> {
    let stored_versions = HashSet::from_iter(stored.documents.iter().map(|own| own.identity));
    let arriving = incoming.identities.iter();
    let other = arriving.filter(|identity| !stored_versions.contains(identity));
    let keys: HashSet<ShortDigest> = other.map(|identity| identity.id).collect();
    documents_where(stored, |identity| keys.contains(&identity.id))
}

fn documents_where(stored: &Stored, is_wanted: impl Fn(&Identity) -> bool) -> Vec<DocumentId> {
    let documents = stored.documents.iter();
    let wanted = documents.filter(|document| is_wanted(&document.identity));
    wanted.map(|document| document.id).collect()
}

/// The documents that one which has lost a value to `--schema ignore` could replace.
pub fn erasable(stored: &Stored, incoming: &Incoming, policy: &Policy) -> Vec<DocumentId> {
    let key = |identity: &Identity| {
        if policy.is_keyed() {
            Some(Ok(identity.id))
        } else {
            identity.natural().map(Err)
        }
    };
    let retyped = incoming.retyped.iter();
    let keys = HashSet::from_iter(retyped.filter_map(|(one, _)| key(incoming.identity(*one)?)));
    documents_where(stored, |own| {
        key(own).is_some_and(|key| keys.contains(&key))
    })
}

/// Lets go of the documents that no arrival equals, and that were read for nothing else. Where most are edited, they
/// would be a quarter of a load's memory. An edit finds the version that it replaces among the holdings.
pub fn drop_unneeded(stored: &mut Stored, incoming: &Incoming, policy: &Policy) {
    if policy.is_keyed() || incoming.identities.len() * 4 < stored.documents.len() {
        return;
    }
    // Ids are hashes. One that only shares its bit with an arrival's stays, and so do its equals.
    let size = 16 * incoming.seen.len() + 1;
    let bit = |identity: &Identity| u128::from_le_bytes(identity.id) as usize % size;
    let mut arriving = FixedBitSet::with_capacity(size);
    arriving.extend(incoming.identities.iter().map(bit));
    for (source, arrival) in incoming.all_good() {
        let known = stored.known(incoming, source, arrival);
        if let Some(document) = known.and_then(|holding| stored.document(holding.document)) {
            arriving.insert(bit(&document.identity));
        }
    }
    let mut documents = std::mem::take(&mut stored.documents);
    documents.retain(|document| {
        arriving[bit(&document.identity)]
            || document.is_damaged
            || stored.holders_of(document.id).next().is_some()
            || stored.texts.contains_key(&document.id)
    });
    documents.shrink_to_fit();
    stored.documents = documents;
}

/// For each source that brings nothing known by its text: what it held, or else what it could displace.
/// Its documents are compared with those, or given `None` with the table's latest, to see whether they are of a kind.
pub fn samples(
    stored: &Stored,
    incoming: &Incoming,
    policy: &Policy,
) -> Vec<(SourceIndex, Option<Vec<DocumentId>>)> {
    let mut wanted = Vec::new();
    let mut by_key: Option<HashMap<ShortDigest, DocumentId>> = None;
    for (index, source) in stored.sources.iter_enumerated() {
        let arrivals = incoming.good(index);
        let count = arrivals.clone().count();
        let identities = arrivals.map_while(|arrival| incoming.identity(arrival));
        if policy.allows_removal_by(index) || count == 0 || identities.clone().count() < count {
            continue;
        }
        let is_displaced = has_lone_newcomer(&source.held);
        let typical = source
            .held
            .iter()
            .filter(|holding| holding.is_current() != is_displaced);
        let mut documents: Vec<DocumentId> = typical.map(|holding| holding.document).collect();
        if documents.is_empty() && policy.is_keyed() {
            let by_key = by_key.get_or_insert_with(|| {
                HashMap::from_iter(stored.documents.iter().map(|own| (own.identity.id, own.id)))
            });
            let displaced = identities.filter_map(|identity| by_key.get(&identity.id));
            documents.extend(displaced.take(SAMPLE_SIZE));
        }
        if !documents.is_empty() {
            let step = documents.len().div_ceil(SAMPLE_SIZE);
            wanted.push((index, Some(documents.into_iter().step_by(step).collect())));
        } else if count == 1 && policy.mode_of(index).removes() {
            wanted.push((index, None));
        }
    }
    wanted
}

/// The fields that could be the key of a new source.
pub fn key_fields<'a>(stored: &Stored, incoming: &'a Incoming, policy: &Policy) -> Vec<&'a Path> {
    let mut fields = Vec::new();
    for (incoming, stored) in incoming.sources.iter().zip(&stored.sources) {
        if looks_for_keys(policy) && stored.held.is_empty() {
            fields.extend(incoming.values.candidates().iter().map(|(field, _)| field));
        }
    }
    fields.sort_unstable();
    fields.dedup();
    fields
}

/// Whether the lists in wrappers are compared.
pub fn lists(stored: &Stored, incoming: &Incoming, policy: &Policy) -> bool {
    let has_earlier = stored.count > 0 || incoming.sources.len() > 1;
    let has_lone_document = incoming.sources.iter().any(|own| own.arrivals.len() == 1);
    looks_for_keys(policy) && has_earlier && has_lone_document
}
