//! `_denest_holdings`, in which formats 1 and 2 have a row for each source and document.

use std::num::{NonZeroI64, NonZeroU32};

use rusqlite::Params;

use crate::base::error::Result;
use crate::reconcile::{Fingerprint, Holding, Membership};
use crate::rules::document::identity::NaturalHash;
use crate::store::sqlite::sql::count_in;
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
            line: count_in(row, 1)?,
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
