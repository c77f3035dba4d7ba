//! Documents that mark their key as deleted. They contend with the key's other versions, and are never stored.

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use super::ambiguity::Ambiguity;
use super::changes::{Action, Changes};
use super::contents::{ContentId, Contents};
use super::evidence::{Declared, Evidence, Removals, warrant};
use super::incoming::IncomingId;
use super::policy::Mode;

/// What the deletions of a load come to.
#[derive(Default)]
pub struct SettledDeletions {
    /// The deletions, and the versions that they outdo. The rest of the load takes no account of them.
    pub void: FixedBitSet,
    /// The stored documents that go.
    pub documents: Removals,
}

pub fn settle_deletions(
    contents: &Contents,
    mode: Mode,
    changes: &mut Changes,
) -> Result<SettledDeletions, Ambiguity> {
    let stored = contents.stored;
    let incoming = contents.incoming;
    let mut deletions = SettledDeletions::default();
    for (key, versions) in versions_of_deleted_keys(contents) {
        let document = contents.stored_version(key);
        let mut winner = versions[0];
        for &arrival in &versions[1..] {
            if contents.supersedes(arrival, key, contents.recency(winner, key))? {
                winner = arrival;
            }
        }
        let id = incoming.identity(winner).map(|identity| identity.id);
        let earlier_deletion = id.and_then(|id| stored.deletions.get(&id));
        let earlier = document.map_or(earlier_deletion, |_| contents.stored_recency(key));
        let is_news = contents.supersedes(winner, key, earlier)?;
        let is_deleted = if incoming.is_deletion(winner) {
            is_news || document.is_none()
        } else {
            !is_news && document.is_none()
        };
        for &arrival in &versions {
            if incoming.is_deletion(arrival) {
                deletions.void.grow_and_insert(arrival.index());
            } else if is_deleted {
                deletions.void.grow_and_insert(arrival.index());
                changes.counts.superseded += u64::from(arrival != winner);
                changes.counts.outdated += u64::from(arrival == winner);
            }
        }
        if !incoming.is_deletion(winner) {
            continue;
        }
        if !is_news {
            changes.counts.outdated += 1;
            continue;
        }
        let warrant = warrant(Evidence::Declared(Declared::Deletion), mode);
        if let (Some(document), Some(warrant)) = (document, warrant) {
            changes.fates[winner].action = Action::Remove;
            deletions.documents.push(document.id, warrant);
        }
        if let (Some(id), Some(recency)) = (id, contents.recency(winner, key))
            && earlier_deletion != Some(recency)
        {
            changes.deletions.push((id, recency.clone()));
        }
    }
    Ok(deletions)
}

/// For each key that this load or an earlier one deletes, all of its arrivals; in the order of the first.
fn versions_of_deleted_keys(contents: &Contents) -> Vec<(ContentId, Vec<IncomingId>)> {
    let stored = contents.stored;
    let incoming = contents.incoming;
    if incoming.deletions.is_empty() && stored.deletions.is_empty() {
        return Vec::new();
    }
    let with_key = |(source, arrival)| Some((contents.of_arrival(source, arrival)?, arrival));
    let arrivals = incoming.all_good().filter_map(with_key);
    let mut by_key: HashMap<ContentId, Vec<IncomingId>> = HashMap::default();
    for (key, arrival) in arrivals.clone() {
        let identity = incoming.identity(arrival);
        let was_deleted = identity.is_some_and(|own| stored.deletions.contains_key(&own.id));
        if was_deleted || incoming.is_deletion(arrival) {
            by_key.entry(key).or_default();
        }
    }
    for (key, arrival) in arrivals {
        if let Some(versions) = by_key.get_mut(&key) {
            versions.push(arrival);
        }
    }
    let mut keys = Vec::from_iter(by_key);
    keys.sort_unstable_by_key(|(_, versions)| versions[0]);
    keys
}
