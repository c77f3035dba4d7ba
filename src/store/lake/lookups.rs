//! A root's ledger and holdings in memory: as much of them as a command has needed so far.

use std::cell::RefMut;
use std::collections::hash_map;
use std::rc::Rc;
use std::sync::Arc;

use arrow_array::RecordBatch;

use super::catalog_files::{Numbering, RootLedger, StoredHoldings, ledger_list, lookup};
use super::files::{Whereabouts, id_hash, natural_hash};
use super::state::LakeFormat;
use super::transaction::Lake;
use crate::base::error::Result;
use crate::json::hash::ShortDigest;
use crate::reconcile::{DocumentId, HoldingChange};
use crate::rows::columnar::Cells;
use crate::rules::document::identity::NaturalHash;
use crate::store::catalog::{Documents, Entry, RootId};

/// For more than this share of the documents, or after so many look-ups, reading the whole ledger is quicker.
const LARGEST_SHARE: u64 = 4;
const MOST_LOOKUPS: u32 = 16;

impl Lake {
    pub(super) fn numbering(&self, root: RootId) -> Result<Arc<Numbering>> {
        let mut all = self.cache.numberings.borrow_mut();
        if let hash_map::Entry::Vacant(vacant) = all.entry(root) {
            let next = self.root(root).next_number;
            let numbering = Numbering::of(&[&self.tables], root, &ledger_list(root), next)?;
            vacant.insert(Arc::new(numbering));
        }
        Ok(Arc::clone(&all[&root]))
    }

    pub(super) fn set_numbering(&self, root: RootId, numbering: Arc<Numbering>) {
        self.cache.numberings.borrow_mut().insert(root, numbering);
        self.forget_ledger(root);
    }

    /// Call it when the ledger's files have changed.
    pub(super) fn forget_ledger(&self, root: RootId) {
        self.cache.ledgers.borrow_mut().remove(&root);
    }

    pub(super) fn count_documents(&self, root: RootId) -> Result<u64> {
        self.tables.count_rows(&ledger_list(root))
    }

    fn known_ledger(&self, root: RootId) -> Result<Rc<RootLedger>> {
        match self.cache.ledgers.borrow().get(&root) {
            Some(known) => Ok(Rc::clone(known)),
            None => Ok(Rc::new(RootLedger::unread(self.numbering(root)?))),
        }
    }

    fn keep_ledger(&self, root: RootId, ledger: RootLedger) -> Rc<RootLedger> {
        let ledger = Rc::new(ledger);
        let mut all = self.cache.ledgers.borrow_mut();
        all.insert(root, Rc::clone(&ledger));
        ledger
    }

    fn add_entries(&self, root: RootId, rows: &[RecordBatch]) -> Result<Rc<RootLedger>> {
        Ok(self.keep_ledger(root, self.known_ledger(root)?.with_more(rows)?))
    }

    /// All of it.
    pub(super) fn ledger(&self, root: RootId) -> Result<Rc<RootLedger>> {
        let known = self.known_ledger(root)?;
        if known.is_whole {
            return Ok(known);
        }
        let whole = RootLedger::read(&self.tables, root, Some(Arc::clone(&known.numbering)))?;
        Ok(self.keep_ledger(root, whole))
    }

    /// A ledger that has at least these documents.
    pub(super) fn ledger_of(
        &self,
        root: RootId,
        documents: &[DocumentId],
    ) -> Result<Rc<RootLedger>> {
        let known = self.known_ledger(root)?;
        if known.is_whole {
            return Ok(known);
        }
        let lacking = documents.iter().filter(|&&document| !known.has(document));
        let numbers = Vec::from_iter(lacking.map(|&document| known.numbering.number(document)));
        if numbers.is_empty() {
            return Ok(known);
        }
        let are_many = numbers.len() as u64 * LARGEST_SHARE > self.count_documents(root)?;
        if are_many || known.lookups >= MOST_LOOKUPS {
            return self.ledger(root);
        }
        self.add_entries(root, &lookup::with_numbers(&self.tables, root, &numbers)?)
    }

    /// Some documents in stored order, and a ledger that has them.
    pub(super) fn select(
        &self,
        root: RootId,
        documents: Documents,
    ) -> Result<(Vec<DocumentId>, Rc<RootLedger>)> {
        let known = self.known_ledger(root)?;
        let documents = match documents {
            Documents::All => self.ledger(root)?.documents().collect(),
            Documents::These(documents) => documents.to_vec(),
            Documents::Latest(count) if known.is_whole => {
                let mut latest = Vec::from_iter(known.documents().rev().take(count));
                latest.reverse();
                latest
            }
            Documents::Latest(count) => {
                let numbers = lookup::latest_numbers(&self.tables, root, count)?.into_iter();
                Vec::from_iter(numbers.filter_map(|number| known.numbering.document(number)))
            }
        };
        let ledger = self.ledger_of(root, &documents)?;
        Ok((documents, ledger))
    }

    /// The documents that may have one of these ids or natural ids.
    pub(super) fn find_documents(
        &self,
        root: RootId,
        ids: &[ShortDigest],
        naturals: &[NaturalHash],
    ) -> Result<Vec<DocumentId>> {
        let mut hashes = Vec::from_iter(ids.iter().map(id_hash));
        hashes.extend(naturals.iter().copied().map(natural_hash));
        let mut documents = Vec::new();
        if hashes.is_empty() {
            return Ok(documents);
        }
        let rows = lookup::with_hashes(&self.tables, root, &hashes)?;
        let known = self.known_ledger(root)?;
        for batch in &rows {
            let numbers = Cells::of(batch, "number")?;
            let numbers = (0..batch.num_rows()).map(|row| numbers.integer(row));
            documents.extend(numbers.filter_map(|number| known.numbering.document(number)));
        }
        if !known.is_whole {
            self.add_entries(root, &rows)?;
        }
        Ok(documents)
    }

    /// A document's entry, marked as damaged if an audit has found it so.
    pub(super) fn entry(&self, ledger: &RootLedger, document: DocumentId) -> Option<Entry> {
        let is_damaged = self.cache.damaged.borrow().contains(&document);
        Some(Entry {
            is_damaged,
            is_lost: is_damaged,
            ..ledger.entry(document)?
        })
    }

    /// Where the rows of some documents are. Once another program has changed rows, they may be anywhere.
    pub(super) fn whereabouts(
        &self,
        root: RootId,
        documents: &[DocumentId],
    ) -> Result<Whereabouts> {
        if self.root(root).needs_audit {
            return Ok(Whereabouts::default());
        }
        Ok(self.ledger_of(root, documents)?.whereabouts(documents))
    }

    /// The first call must come while the ledger is as it was found.
    pub(super) fn holdings(&self, root: RootId) -> Result<RefMut<'_, StoredHoldings>> {
        let mut all = self.cache.holdings.borrow_mut();
        if let hash_map::Entry::Vacant(vacant) = all.entry(root) {
            let written_by = match self.format {
                _ if !self.recalls_sources => Some(i64::MAX),
                LakeFormat::Parquet => Some(0),
                LakeFormat::Delta if self.root(root).has_whole_holdings => None,
                LakeFormat::Delta => Some(self.root(root).holdings_load),
            };
            vacant.insert(match written_by {
                Some(load) => StoredHoldings::read(&self.tables, root, &*self.ledger(root)?, load)?,
                None => StoredHoldings::unread(&self.tables, root, self.numbering(root)?),
            });
        }
        Ok(RefMut::map(all, |all| {
            all.get_mut(&root).expect("they have just been added")
        }))
    }

    /// A snapshot is never loaded into again, so it needs no holdings.
    pub(super) fn change_holdings(&self, root: RootId, change: HoldingChange) -> Result<()> {
        match self.format {
            LakeFormat::Delta => self.holdings(root)?.change(&self.tables, change),
            LakeFormat::Parquet => Ok(()),
        }
    }
}
