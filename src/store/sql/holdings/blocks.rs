//! Reads and writes `_denest_holding_runs` and `_denest_text_hashes`, through the transaction's cache.

use std::cell::RefMut;
use std::collections::btree_map::Entry;

use super::rows;
use crate::base::error::Result;
use crate::reconcile::{DocumentId, SourceId};
use crate::store::sql::interface::SqlStore;
use crate::store::sql::packed::block::{BlockCache, HoldingBlock, block_of};
use crate::store::sql::packed::runs::{self, BLOCK_SIZE};
use crate::store::sql::packed::text_hashes::BlockHashes;
use crate::store::sql::undo;

/// So many holdings and hashes take about 6 MB.
const MOST_WEIGHT: usize = if cfg!(test) { 1 << 12 } else { 1 << 18 };

/// Whose holdings are needed, besides a block's hashes.
#[derive(Clone, Copy)]
pub enum SourcesNeeded {
    None,
    One(SourceId),
    All,
}

pub struct Blocks<'a> {
    pub db: &'a dyn SqlStore,
    cache: RefMut<'a, BlockCache>,
}

impl<'a> Blocks<'a> {
    pub fn of(db: &'a dyn SqlStore) -> Self {
        let cache = db.caches().blocks.borrow_mut();
        Self { db, cache }
    }

    /// Call `save` after changing it.
    pub fn get(&mut self, number: i64, needed: SourcesNeeded) -> Result<&mut HoldingBlock> {
        if self.cache.weight > MOST_WEIGHT && !self.cache.blocks.contains_key(&number) {
            self.db.monitor().check()?;
            self.save()?;
            *self.cache = BlockCache::default();
        }
        let BlockCache { blocks, weight } = &mut *self.cache;
        let block = match blocks.entry(number) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                *weight += BLOCK_SIZE;
                entry.insert(read_hashes(self.db, number)?)
            }
        };
        *weight += read_runs(self.db, block, needed)?;
        Ok(block)
    }

    /// Counts holdings that have been put in the blocks.
    pub fn weigh(&mut self, count: usize) {
        self.cache.weight += count;
    }

    /// The blocks in which a range of documents may have holdings.
    pub fn numbers(&mut self, documents: [DocumentId; 2]) -> Result<Vec<i64>> {
        let [first, last] = documents.map(block_of);
        if last - first <= 1 {
            return Ok((first..=last).collect());
        }
        self.save()?;
        rows::blocks_between(self.db, [first, last])
    }

    pub fn save(&mut self) -> Result<()> {
        let mut blocks = self.cache.blocks.values_mut();
        blocks.try_for_each(|block| write(self.db, block))
    }
}

fn read_hashes(db: &dyn SqlStore, number: i64) -> Result<HoldingBlock> {
    Ok(HoldingBlock {
        number,
        hashes: rows::hashes(db, number)?,
        ..HoldingBlock::default()
    })
}

/// Reads the sources that the block lacks, and returns how many holdings they have.
fn read_runs(db: &dyn SqlStore, block: &mut HoldingBlock, needed: SourcesNeeded) -> Result<usize> {
    let [first, last] = match needed {
        _ if block.has_all_sources => return Ok(0),
        SourcesNeeded::All => [SourceId(i64::MIN), SourceId(i64::MAX)],
        SourcesNeeded::One(source) if !block.held.contains_key(&source) => [source; 2],
        SourcesNeeded::One(_) | SourcesNeeded::None => return Ok(0),
    };
    let mut count = 0;
    for (source, stored) in rows::runs(db, block.number, [first, last])? {
        if let Entry::Vacant(entry) = block.held.entry(source) {
            count += entry.insert(runs::decode(&stored)?).len();
        }
    }
    block.has_all_sources = first != last;
    Ok(count)
}

fn write(db: &dyn SqlStore, block: &mut HoldingBlock) -> Result<()> {
    let number = block.number;
    while let Some(source) = block.changed_sources.pop_first() {
        let held = &block.held[&source];
        let stored = || match rows::runs(db, number, [source; 2])?.pop() {
            Some((_, stored)) => runs::decode(&stored),
            None => Ok(Vec::new()),
        };
        undo::keep_holdings(db, source, number, held, stored)?;
        let encoded = (!held.is_empty()).then(|| runs::encode(held));
        rows::set_runs(db, source, number, encoded.transpose()?)?;
    }
    if !std::mem::take(&mut block.has_changed_hashes) {
        return Ok(());
    }
    if block.hashes.is_empty() {
        block.hashes = BlockHashes::default();
        return rows::set_hashes(db, number, None);
    }
    rows::set_hashes(db, number, Some(block.hashes.encode()?))
}
