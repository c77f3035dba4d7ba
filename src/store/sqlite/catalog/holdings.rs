//! Which sources hold which documents.

use std::num::{NonZeroI64, NonZeroU32};

use rusqlite::params;

use crate::base::error::Result;
use crate::base::value::Value;
use crate::reconcile::{
    DocumentId, Fingerprint, Holding, HoldingChange, HoldingEdit, Membership, SourceId,
};
use crate::rules::document::identity::NaturalHash;
use crate::store::sqlite::insert::Insert;
use crate::store::sqlite::sql::{count_in, value_of};
use crate::store::sqlite::statement::Select;
use crate::store::sqlite::transaction::Transaction;

/// In the order of the table's columns.
#[inline]
pub fn values(held: &Membership) -> [Value<'_>; 7] {
    let holding = &held.holding;
    let fingerprint = holding.fingerprint.bytes();
    let natural = holding.natural.map(|natural| natural.0.get());
    let left_in = holding.left_in.map(|load| load.get().into());
    [
        Value::Integer(held.source.0),
        Value::Integer(holding.document.0),
        Value::Integer(held.line as i64),
        fingerprint.map_or(Value::Null, |bytes| Value::Blob(bytes)),
        natural.map_or(Value::Null, Value::Integer),
        Value::Integer(holding.is_kept.into()),
        left_in.map_or(Value::Null, Value::Integer),
    ]
}

/// The columns that `read_holding` takes.
fn columns(db: &Transaction) -> String {
    let left_load = if db.format == 1 { "NULL" } else { "left_load" };
    format!("document, natural_hash, fingerprint, {left_load}, is_kept")
}

#[inline]
fn read_holding<'v>(column: impl Fn(usize) -> Value<'v>) -> Holding {
    let integer = |position| column(position).integer().unwrap_or_default();
    Holding {
        document: DocumentId(integer(0)),
        natural: NonZeroI64::new(integer(1)).map(NaturalHash),
        fingerprint: match column(2) {
            Value::Blob(bytes) => Fingerprint(bytes.try_into().unwrap_or_default()),
            _ => Fingerprint::default(),
        },
        left_in: NonZeroU32::new(integer(3) as u32),
        is_kept: column(4) != Value::Integer(0),
    }
}

pub fn of_source(db: &Transaction, source: SourceId) -> Result<Vec<Holding>> {
    let columns = columns(db);
    let sql =
        format!("SELECT {columns} FROM main._denest_holdings WHERE source = ? ORDER BY document");
    let mut held = Vec::new();
    Select::new(db.connection, sql).run(Value::Integer(source.0), |row| {
        held.push(read_holding(|column| row.get(column)));
        Ok(true)
    })?;
    Ok(held)
}

pub fn of_document(db: &Transaction, document: DocumentId) -> Result<Vec<Membership>> {
    let columns = columns(db);
    let sql =
        format!("SELECT {columns}, source, line FROM main._denest_holdings WHERE document = ?");
    db.all(&sql, [document], |row| {
        Ok(Membership {
            holding: read_holding(|column| value_of(row, column).unwrap_or(Value::Null)),
            source: row.get(5)?,
            line: count_in(row, 6)?,
        })
    })
}

pub fn has_any(db: &Transaction, source: SourceId) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT 1 FROM main._denest_holdings WHERE source = ?)";
    db.one(sql, [source])
}

pub fn change(db: &Transaction, change: HoldingChange) -> Result<()> {
    match change {
        HoldingChange::Add(holdings) => {
            let sql =
                "INSERT OR FAIL INTO main._denest_holdings ?ROWS ON CONFLICT (source, document)
                       DO UPDATE SET fingerprint = coalesce(excluded.fingerprint, fingerprint)";
            db.insert(Insert(sql, 7), &holdings, |binder, held| {
                binder.set_all(&values(held))
            })
        }
        HoldingChange::Edit(source, range, how) => edit(db, source, range, how),
    }
}

fn edit(
    db: &Transaction,
    source: Option<SourceId>,
    [first, last]: [DocumentId; 2],
    how: HoldingEdit,
) -> Result<()> {
    let scope = match source {
        Some(_) => "document BETWEEN ?1 AND ?2 AND source = ?3",
        None => "document BETWEEN ?1 AND ?2 AND ?3 IS NULL",
    };
    let set = |column: &str, value: Option<i64>| {
        let sql = format!(
            "UPDATE main._denest_holdings SET {column} = ?4 WHERE {scope} AND {column} IS NOT ?4"
        );
        db.run(&sql, params![first, last, source, value])
    };
    match how {
        HoldingEdit::ForgetFingerprint => set("fingerprint", None)?,
        HoldingEdit::SetLeft(load) => set("left_load", load.map(|load| load.get().into()))?,
        HoldingEdit::SetKept(is_kept) => set("is_kept", Some(is_kept.into()))?,
        HoldingEdit::SetNatural(natural) => {
            set("natural_hash", natural.map(|natural| natural.0.get()))?
        }
        HoldingEdit::MoveTo(heir) => {
            let sql = format!(
                "UPDATE OR IGNORE main._denest_holdings SET document = ?4, fingerprint = NULL WHERE {scope}"
            );
            db.run(&sql, params![first, last, source, heir])?
        }
        HoldingEdit::Release => {
            let sql = format!("DELETE FROM main._denest_holdings WHERE {scope}");
            db.run(&sql, params![first, last, source])?
        }
    };
    if let (HoldingEdit::Release, Some(source)) = (how, source) {
        // A document that came from this source now counts as having come from another that holds it.
        let others = "FROM main._denest_holdings WHERE document = entry.document";
        let sql = format!(
            "UPDATE main._denest_ledger AS entry SET (source, line) = (SELECT source, line {others} LIMIT 1)
             WHERE {scope} AND EXISTS (SELECT 1 {others})"
        );
        db.run(&sql, params![first, last, source])?;
    }
    Ok(())
}
