//! The diff of Delta tables, from the versions that two loads left of them.

use foldhash::HashMap;

use super::loads::{DiffOptions, EarlierStates, LoadPair, diff_loads};
use super::outcome::Diff;
use super::stored_side::StoredSide;
use crate::base::error::Result;
use crate::reconcile::DocumentId;
use crate::store::catalog::{Catalog, Documents, Root, RootId};
use crate::store::lake::Lake;

pub fn diff_lake(lake: &Lake, options: &DiffOptions) -> Result<Diff> {
    diff_loads(&Catalog::open(lake)?, lake, options).map_err(|error| lake.explain(error))
}

impl EarlierStates for Lake {
    /// Only opening the versions shows whether they are still there.
    fn require(&self, _: &Root, _: LoadPair) -> Result<()> {
        Ok(())
    }

    fn sides(&self, root: &Root, [from, to]: LoadPair) -> Result<[StoredSide; 2]> {
        let roots = std::slice::from_ref(root);
        let old = self.as_of(from, roots)?;
        let new = self.as_of(to, roots)?;
        old.number_alike(&new, root.id)?;
        let old = Catalog::open(&old)?;
        let new = Catalog::open(&new)?;
        let documents = differing_entries([&old, &new], root.id)?;
        Ok([
            StoredSide::read(&old, root, &documents, from)?,
            StoredSide::read(&new, root, &documents, to)?,
        ])
    }
}

/// The documents that only one of the ledgers has, or that they have from different loads. Sorted.
fn differing_entries(states: [&Catalog; 2], root: RootId) -> Result<Vec<DocumentId>> {
    let mut loads: HashMap<DocumentId, i64> = HashMap::default();
    for db in states {
        if !db.state.filled.contains(&root) {
            continue;
        }
        db.store.entries(root, Documents::All, &mut |entry| {
            if loads.insert(entry.document, entry.changed_load) == Some(entry.changed_load) {
                loads.remove(&entry.document);
            }
            Ok(())
        })?;
    }
    let mut documents = Vec::from_iter(loads.into_keys());
    documents.sort_unstable();
    Ok(documents)
}
