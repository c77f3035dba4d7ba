//! The ledger of a lake, and what is set aside.

use std::collections::BTreeSet;

use crate::base::error::Result;
use crate::json::hash::ShortDigest;
use crate::reconcile::DocumentId;
use crate::rules::document::Overruled;
use crate::rules::document::identity::NaturalHash;
use crate::store::catalog::{Entry, Ledger, Reject, RootId, SetAside, SourceList};
use crate::store::lake::catalog_files::ledger_list;
use crate::store::lake::transaction::Lake;

impl Ledger for Lake {
    fn find_entry(&self, document: DocumentId) -> Result<Option<Entry>> {
        let is_damaged = self.cache.damaged.borrow().contains(&document);
        let entry = self.ledger(RootId::of(document))?.entry(document);
        Ok(entry.map(|entry| Entry {
            is_damaged,
            ..entry
        }))
    }

    fn last_entries(&self, root: RootId, count: usize) -> Result<Vec<Entry>> {
        self.ledger(root)?
            .documents()
            .rev()
            .take(count)
            .map(|document| self.entry(document))
            .collect()
    }

    fn each_entry(&self, root: RootId, visit: &mut dyn FnMut(Entry) -> Result<()>) -> Result<()> {
        for document in self.ledger(root)?.documents() {
            self.tables.monitor.check()?;
            self.tables.monitor.advance(1);
            visit(self.entry(document)?)?;
        }
        Ok(())
    }

    fn documents(&self, root: RootId) -> Result<Vec<DocumentId>> {
        Ok(self.ledger(root)?.documents().collect())
    }

    fn has_documents(&self, root: RootId) -> Result<bool> {
        Ok(!self.tables.files(&ledger_list(root)).is_empty())
    }

    fn next_document(&self, root: RootId) -> Result<DocumentId> {
        let numbering = self.numbering(root)?;
        Ok(numbering
            .document(self.root(root).next_number)
            .unwrap_or_default())
    }

    fn damaged(&self, root: RootId) -> Result<(u64, Vec<String>)> {
        let damaged = self.cache.damaged.borrow().clone();
        let mut count = 0;
        let mut sources = BTreeSet::new();
        for document in damaged
            .into_iter()
            .filter(|&document| RootId::of(document) == root)
        {
            count += 1;
            sources.insert(self.source_label(self.entry(document)?.source)?);
        }
        Ok((count, sources.into_iter().collect()))
    }

    /// There is no index.
    fn look_up(
        &self,
        _: RootId,
        ids: &[ShortDigest],
        naturals: &[NaturalHash],
    ) -> Result<Option<Vec<DocumentId>>> {
        Ok((ids.is_empty() && naturals.is_empty()).then(Vec::new))
    }
}

impl SetAside for Lake {
    fn keep_reject(&self, reject: &Reject) -> Result<()> {
        self.with_rejects(|rejects| rejects.keep(&self.tables, reject))
    }

    fn keep_overruled(&self, entry: &Entry, overruled: &Overruled) -> Result<()> {
        let root = RootId::of(entry.document);
        let number = self.numbering(root)?.number(entry.document);
        self.with_repeated_keys(|kept| kept.add(root, number, overruled))
    }
}
