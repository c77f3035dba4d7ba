//! The holdings of a lake.

use std::cell::RefMut;
use std::num::NonZeroU32;

use crate::base::error::Result;
use crate::reconcile::{DocumentId, Fingerprint, Holding, SourceId, Whereabouts};
use crate::rules::document::identity::NaturalHash;
use crate::store::catalog::{Holdings, NewHolding, RootId};
use crate::store::lake::catalog_files::{Membership, RootHoldings};
use crate::store::lake::state::LakeFormat;
use crate::store::lake::transaction::Lake;

impl Lake {
    fn holdings_with(&self, source: SourceId) -> Result<RefMut<'_, RootHoldings>> {
        let root = self.source(source)?.root;
        self.holdings(root)
    }

    fn change_holdings(
        &self,
        range: [DocumentId; 2],
        mut change: impl FnMut(&mut Membership),
    ) -> Result<()> {
        self.holdings(RootId::of(range[0]))?.retain(range, |held| {
            change(held);
            true
        });
        Ok(())
    }
}

impl Holdings for Lake {
    fn holdings_of(&self, source: SourceId) -> Result<Vec<Holding>> {
        let mut held: Vec<Holding> = self
            .holdings_with(source)?
            .of_source(source)
            .map(|held| held.holding)
            .collect();
        held.sort_by_key(|holding| holding.document);
        held.dedup_by_key(|holding| holding.document);
        Ok(held)
    }

    fn whereabouts(&self, document: DocumentId) -> Result<Vec<Whereabouts>> {
        let holdings = self.holdings(RootId::of(document))?;
        let whereabouts = |held: &Membership| Whereabouts {
            source: held.source,
            line: held.line,
            left_in: held.holding.left_in,
        };
        let held = holdings.of_document(document);
        Ok(held.iter().map(whereabouts).collect())
    }

    fn holds_any(&self, source: SourceId) -> Result<bool> {
        Ok(self
            .holdings_with(source)?
            .of_source(source)
            .next()
            .is_some())
    }

    /// A snapshot is never loaded into again, so it needs none.
    fn add_holdings(&self, holdings: &[NewHolding]) -> Result<()> {
        let Some(first) = holdings
            .first()
            .filter(|_| self.format == LakeFormat::Delta)
        else {
            return Ok(());
        };
        let mut all = self.holdings(RootId::of(first.document))?;
        for &NewHolding {
            source,
            document,
            line,
            fingerprint,
            natural,
        } in holdings
        {
            all.add(Membership {
                source,
                line,
                holding: Holding {
                    document,
                    natural,
                    fingerprint,
                    ..Holding::default()
                },
            });
        }
        Ok(())
    }

    fn forget_fingerprints(&self, range: [DocumentId; 2]) -> Result<()> {
        self.change_holdings(range, |held| {
            held.holding.fingerprint = Fingerprint::default()
        })
    }

    fn set_natural(&self, document: DocumentId, natural: Option<NaturalHash>) -> Result<()> {
        self.change_holdings([document; 2], |held| held.holding.natural = natural)
    }

    fn set_left(&self, source: SourceId, range: [DocumentId; 2], load: Option<i64>) -> Result<()> {
        self.change_holdings(range, |held| {
            if held.source == source {
                held.holding.left_in = load.and_then(|load| NonZeroU32::new(load as u32));
            }
        })
    }

    fn set_kept(&self, source: SourceId, is_kept: bool) -> Result<()> {
        for holding in self.holdings_of(source)? {
            self.change_holdings([holding.document; 2], |held| {
                if held.source == source {
                    held.holding.is_kept = is_kept;
                }
            })?;
        }
        Ok(())
    }

    /// The ledger goes on naming the source that brought the document.
    fn release(&self, source: SourceId, document: DocumentId) -> Result<()> {
        self.holdings_with(source)?
            .retain([document; 2], |held| held.source != source);
        Ok(())
    }

    fn release_everywhere(&self, range: [DocumentId; 2]) -> Result<()> {
        self.holdings(RootId::of(range[0]))?
            .retain(range, |_| false);
        Ok(())
    }

    fn transfer_holdings(&self, from: DocumentId, to: DocumentId) -> Result<()> {
        let mut holdings = self.holdings(RootId::of(from))?;
        for mut held in holdings.of_document(from).to_vec() {
            held.holding.document = to;
            held.holding.fingerprint = Fingerprint::default();
            holdings.add(held);
        }
        Ok(())
    }
}
