//! The one function that decides a re-load, and the checks on what it would remove.

use foldhash::HashSet;

use super::changes::{Action, Changes};
use super::clashes::check_clashes;
use super::contents::Contents;
use super::doubt::Doubt;
use super::incoming::{Incoming, Seen, SourceIndex};
use super::keyed::match_keyed;
use super::policy::{Mode, Policy};
use super::stored::{DocumentId, Sample, Stored};
use super::unkeyed::Matching;
use crate::json::Tree;

/// A table with fewer documents may be halved by `--sync` without a question.
const LEAST_GUARDED: u64 = 20;

/// What the incoming documents mean for the stored ones, or why only the user can say.
pub fn reconcile(stored: &Stored, incoming: &Incoming, policy: &Policy) -> Result<Changes, Doubt> {
    let contents = Contents::new(stored, incoming);
    let mut changes = Changes::new(stored, incoming);
    changes.counts.skipped = incoming
        .seen
        .iter()
        .filter(|&&seen| seen == Seen::Bad)
        .count() as u64;
    if policy.is_keyed {
        match_keyed(stored, incoming, &contents, policy.mode, &mut changes)?;
    } else {
        Matching::new(stored, incoming, &contents, policy, &mut changes).run()?;
    }
    settle_gone(stored, policy.mode, &mut changes);
    if !policy.allows_removal {
        for source in incoming.sources.indices() {
            check_kind(stored, incoming, policy, source, &changes)?;
        }
        check_removal(stored, policy.mode, &changes)?;
    }
    if !policy.is_keyed && matches!(policy.mode, Mode::Merge | Mode::Sync) {
        check_clashes(stored, incoming, &contents, &changes)?;
    }
    check_erasure(stored, incoming, &changes)?;
    Ok(changes)
}

/// Removals come last, so that a document may move between the sources of one load.
fn settle_gone(stored: &Stored, mode: Mode, changes: &mut Changes) {
    let mut gone: Vec<DocumentId> = changes
        .gone
        .iter()
        .copied()
        .filter(|&gone| !changes.brought.contains(gone))
        .collect();
    gone.sort_unstable();
    gone.dedup();
    match mode {
        Mode::Merge => changes.counts.gone = gone.len() as u64,
        Mode::Append => {}
        Mode::Sync => {
            let mut released = HashSet::default();
            for (source, changes) in stored
                .sources
                .iter()
                .zip(&changes.sources)
                .filter(|_| !stored.holders.is_empty())
            {
                released.extend(
                    changes
                        .released
                        .iter()
                        .map(|&document| (source.id, document)),
                );
            }
            gone.retain(|&document| {
                stored
                    .holders_of(document)
                    .all(|holder| released.contains(&(holder.source, document)))
            });
            changes.removed = gone;
        }
        Mode::Replace => {
            changes.removed = stored
                .all
                .iter()
                .copied()
                .filter(|&document| !changes.brought.contains(document))
                .collect();
        }
    }
    changes.counts.removed = changes.removed.len() as u64;
}

/// Documents must not give way to others of another kind, nor to an error message that was saved in their place.
fn check_kind(
    stored: &Stored,
    incoming: &Incoming,
    policy: &Policy,
    source: SourceIndex,
    changes: &Changes,
) -> Result<(), Doubt> {
    let Some(Sample {
        fields: old,
        documents,
        identified,
    }) = stored.sources[source].sample
    else {
        return Ok(());
    };
    let new = incoming.sources[source].fields;
    let shared = old.count_shared(&new);
    let fates = incoming.good(source).map(|arrival| changes.fates[arrival]);
    if fates.clone().any(|fate| !fate.is_written()) {
        return Ok(());
    }
    let mut arrivals = incoming.good(source);
    if let (Some(arrival), None) = (arrivals.next(), arrivals.next())
        && policy.mode.removes()
        && !policy.is_keyed
        && !changes.removed.is_empty()
        && stored.natural(incoming, source, arrival).is_none()
    {
        let lacks_fields =
            old.count() > 0 && shared * 2 < old.count() && (documents > 1 || shared == 0);
        if lacks_fields || (identified == documents && shared < old.count().max(1)) {
            return Err(Doubt::FailedDownload { arrival });
        }
    }
    let is_removed = |document: &&DocumentId| changes.removed.binary_search(document).is_ok();
    let removed = changes.sources[source]
        .released
        .iter()
        .filter(is_removed)
        .copied();
    let mut lost = fates
        .filter(|fate| fate.action == Action::Update)
        .map(|fate| fate.document)
        .chain(removed);
    let fewer = old.count().min(new.count());
    let Some(earlier) = lost.next().filter(|_| policy.mode != Mode::Replace) else {
        return Ok(());
    };
    let is_telling = fewer >= 2 || (fewer == 1 && lost.next().is_some());
    if is_telling && (shared * 4 <= fewer || (shared == 1 && fewer >= 3)) {
        return Err(Doubt::OtherFields { source, earlier });
    }
    Ok(())
}

fn check_removal(stored: &Stored, mode: Mode, changes: &Changes) -> Result<(), Doubt> {
    let left = (stored.count + changes.counts.added).saturating_sub(changes.counts.removed);
    if mode == Mode::Sync && stored.count >= LEAST_GUARDED && left * 2 < stored.count {
        return Err(Doubt::MassRemoval {
            removed: changes.counts.removed,
            stored: stored.count,
        });
    }
    Ok(())
}

/// Under `--schema ignore`, a dropped value must not take a stored one with it.
fn check_erasure(stored: &Stored, incoming: &Incoming, changes: &Changes) -> Result<(), Doubt> {
    let mut old = Tree::default();
    for (arrival, retyped) in &incoming.retyped {
        let fate = changes.fates[*arrival];
        let text = stored
            .texts
            .get(&fate.document)
            .filter(|_| fate.action == Action::Update);
        if text.is_some_and(|text| old.parse(text).is_ok())
            && let Some((path, _)) = retyped
                .iter()
                .find(|(path, left)| path.count_values(&old) > *left)
        {
            return Err(Doubt::Erasure {
                arrival: *arrival,
                path: path.clone(),
            });
        }
    }
    Ok(())
}
