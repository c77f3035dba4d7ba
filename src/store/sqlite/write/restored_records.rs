//! Saves the records that a restore puts back.

use foldhash::HashSet;

use crate::base::error::Result;
use crate::reconcile::HoldingChange;
use crate::store::catalog::{RestoredRecords, RootId};
use crate::store::sql::{records, sources};
use crate::store::sqlite::catalog::lookup::LookupChanges;
use crate::store::sqlite::transaction::Transaction;

/// The holdings must have been changed.
pub fn save_restored(db: &Transaction, root: RootId, records: &RestoredRecords) -> Result<()> {
    let were_unique = HashSet::from_iter(sources::with_unique_ids(db, root)?);
    records::save_restored(db, root, records)?;
    let are_unique = HashSet::from_iter(sources::with_unique_ids(db, root)?);
    let mut lookup = LookupChanges::default();
    for &source in are_unique.difference(&were_unique) {
        lookup.add_natural_ids(db, source)?;
    }
    for change in &records.holdings {
        let HoldingChange::Add(added) = change else {
            continue;
        };
        for held in added
            .iter()
            .filter(|held| are_unique.contains(&held.source))
        {
            if let Some(natural) = held.holding.natural {
                lookup.add(natural.0.get(), held.holding.document);
            }
        }
    }
    lookup.write(db)
}
