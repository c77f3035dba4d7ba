//! Reads the holdings, in whatever format the database has.

use super::blocks::{Blocks, SourcesNeeded};
use super::old_rows;
use crate::base::error::Result;
use crate::reconcile::{DocumentId, Holding, Membership, SourceId};
use crate::store::sqlite::packed::block::block_of;
use crate::store::sqlite::transaction::Transaction;

/// In stored order.
pub fn of_source(db: &Transaction, source: SourceId) -> Result<Vec<Holding>> {
    let mut held = Vec::new();
    if db.format < 3 {
        old_rows::each(db, "WHERE source = ? ORDER BY document", [source], |own| {
            held.push(own.holding);
            Ok(())
        })?;
        return Ok(held);
    }
    let mut blocks = Blocks::of(db);
    let sql = "SELECT block FROM main._denest_holding_runs WHERE source = ? ORDER BY block";
    for number in db.column(sql, [source])? {
        let block = blocks.get(number, SourcesNeeded::One(source))?;
        let memberships = block.memberships(Some(source), 0..=u16::MAX);
        held.extend(memberships.map(|own| own.holding));
    }
    Ok(held)
}

/// In the order of their sources.
pub fn of_document(db: &Transaction, document: DocumentId) -> Result<Vec<Membership>> {
    let mut held = Vec::new();
    if db.format < 3 {
        old_rows::each(
            db,
            "WHERE document = ? ORDER BY source",
            [document],
            |own| {
                held.push(own);
                Ok(())
            },
        )?;
        return Ok(held);
    }
    let mut blocks = Blocks::of(db);
    let block = blocks.get(block_of(document), SourcesNeeded::All)?;
    held.extend(block.memberships(None, block.slots([document; 2])));
    Ok(held)
}

pub fn has_any(db: &Transaction, source: SourceId) -> Result<bool> {
    let table = match db.format {
        ..3 => "_denest_holdings",
        _ => "_denest_holding_runs",
    };
    let sql = format!("SELECT EXISTS (SELECT 1 FROM main.{table} WHERE source = ?)");
    db.one(&sql, [source])
}
