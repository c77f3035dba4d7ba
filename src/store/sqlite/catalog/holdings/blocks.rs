//! Reads and writes `_denest_holding_runs` and `_denest_text_hashes`, through the transaction's cache.

use std::cell::RefMut;
use std::collections::btree_map::Entry;

use rusqlite::params;

use crate::base::error::Result;
use crate::reconcile::{DocumentId, SourceId};
use crate::store::sqlite::catalog::undo;
use crate::store::sqlite::packed::block::{BlockCache, HoldingBlock, block_of};
use crate::store::sqlite::packed::runs::{self, BLOCK_SIZE};
use crate::store::sqlite::packed::text_hashes::BlockHashes;
use crate::store::sqlite::sql::blob_in;
use crate::store::sqlite::transaction::Transaction;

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
    pub db: &'a Transaction<'a>,
    cache: RefMut<'a, BlockCache>,
}

impl<'a> Blocks<'a> {
    pub fn of(db: &'a Transaction) -> Self {
        let cache = db.holding_blocks.borrow_mut();
        Self { db, cache }
    }

    /// Call `save` after changing it.
    pub fn get(&mut self, number: i64, needed: SourcesNeeded) -> Result<&mut HoldingBlock> {
        if self.cache.weight > MOST_WEIGHT && !self.cache.blocks.contains_key(&number) {
            self.db.monitor.check()?;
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
        let sql = "SELECT block FROM main._denest_text_hashes WHERE block BETWEEN ? AND ?";
        self.db.column(sql, [first, last])
    }

    pub fn save(&mut self) -> Result<()> {
        let mut blocks = self.cache.blocks.values_mut();
        blocks.try_for_each(|block| write(self.db, block))
    }
}

fn read_hashes(db: &Transaction, number: i64) -> Result<HoldingBlock> {
    let sql = "SELECT layout, hashes FROM main._denest_text_hashes WHERE block = ?";
    let mut found = db.all(sql, [number], |row| {
        BlockHashes::decode(blob_in(row, 0)?, blob_in(row, 1)?)
    })?;
    Ok(HoldingBlock {
        number,
        hashes: found.pop().unwrap_or_default(),
        ..HoldingBlock::default()
    })
}

/// Reads the sources that the block lacks, and returns how many holdings they have.
fn read_runs(db: &Transaction, block: &mut HoldingBlock, needed: SourcesNeeded) -> Result<usize> {
    let [first, last] = match needed {
        _ if block.has_all_sources => return Ok(0),
        SourcesNeeded::All => [SourceId(i64::MIN), SourceId(i64::MAX)],
        SourcesNeeded::One(source) if !block.held.contains_key(&source) => [source; 2],
        SourcesNeeded::One(_) | SourcesNeeded::None => return Ok(0),
    };
    let sql = "SELECT source, runs FROM main._denest_holding_runs WHERE block = ? AND source BETWEEN ? AND ?";
    let mut count = 0;
    db.each(sql, params![block.number, first, last], |row| {
        if let Entry::Vacant(entry) = block.held.entry(row.get(0)?) {
            count += entry.insert(runs::decode(blob_in(row, 1)?)?).len();
        }
        Ok(())
    })?;
    block.has_all_sources = first != last;
    Ok(count)
}

fn write(db: &Transaction, block: &mut HoldingBlock) -> Result<()> {
    let number = block.number;
    while let Some(source) = block.changed_sources.pop_first() {
        let held = &block.held[&source];
        undo::keep_holdings(db, source, number, held)?;
        if held.is_empty() {
            let sql = "DELETE FROM main._denest_holding_runs WHERE source = ? AND block = ?";
            db.run(sql, params![source, number])?;
        } else {
            let sql = "INSERT INTO main._denest_holding_runs VALUES (?, ?, ?)
                       ON CONFLICT DO UPDATE SET runs = excluded.runs";
            db.run(sql, params![source, number, runs::encode(held)?])?;
        }
    }
    if !std::mem::take(&mut block.has_changed_hashes) {
        return Ok(());
    }
    if block.hashes.is_empty() {
        block.hashes = BlockHashes::default();
        let sql = "DELETE FROM main._denest_text_hashes WHERE block = ?";
        return db.run(sql, [number]);
    }
    let [layout, hashes] = block.hashes.encode()?;
    let sql = "INSERT INTO main._denest_text_hashes VALUES (?, ?, ?)
               ON CONFLICT DO UPDATE SET (layout, hashes) = (excluded.layout, excluded.hashes)";
    db.run(sql, params![number, layout, hashes])
}
