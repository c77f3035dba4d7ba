//! Which documents have rows. Equal ones are numbered, so that each has an id of its own.

use index_vec::IndexVec;

use crate::base::error::{Error, Result};
use crate::json::DuplicateCounter;
use crate::passes::Feed;
use crate::reconcile::{
    Action, Ambiguity, Incoming, IncomingId, Policy, Stored, StoredSource, reconcile,
};
use crate::schema::plan::Plan;

/// For each good document, the number of equal ones before it.
pub type Repeats = IndexVec<IncomingId, Option<u32>>;

/// Each source is numbered by itself, unless there is a `shared` counter for all of them.
pub fn number_duplicates(
    plan: &Plan,
    incoming: &Incoming,
    mut shared: Option<&mut DuplicateCounter<[u8; 16]>>,
) -> Repeats {
    let mut repeats = Repeats::new();
    for source in &incoming.sources {
        let mut own = DuplicateCounter::default();
        let counter = shared.as_deref_mut().unwrap_or(&mut own);
        for arrival in source.ids() {
            repeats.push(match incoming.identity(arrival) {
                None => None,
                Some(_) if incoming.is_deletion(arrival) => None,
                // The versions of one key have one id.
                Some(_) if plan.is_keyed() => Some(0),
                Some(identity) => Some(counter.count(identity.id)),
            });
        }
    }
    repeats
}

/// The documents that a load would add to an empty table.
pub fn last_versions(feed: &Feed, plan: &Plan, incoming: &Incoming) -> Result<Repeats> {
    let nothing = Stored {
        sources: feed.jobs.iter().map(|_| StoredSource::default()).collect(),
        ..Stored::default()
    };
    let policy = Policy::new(&plan.schema.root, &plan.rules);
    let at = |error: Error, arrival| {
        error.at(
            &feed.jobs[incoming.source_of(arrival)].label,
            incoming.lines[arrival],
            None,
        )
    };
    let changes = reconcile(&nothing, incoming, &policy).map_err(|ambiguity| match ambiguity {
        Ambiguity::Unordered { arrival, error } => at(error, arrival),
        Ambiguity::GuessedKeyRepeats { second, .. } => {
            let error =
                Error::input("an earlier document has the same value of the key that --tidy chose");
            at(error.hint("name the key with --key"), second)
        }
        _ => Error::internal("an empty table has raised a doubt"),
    })?;
    let fates = changes.fates.iter();
    Ok(fates
        .map(|fate| (fate.action == Action::Add).then_some(fate.repeat))
        .collect())
}
