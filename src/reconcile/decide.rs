//! The one function that decides a re-load, and the checks on what it would remove.

use foldhash::HashSet;

use super::ambiguity::Ambiguity;
use super::changes::{Action, Changes};
use super::clashes::check_clashes;
use super::contents::Contents;
use super::cut_off::check_cut_off;
use super::deletions::settle_deletions;
use super::file_order::check_file_order;
use super::guessed_key;
use super::incoming::{Incoming, Seen, SourceIndex};
use super::keyed::match_keyed;
use super::policy::{Mode, Policy};
use super::stored::{DocumentId, DocumentSet, Sample, Stored, has_lone_newcomer};
use super::unkeyed::Matching;
use crate::json::Tree;

/// A table with fewer documents may be halved by `--sync` without a question.
const LEAST_GUARDED: u64 = 20;

/// What the incoming documents mean for the stored ones, or why only the user can say.
pub fn reconcile(
    stored: &Stored,
    incoming: &Incoming,
    policy: &Policy,
) -> Result<Changes, Ambiguity> {
    let contents = Contents::new(stored, incoming);
    let mut changes = Changes::new(stored, incoming);
    changes.counts.skipped = incoming
        .seen
        .iter()
        .filter(|&&seen| seen == Seen::Bad)
        .count() as u64;
    if policy.is_key_guessed {
        guessed_key::check_incoming(&contents, policy)?;
    }
    let deletions = settle_deletions(&contents, &mut changes)?;
    if policy.is_keyed {
        match_keyed(&contents, &deletions, policy, &mut changes)?;
        check_file_order(&contents, &policy.ages)?;
    } else {
        Matching::new(stored, incoming, &contents, policy, &mut changes).run()?;
    }
    settle_gone(stored, policy.mode, &mut changes);
    if policy.is_key_guessed {
        guessed_key::check_updates(&contents, policy, &changes)?;
    }
    let sources = incoming.sources.indices();
    let guarded = Vec::from_iter(sources.filter(|&source| !policy.allows_removal_by(source)));
    for &source in &guarded {
        check_download(stored, incoming, policy, source, &changes)?;
        check_cut_off(stored, incoming, source, policy.mode_of(source), &changes)?;
        check_kind(stored, incoming, policy, source, &changes)?;
    }
    if policy.mode != Mode::Replace {
        check_removal(stored, &guarded, &changes)?;
    }
    if !policy.is_keyed && policy.mode != Mode::Replace {
        check_clashes(&contents, policy, &changes)?;
    }
    check_erasure(stored, incoming, &changes)?;
    deletions.remove(&mut changes);
    Ok(changes)
}

/// Removals come last, so that a document may move between the sources of one load.
fn settle_gone(stored: &Stored, mode: Mode, changes: &mut Changes) {
    let not_brought = |mut documents: Vec<DocumentId>| {
        documents.retain(|&document| !changes.brought.contains(document));
        documents.sort_unstable();
        documents.dedup();
        documents
    };
    changes.counts.gone = not_brought(changes.gone.clone()).len() as u64;
    changes.removed = if mode == Mode::Replace {
        not_brought(stored.all.clone())
    } else {
        let sources = stored.sources.iter().zip(&changes.sources);
        let released = sources.flat_map(|(source, changes)| {
            let documents = changes.released.iter();
            documents.map(|&document| (source.id, document))
        });
        let mut removed = not_brought(released.clone().map(|(_, document)| document).collect());
        if !stored.holders.is_empty() {
            let released: HashSet<_> = released.collect();
            removed.retain(|&document| {
                let mut holders = stored.holders_of(document);
                holders.all(|holder| released.contains(&(holder.source, document)))
            });
        }
        removed
    };
    changes.counts.removed = changes.removed.len() as u64;
}

/// Documents must not give way to an error message that was saved in their place.
fn check_download(
    stored: &Stored,
    incoming: &Incoming,
    policy: &Policy,
    source: SourceIndex,
    changes: &Changes,
) -> Result<(), Ambiguity> {
    let mut arrivals = incoming.good(source);
    let (Some(old), Some(arrival), None) = (
        stored.sources[source].sample,
        arrivals.next(),
        arrivals.next(),
    ) else {
        return Ok(());
    };
    let fate = changes.fates[arrival];
    let was_held = stored.sources[source].position(fate.document).is_some();
    if changes.removed.is_empty() || (was_held && !has_lone_newcomer(&stored.sources[source].held))
    {
        return Ok(());
    }
    let new = incoming.sources[source].fields;
    let shared = old.fields.count_shared(&new);
    let known = old.fields.count();
    let has_id = policy.is_keyed || stored.natural(incoming, source, arrival).is_some();
    // One new source among several may well be somewhat unlike the table.
    let is_one_of_many = stored.sources[source].held.is_empty() && incoming.sources.len() > 1;
    let is_unlike = if has_id {
        old.documents > 1 && known > 0 && new.count() > 0 && shared == 0
    } else if is_one_of_many {
        known > 0 && shared == 0
    } else {
        let lacks_fields = known > 0 && (shared == 0 || (old.documents > 1 && shared * 2 <= known));
        lacks_fields || (old.identified == old.documents && shared < known.max(1))
    };
    if is_unlike {
        return Err(Ambiguity::FailedDownload { arrival });
    }
    Ok(())
}

/// Documents must not give way to others of another kind.
fn check_kind(
    stored: &Stored,
    incoming: &Incoming,
    policy: &Policy,
    source: SourceIndex,
    changes: &Changes,
) -> Result<(), Ambiguity> {
    let Some(Sample { fields: old, .. }) = stored.sources[source].sample else {
        return Ok(());
    };
    let new = incoming.sources[source].fields;
    let shared = old.count_shared(&new);
    let fates = incoming.good(source).map(|arrival| changes.fates[arrival]);
    if fates.clone().any(|fate| !fate.is_written()) {
        return Ok(());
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
    // One document with few fields says less than several.
    let lost = 1 + lost.count() as u64;
    let evidence = fewer + u32::from(lost > 1);
    if fewer > 0 && ((evidence >= 2 && shared * 4 <= fewer) || (evidence >= 3 && shared == 1)) {
        return Err(Ambiguity::OtherFields {
            source,
            earlier,
            lost,
        });
    }
    Ok(())
}

/// `guarded` are the sources whose removals the user has not allowed.
fn check_removal(
    stored: &Stored,
    guarded: &[SourceIndex],
    changes: &Changes,
) -> Result<(), Ambiguity> {
    let mut doubtful = DocumentSet::default();
    let released = guarded
        .iter()
        .flat_map(|&source| &changes.sources[source].released);
    let removed = released.filter(|document| changes.removed.binary_search(document).is_ok());
    let count = removed
        .filter(|&&document| doubtful.insert(document))
        .count() as u64;
    let left = (stored.count + changes.counts.added).saturating_sub(count);
    if stored.count >= LEAST_GUARDED && left * 2 < stored.count {
        return Err(Ambiguity::MassRemoval {
            removed: changes.counts.removed,
            stored: stored.count,
        });
    }
    Ok(())
}

/// Under `--schema ignore`, a dropped value must not take a stored one with it.
fn check_erasure(stored: &Stored, incoming: &Incoming, changes: &Changes) -> Result<(), Ambiguity> {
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
            return Err(Ambiguity::Erasure {
                arrival: *arrival,
                path: path.clone(),
            });
        }
    }
    Ok(())
}
