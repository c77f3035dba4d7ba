//! Reads the holdings.

use super::blocks::{Blocks, SourcesNeeded};
use super::rows;
use crate::base::error::Result;
use crate::reconcile::{DocumentId, Holding, Membership, SourceId};
use crate::store::sql::interface::SqlStore;
use crate::store::sql::packed::block::block_of;

/// In stored order.
pub fn of_source(db: &dyn SqlStore, source: SourceId) -> Result<Vec<Holding>> {
    let mut held = Vec::new();
    let mut blocks = Blocks::of(db);
    for number in rows::blocks_of(db, source)? {
        let block = blocks.get(number, SourcesNeeded::One(source))?;
        let memberships = block.memberships(Some(source), 0..=u16::MAX);
        held.extend(memberships.map(|own| own.holding));
    }
    Ok(held)
}

/// In the order of their sources.
pub fn of_document(db: &dyn SqlStore, document: DocumentId) -> Result<Vec<Membership>> {
    let mut blocks = Blocks::of(db);
    let block = blocks.get(block_of(document), SourcesNeeded::All)?;
    Ok(Vec::from_iter(
        block.memberships(None, block.slots([document; 2])),
    ))
}
