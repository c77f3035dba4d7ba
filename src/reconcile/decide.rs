//! The one function that decides a re-load.

use foldhash::HashSet;

use super::ambiguity::Ambiguity;
use super::changes::{Changes, Outcome};
use super::clashes::check_clashes;
use super::contents::Contents;
use super::deletions::settle_deletions;
use super::evidence::{Evidence, Removals};
use super::file_order::check_file_order;
use super::guessed_key;
use super::incoming::{Incoming, Seen};
use super::keyed::match_keyed;
use super::policy::{KeyKind, Mode, Policy};
use super::stored::Stored;
use super::unkeyed::Matching;

/// What the incoming documents mean for the stored ones, or why only the user can say.
pub fn reconcile(
    stored: &Stored,
    incoming: &Incoming,
    policy: &Policy,
) -> Result<Changes, Ambiguity> {
    let contents = Contents::new(stored, incoming);
    let mut changes = Changes::new(stored, incoming);
    let bad = incoming.seen.iter().filter(|&&seen| seen == Seen::Bad);
    changes.counts.skipped = bad.count() as u64;
    if policy.key == Some(KeyKind::Guessed) {
        guessed_key::check_incoming(&contents, policy)?;
    }
    let deletions = settle_deletions(&contents, policy.mode, &mut changes)?;
    if let Some(kind) = policy.key {
        let refused = match_keyed(&contents, &deletions, kind, policy, &mut changes)?;
        check_file_order(&contents, &policy.ages)?;
        guessed_key::refuse_updates(refused, incoming, policy)?;
    } else {
        Matching::new(&contents, policy, &mut changes).run()?;
    }
    settle_gone(stored, policy.mode, &mut changes);
    let outcome = Outcome {
        stored,
        incoming,
        policy,
        changes: &changes,
    };
    outcome.check_losses()?;
    if !policy.is_keyed() && policy.mode != Mode::Replace {
        check_clashes(&contents, policy, &mut changes)?;
    }
    // The user has asked for the deletions, so no check doubts them.
    changes.removed.join([&deletions.documents]);
    changes.counts.removed = changes.removed.len() as u64;
    Ok(changes)
}

/// Removals come last, so that a document may move between the sources of one load.
fn settle_gone(stored: &Stored, mode: Mode, changes: &mut Changes) {
    let Changes { gone, brought, .. } = changes;
    gone.retain(|&document| !brought.contains(document));
    gone.sort_unstable();
    gone.dedup();
    changes.counts.gone = gone.len() as u64;

    let mut removed = Removals::of(stored.all.clone(), Evidence::ABSENCE, mode);
    removed.join(changes.sources.iter().map(|source| &source.released));
    removed.retain(|document| !changes.brought.contains(document));
    if mode != Mode::Replace && !stored.holders.is_empty() {
        let mut released = HashSet::default();
        for (source, own) in stored.sources.iter().zip(&changes.sources) {
            released.extend(own.released.iter().map(|&document| (source.id, document)));
        }
        removed.retain(|document| {
            let mut holders = stored.holders_of(document);
            holders.all(|holder| released.contains(&(holder.source, document)))
        });
    }
    changes.removed = removed;
}
