//! Numbers equal documents, so that each has an id of its own.

use index_vec::IndexVec;

use crate::json::DuplicateCounter;
use crate::reconcile::{Incoming, IncomingId};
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
