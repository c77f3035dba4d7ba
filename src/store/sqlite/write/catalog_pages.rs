//! Writes the catalog's tables that have a row for each document as pages, in a new database.

use std::collections::BTreeMap;

use super::pairs::each_in_order;
use crate::base::error::{Error, Result};
use crate::base::value::Value;
use crate::reconcile::{DocumentId, Membership, Outcome};
use crate::store::catalog::RootId;
use crate::store::sqlite::catalog::holdings;
use crate::store::sqlite::catalog::lookup::id_hash;
use crate::store::sqlite::definition::objects::Objects;
use crate::store::sqlite::pages::{IndexTree, PageFile, Records, TableTree};

const PAIRS_AT_ONCE: u64 = 1 << 20;

pub struct CatalogPages {
    ledger: TableTree,
    holdings: IndexTree,
    holdings_by_document: IndexTree,
    lookup: IndexTree,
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
    ) -> Result<()> {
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
    pub fn finish(mut self, file: &PageFile, outcomes: &[(RootId, Outcome)]) -> Result<()> {
        if !self.early_entries.is_empty() {
            return Err(Error::internal("a document has a number and no rows"));
        }
        for &(_, outcome) in outcomes {
            for source in outcome.incoming.sources.indices() {
                self.add_holdings(file, outcome.new_holdings(source))?;
            }
        }
        push_pairs(&mut self.holdings_by_document, file, |push| {
            for &(_, outcome) in outcomes {
                for source in outcome.incoming.sources.indices() {
                    outcome
                        .new_holdings(source)
                        .for_each(|held| push([held.holding.document.0, held.source.0]));
                }
            }
        })?;
        push_pairs(&mut self.lookup, file, |push| {
            for &(root, outcome) in outcomes {
                list_lookup(root, outcome, push);
            }
        })?;
        self.ledger.finish(file)?;
        self.holdings.finish(file)?;
        self.holdings_by_document.finish(file)?;
        self.lookup.finish(file)
    }

    /// `holdings` are those of one source.
    fn add_holdings(
        &mut self,
        file: &PageFile,
        mut holdings: impl Iterator<Item = Membership> + Clone,
    ) -> Result<()> {
        let mut record = Records::default();
        let add = |held: Membership| {
            record.clear();
            record.push_key(holdings::values(&held));
            self.holdings.push(file, record.get(0))
        };
        let documents = holdings.clone().map(|held| held.holding.document);
        if documents.is_sorted_by(|a, b| a < b) {
            return holdings.try_for_each(add);
        }
        let mut holdings: Vec<Membership> = holdings.collect();
        holdings.sort_by_key(|held| held.holding.document);
        // As `holdings::change` does: the first line, and the last fingerprint that there is.
        holdings.dedup_by(|later, kept| {
            let is_same = later.holding.document == kept.holding.document;
            if is_same && later.holding.fingerprint.bytes().is_some() {
                kept.holding.fingerprint = later.holding.fingerprint;
            }
            is_same
        });
        holdings.into_iter().try_for_each(add)
    }
}

/// Gives each hash that finds a document, with its number.
fn list_lookup(root: RootId, outcome: Outcome, push: &mut dyn FnMut([i64; 2])) {
    for (arrival, fate) in outcome.changes.fates.iter_enumerated() {
        if fate.is_written()
            && let Some(id) = outcome.incoming.row_id(arrival)
        {
            push([id_hash(root, &id), fate.document.0]);
        }
    }
    for (source, changes) in outcome.changes.sources.iter_enumerated() {
        if !changes.has_unique_ids {
            continue;
        }
        for Membership { holding, .. } in outcome.new_holdings(source) {
            if let Some(natural) = holding.natural {
                push([natural.0.get(), holding.document.0]);
            }
        }
    }
}

fn push_pairs(
    tree: &mut IndexTree,
    file: &PageFile,
    list: impl Fn(&mut dyn FnMut([i64; 2])),
) -> Result<()> {
    let mut record = Records::default();
    each_in_order(list, PAIRS_AT_ONCE, |pair| {
        record.clear();
        record.push_key(pair.map(Value::Integer));
        tree.push(file, record.get(0))
    })
}
