//! Makes the documents that a load has brought known to the lookup.

use std::sync::mpsc::sync_channel;

use super::pairs::each_in_order;
use crate::base::error::{Error, Result};
use crate::reconcile::Outcome;
use crate::store::catalog::RootId;
use crate::store::sqlite::catalog::bucket::ListedKey;
use crate::store::sqlite::catalog::lookup::{self, LookupChanges, id_hash, listing};
use crate::store::sqlite::transaction::Transaction;

const AT_ONCE: u64 = 1 << 20;

/// For a first load, of which no `DocumentWriter` has heard. Another thread sorts the listings, while this one does
/// `meanwhile`.
pub fn list_new_root(
    db: &Transaction,
    root: RootId,
    outcome: Outcome,
    meanwhile: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let list = |push: &mut dyn FnMut(ListedKey)| {
        for (arrival, fate) in outcome.changes.fates.iter_enumerated() {
            if fate.is_written()
                && let Some(id) = outcome.incoming.row_id(arrival)
            {
                push(listing(id_hash(root, &id), fate.document));
            }
        }
        each_natural_id(outcome, push);
    };
    std::thread::scope(|scope| {
        let (sender, sorted) = sync_channel(0);
        // Sending fails only if writing has, and that is the error to report.
        let send = move |listings| {
            sender
                .send(listings)
                .map_err(|_| Error::internal("nobody waits"))
        };
        scope.spawn(|| each_in_order(list, AT_ONCE, send));
        meanwhile()?;
        sorted
            .iter()
            .try_for_each(|listings| lookup::add(db, &listings))
    })
}

/// Makes the documents of each source whose natural ids are unique known by them.
pub fn list_natural_ids(db: &Transaction, outcome: Outcome) -> Result<()> {
    let list = |push: &mut dyn FnMut(ListedKey)| each_natural_id(outcome, push);
    each_in_order(list, AT_ONCE, |listings| lookup::add(db, &listings))?;
    let mut changes = LookupChanges::default();
    for (source, stored) in outcome.stored.sources.iter_enumerated() {
        if outcome.changes.sources[source].has_unique_ids
            && !stored.had_unique_ids
            && !stored.held.is_empty()
            && !outcome.incoming.sources[source].arrivals.is_empty()
        {
            changes.add_natural_ids(db, stored.id)?;
        }
    }
    changes.write(db)
}

/// Of the new holdings.
fn each_natural_id(outcome: Outcome, push: &mut dyn FnMut(ListedKey)) {
    for (source, changes) in outcome.changes.sources.iter_enumerated() {
        if !changes.has_unique_ids {
            continue;
        }
        for held in outcome.new_holdings(source) {
            if let Some(natural) = held.holding.natural {
                push(listing(natural.0.get(), held.holding.document));
            }
        }
    }
}
