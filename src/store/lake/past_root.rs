//! One root table of an earlier lake, for a restore.

use foldhash::HashMap;

use super::transaction::Lake;
use crate::base::error::{Error, Result};
use crate::json::hash::ShortDigest;
use crate::reconcile::{DocumentSet, Membership, SourceId};
use crate::rows::assembler::Completeness;
use crate::rules::document::Recency;
use crate::store::catalog::{
    Documents, Entry, Past, PastRoot, PastVersion, Root, RootId, Store, VisitVersion,
};

pub struct LakePast {
    lake: Lake,
    root: RootId,
}

impl LakePast {
    /// Nothing of the root may have been read from `present` yet.
    pub fn open(present: &Lake, root: &Root, load: i64) -> Result<Self> {
        let roots = std::slice::from_ref(root);
        let lake = present.as_of(load, roots)?;
        present.number_alike(&lake, root.id)?;
        lake.audit_changed(roots, true)?;
        let root = root.id;
        Ok(Self { lake, root })
    }
}

impl Past for LakePast {
    fn root(&self) -> Result<PastRoot> {
        let state = self.lake.root(self.root);
        let was_there = !state.schema.tables.is_empty();
        let mut sources = self.lake.state.borrow().sources.clone();
        sources.retain(|source| source.root == self.root);
        Ok(PastRoot {
            root: was_there.then(|| state.root.clone()),
            schema: was_there.then(|| state.schema.clone()),
            sources,
            // A document whose id is another now counts as changed.
            was_laid_out: false,
            is_incomplete: false,
        })
    }

    fn is_unchanged(&self, now: &Entry) -> Result<bool> {
        let ledger = self.lake.ledger(self.root)?;
        Ok(self.lake.entry(&ledger, now.document).is_some_and(|then| {
            (&then.id, &then.digest) == (&now.id, &now.digest)
                && then.changed_load == now.changed_load
                && (then.is_damaged || !now.is_damaged)
        }))
    }

    fn versions(&self, unchanged: &DocumentSet, visit: &mut VisitVersion) -> Result<()> {
        let lake = &self.lake;
        let mut documents = lake.documents(self.root)?;
        documents.retain(|&document| !unchanged.contains(document));
        let schema = lake.root(self.root).schema.clone();
        let documents = Documents::These(&documents);
        lake.read(self.root, &schema, documents, &mut |entry, reader| {
            let found = reader.next(&entry)?;
            if entry.is_damaged || found == Completeness::Incomplete {
                let message = format!(
                    "after load {} the document {} of {} was damaged, so it cannot be put back",
                    lake.last_load,
                    entry.label(),
                    schema.root
                );
                return Err(Error::database(message).hint("choose another load"));
            }
            if found == Completeness::Missing {
                return Ok(());
            }
            let lacks_origin = false;
            visit(
                PastVersion {
                    entry,
                    lacks_origin,
                },
                &reader.text,
            )
        })
    }

    fn holdings_of(&self, source: SourceId) -> Result<Vec<Membership>> {
        let mut holdings = self.lake.holdings(self.root)?;
        holdings.fetch_source(&self.lake.tables, source)?;
        let held = holdings.fetched.of_source(source);
        let all = held.flat_map(|holding| holdings.fetched.of_document(holding.document));
        Ok(all.filter(|held| held.source == source).copied().collect())
    }

    fn deletions(&self, field: &str) -> Result<HashMap<ShortDigest, Recency>> {
        self.lake.deletions(self.root, field, None)
    }
}
