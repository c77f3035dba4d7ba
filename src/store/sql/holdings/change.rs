//! Carries changes to the holdings out.

use super::blocks::{Blocks, SourcesNeeded};
use crate::base::error::Result;
use crate::base::value::Value;
use crate::reconcile::{
    ChangeHoldings, DocumentId, Fingerprint, HoldingChange, HoldingEdit, Membership, SourceId,
};
use crate::store::sql::interface::SqlStore;
use crate::store::sql::packed::block::block_of;
use crate::store::sql::values::values;

/// Makes the changes that `give` gives. They are quickest in the order of their documents.
pub fn change(
    db: &dyn SqlStore,
    give: impl FnOnce(&mut ChangeHoldings) -> Result<()>,
) -> Result<()> {
    let mut blocks = Blocks::of(db);
    let mut released = Vec::new();
    give(&mut |change| match change {
        HoldingChange::Add(holdings) => add(&mut blocks, &holdings),
        HoldingChange::Edit(source, documents, how) => {
            if let (HoldingEdit::Release, Some(source)) = (how, source) {
                released.push((source, documents));
            }
            edit(&mut blocks, source, documents, how)
        }
    })?;
    for ranges in released.chunks(100_000) {
        credit_others(&mut blocks, ranges)?;
    }
    blocks.save()
}

fn add(blocks: &mut Blocks, holdings: &[Membership]) -> Result<()> {
    let row_of = |held: &Membership| (block_of(held.holding.document), held.source);
    for neighbours in holdings.chunk_by(|a, b| row_of(a) == row_of(b)) {
        let (number, source) = row_of(&neighbours[0]);
        let block = blocks.get(number, SourcesNeeded::One(source))?;
        neighbours.iter().for_each(|held| block.add(held));
        blocks.weigh(neighbours.len());
    }
    Ok(())
}

fn edit(
    blocks: &mut Blocks,
    source: Option<SourceId>,
    documents: [DocumentId; 2],
    how: HoldingEdit,
) -> Result<()> {
    let needed = match (source, how) {
        (Some(source), _) => SourcesNeeded::One(source),
        (None, HoldingEdit::ForgetFingerprint | HoldingEdit::SetNatural(_)) => SourcesNeeded::None,
        (None, _) => SourcesNeeded::All,
    };
    for number in blocks.numbers(documents)? {
        let block = blocks.get(number, needed)?;
        let slots = block.slots(documents);
        match how {
            HoldingEdit::Release => block.release(source, slots),
            HoldingEdit::SetLeft(load) => {
                block.change_lines(source, slots, |held| held.left_in = load);
            }
            HoldingEdit::SetKept(is_kept) => {
                block.change_lines(source, slots, |held| held.is_kept = is_kept);
            }
            HoldingEdit::SetNatural(natural) => {
                block.change_hashes(source, slots, |hashes| hashes.natural = natural);
            }
            HoldingEdit::ForgetFingerprint => block.change_hashes(source, slots, |hashes| {
                hashes.fingerprint = Fingerprint::default();
            }),
            // The old holdings go when their document is removed.
            HoldingEdit::MoveTo(heir) => {
                let mut moving = Vec::from_iter(block.memberships(source, slots));
                for held in &mut moving {
                    held.holding.document = heir;
                    held.holding.fingerprint = Fingerprint::default();
                }
                add(blocks, &moving)?;
            }
        }
    }
    Ok(())
}

/// A document that came from a source which has released it now counts as having come from another that holds it.
fn credit_others(blocks: &mut Blocks, released: &[(SourceId, [DocumentId; 2])]) -> Result<()> {
    let db = blocks.db;
    let sql =
        "SELECT document FROM main._denest_ledger WHERE document BETWEEN ? AND ? AND source = ?";
    let mut sets = Vec::new();
    for (source, [first, last]) in released {
        sets.push(Vec::from([first.0, last.0, source.0].map(Value::Integer)));
    }
    for document in db.all_for(sql, &sets, |row| row.get(0))? {
        let block = blocks.get(block_of(document), SourcesNeeded::All)?;
        if let Some(other) = block.memberships(None, block.slots([document; 2])).next() {
            let sql = "UPDATE main._denest_ledger SET (source, line) = (?, ?) WHERE document = ?";
            db.run(sql, values![other.source, other.line, document])?;
        }
    }
    Ok(())
}
