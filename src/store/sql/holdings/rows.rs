//! The rows of `_denest_holding_runs` and `_denest_text_hashes`. Those of a remote database are read through a mirror.

use std::cell::RefMut;

use crate::base::error::Result;
use crate::reconcile::SourceId;
use crate::store::sql::interface::SqlStore;
use crate::store::sql::packed::mirror::BlockMirror;
use crate::store::sql::packed::text_hashes::BlockHashes;
use crate::store::sql::values::values;

/// The hashes of so many blocks take about 6 MB.
const STRETCH: i64 = 256;

/// `None` unless the database is remote.
fn mirror(db: &dyn SqlStore) -> Result<Option<RefMut<'_, BlockMirror>>> {
    if !db.dialect().is_remote {
        return Ok(None);
    }
    let mut mirror = db.caches().mirror.borrow_mut();
    if !std::mem::replace(&mut mirror.has_runs, true) {
        let sql = "SELECT source, block, runs FROM main._denest_holding_runs";
        db.each(sql, values![], |row| {
            mirror.set_runs(row.get(0)?, row.get(1)?, Some(row.get(2)?));
            Ok(())
        })?;
    }
    Ok(Some(mirror))
}

/// In order.
pub fn blocks_of(db: &dyn SqlStore, source: SourceId) -> Result<Vec<i64>> {
    if let Some(mirror) = mirror(db)? {
        let own = mirror
            .blocks_by_source
            .range((source, 0)..=(source, i64::MAX));
        return Ok(own.map(|&(_, block)| block).collect());
    }
    let sql = "SELECT block FROM main._denest_holding_runs WHERE source = ? ORDER BY block";
    db.column(sql, values![source])
}

pub fn has_any(db: &dyn SqlStore, source: SourceId) -> Result<bool> {
    if db.dialect().is_remote {
        return Ok(!blocks_of(db, source)?.is_empty());
    }
    let sql = "SELECT EXISTS (SELECT 1 FROM main._denest_holding_runs WHERE source = ?)";
    db.one(sql, values![source])
}

/// Those that have hashes, in order.
pub fn blocks_between(db: &dyn SqlStore, [first, last]: [i64; 2]) -> Result<Vec<i64>> {
    let sql =
        "SELECT block FROM main._denest_text_hashes WHERE block BETWEEN ? AND ? ORDER BY block";
    db.column(sql, values![first, last])
}

/// What the sources from one number to another hold of a block.
pub fn runs(
    db: &dyn SqlStore,
    block: i64,
    [first, last]: [SourceId; 2],
) -> Result<Vec<(SourceId, Vec<u8>)>> {
    if let Some(mirror) = mirror(db)? {
        let within = mirror.runs.range((block, first)..=(block, last));
        return Ok(within.map(|(key, runs)| (key.1, runs.clone())).collect());
    }
    let sql = "SELECT source, runs FROM main._denest_holding_runs WHERE block = ? AND source BETWEEN ? AND ?";
    db.all(sql, values![block, first, last], |row| {
        Ok((row.get(0)?, row.get(1)?))
    })
}

/// `None` deletes the row.
pub fn set_runs(
    db: &dyn SqlStore,
    source: SourceId,
    block: i64,
    runs: Option<Vec<u8>>,
) -> Result<()> {
    if let Some(runs) = &runs {
        let sql = "INSERT INTO main._denest_holding_runs VALUES (?, ?, ?)
                   ON CONFLICT (source, block) DO UPDATE SET runs = excluded.runs";
        db.run(sql, values![source, block, runs[..]])?;
    } else {
        let sql = "DELETE FROM main._denest_holding_runs WHERE source = ? AND block = ?";
        db.run(sql, values![source, block])?;
    }
    if let Some(mut mirror) = mirror(db)? {
        mirror.set_runs(source, block, runs);
    }
    Ok(())
}

pub fn hashes(db: &dyn SqlStore, block: i64) -> Result<BlockHashes> {
    let sql =
        "SELECT block, layout, hashes FROM main._denest_text_hashes WHERE block BETWEEN ? AND ?";
    let Some(mut mirror) = mirror(db)? else {
        let mut found = db.all(sql, values![block, block], |row| {
            BlockHashes::decode(row.bytes(1)?, row.bytes(2)?)
        })?;
        return Ok(found.pop().unwrap_or_default());
    };
    let first = block - block % STRETCH;
    if mirror.stretches.insert(first) {
        db.each(sql, values![first, first + STRETCH - 1], |row| {
            mirror
                .hashes
                .insert(row.get(0)?, [row.get(1)?, row.get(2)?]);
            Ok(())
        })?;
    }
    match mirror.hashes.get(&block) {
        Some([layout, hashes]) => BlockHashes::decode(layout, hashes),
        None => Ok(BlockHashes::default()),
    }
}

/// `None` deletes the row.
pub fn set_hashes(db: &dyn SqlStore, block: i64, encoded: Option<[Vec<u8>; 2]>) -> Result<()> {
    if let Some([layout, hashes]) = &encoded {
        let sql = "INSERT INTO main._denest_text_hashes VALUES (?, ?, ?)
                   ON CONFLICT (block) DO UPDATE SET (layout, hashes) = (excluded.layout, excluded.hashes)";
        db.run(sql, values![block, layout[..], hashes[..]])?;
    } else {
        let sql = "DELETE FROM main._denest_text_hashes WHERE block = ?";
        db.run(sql, values![block])?;
    }
    if let Some(mut mirror) = mirror(db)? {
        match encoded {
            Some(encoded) => mirror.hashes.insert(block, encoded),
            None => mirror.hashes.remove(&block),
        };
    }
    Ok(())
}
