//! `_denest_holdings`, in which formats 1 and 2 have a row for each source and document.

use std::num::{NonZeroI64, NonZeroU32};

use rusqlite::Params;

use crate::base::error::Result;
use crate::reconcile::{DocumentId, Fingerprint, Holding, Membership, SourceId};
use crate::rules::document::identity::NaturalHash;
use crate::store::sqlite::transaction::Transaction;

/// `clauses` choose the rows, and order them.
pub fn each(
    db: &Transaction,
    clauses: &str,
    parameters: impl Params,
    mut visit: impl FnMut(Membership) -> Result<()>,
) -> Result<()> {
    let left_load = if db.format == 1 { "NULL" } else { "left_load" };
    let sql = format!(
        "SELECT source, line, document, natural_hash, fingerprint, {left_load}, is_kept
         FROM main._denest_holdings {clauses}"
    );
    db.each(&sql, parameters, |row| {
        let natural: Option<i64> = row.get(3)?;
        let left_in: Option<u32> = row.get(5)?;
        visit(Membership {
            source: row.get(0)?,
            line: row.get::<_, i64>(1)? as u64,
            holding: Holding {
                document: row.get(2)?,
                natural: natural.and_then(NonZeroI64::new).map(NaturalHash),
                fingerprint: Fingerprint(row.get::<_, Option<_>>(4)?.unwrap_or_default()),
                left_in: left_in.and_then(NonZeroU32::new),
                is_kept: row.get(6)?,
            },
        })
    })
}

fn all(db: &Transaction, clauses: &str, parameters: impl Params) -> Result<Vec<Membership>> {
    let mut held = Vec::new();
    each(db, clauses, parameters, |own| {
        held.push(own);
        Ok(())
    })?;
    Ok(held)
}

/// In stored order.
pub fn of_source(db: &Transaction, source: SourceId) -> Result<Vec<Holding>> {
    let held = all(db, "WHERE source = ? ORDER BY document", [source])?;
    Ok(held.into_iter().map(|own| own.holding).collect())
}

/// In the order of their sources.
pub fn of_document(db: &Transaction, document: DocumentId) -> Result<Vec<Membership>> {
    all(db, "WHERE document = ? ORDER BY source", [document])
}

pub fn has_any(db: &Transaction, source: SourceId) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT 1 FROM main._denest_holdings WHERE source = ?)";
    db.one(sql, [source])
}
