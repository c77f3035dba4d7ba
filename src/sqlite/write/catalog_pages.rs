//! Writes the catalog's tables that have a row for each document as pages, in a new database.

use std::collections::BTreeMap;

use super::holdings::{Outcome, new_holdings};
use crate::error::{Error, Result};
use crate::reconcile::DocumentId;
use crate::sqlite::catalog::holdings::NewHolding;
use crate::sqlite::definition::objects::Objects;
use crate::sqlite::pages::{IndexTree, PageFile, Records, TableTree};
use crate::value::Value;

pub struct CatalogPages {
    ledger: TableTree,
    holdings: IndexTree,
    holdings_by_document: IndexTree,
    lookup: IndexTree,
    lookup_entries: Vec<(i64, DocumentId)>,
    next_document: DocumentId,
    /// A key has its place from its first version, and is written at its last.
    early_entries: BTreeMap<DocumentId, Vec<u8>>,
}

impl CatalogPages {
    pub fn new(objects: &Objects, file: &PageFile) -> Result<Self> {
        let index =
            |table, name| Ok::<_, Error>(IndexTree::new(file, objects.root_page(table, name)?));
        Ok(Self {
            ledger: TableTree::new(file, objects.root_page("_denest_ledger", "_denest_ledger")?),
            holdings: index("_denest_holdings", "_denest_holdings")?,
            holdings_by_document: index("_denest_holdings", "_denest_holdings_by_document")?,
            lookup: index("_denest_lookup", "_denest_lookup")?,
            lookup_entries: Vec::new(),
            next_document: DocumentId::default(),
            early_entries: BTreeMap::new(),
        })
    }

    /// Roots must come in the order of their numbers.
    pub fn begin_root(&mut self, first_document: DocumentId) {
        self.next_document = first_document;
    }

    #[inline]
    pub fn add_entry(
        &mut self,
        file: &PageFile,
        document: DocumentId,
        record: &[u8],
        lookup_hash: i64,
    ) -> Result<()> {
        self.lookup_entries.push((lookup_hash, document));
        if document != self.next_document {
            self.early_entries.insert(document, record.to_vec());
            return Ok(());
        }
        self.ledger
            .push(file, self.next_document.take().0, record)?;
        while let Some(record) = self.early_entries.remove(&self.next_document) {
            self.ledger
                .push(file, self.next_document.take().0, &record)?;
        }
        Ok(())
    }

    /// `outcomes` has one for each root, in order.
    pub fn finish(mut self, file: &PageFile, outcomes: &[Outcome]) -> Result<()> {
        if !self.early_entries.is_empty() {
            return Err(Error::internal("a document has a number and no rows"));
        }
        for &outcome in outcomes {
            self.add_holdings(file, outcome)?;
        }
        self.lookup_entries.sort_unstable();
        self.lookup_entries.dedup();
        let pairs = self
            .lookup_entries
            .iter()
            .map(|&(hash, document)| [hash, document.0]);
        push_pairs(&mut self.lookup, file, pairs)?;
        self.ledger.finish(file)?;
        self.holdings.finish(file)?;
        self.holdings_by_document.finish(file)?;
        self.lookup.finish(file)
    }

    fn add_holdings(&mut self, file: &PageFile, outcome: Outcome) -> Result<()> {
        let mut by_document = Vec::new();
        let mut record = Records::default();
        for source in outcome.incoming.sources.indices() {
            let has_ids = outcome.changes.sources[source].has_unique_ids;
            let mut add = |holding: NewHolding| {
                by_document.push([holding.document.0, holding.source.0]);
                if let Some(natural) = holding.natural.filter(|_| has_ids) {
                    self.lookup_entries
                        .push((natural.0.get(), holding.document));
                }
                record.clear();
                record.push_key(holding.values());
                self.holdings.push(file, record.get(0))
            };
            let holdings = new_holdings(outcome, source);
            if holdings
                .clone()
                .map(|holding| holding.document)
                .is_sorted_by(|a, b| a < b)
            {
                holdings.into_iter().try_for_each(add)?;
                continue;
            }
            let mut holdings: Vec<NewHolding> = holdings.collect();
            holdings.sort_by_key(|holding| holding.document);
            // As `holdings::add` does: the first line, and the last fingerprint that there is.
            holdings.dedup_by(|later, kept| {
                let is_same = later.document == kept.document;
                if is_same && later.fingerprint.bytes().is_some() {
                    kept.fingerprint = later.fingerprint;
                }
                is_same
            });
            holdings.into_iter().try_for_each(&mut add)?;
        }
        by_document.sort_unstable();
        push_pairs(
            &mut self.holdings_by_document,
            file,
            by_document.into_iter(),
        )
    }
}

fn push_pairs(
    tree: &mut IndexTree,
    file: &PageFile,
    pairs: impl Iterator<Item = [i64; 2]>,
) -> Result<()> {
    let mut record = Records::default();
    for pair in pairs {
        record.clear();
        record.push_key(pair.map(Value::Integer));
        tree.push(file, record.get(0))?;
    }
    Ok(())
}
