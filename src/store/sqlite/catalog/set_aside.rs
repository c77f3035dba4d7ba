//! What a load brought that is in no document: bad text, and the earlier values of repeated keys.

use foldhash::HashSet;
use rusqlite::params;

use crate::base::error::Result;
use crate::base::value::Value;
use crate::json::strict;
use crate::reconcile::DocumentId;
use crate::rules::document::Overruled;
use crate::store::catalog::{Purge, Reject, RootId};
use crate::store::sqlite::transaction::Transaction;

/// A reject that is kept already gets its new line and load.
pub fn keep_reject(db: &Transaction, reject: &Reject) -> Result<()> {
    let sql = "INSERT INTO main._denest_rejects VALUES (?1, ?2, ?3, ?4, ?5, ?6)
               ON CONFLICT (hash) DO UPDATE SET (line, error, load) = (?2, ?3, ?5)";
    let values = params![
        reject.source,
        reject.line as i64,
        reject.error,
        text_or_blob(&reject.text),
        reject.load,
        reject.hash.to_le_bytes()
    ];
    db.run(sql, values)
}

/// Keeps the values that a document's repeated keys overrule, unless they are kept already.
pub fn keep_overruled(db: &Transaction, document: DocumentId, overruled: &Overruled) -> Result<()> {
    let sql = "SELECT path, CAST(value AS BLOB) FROM main._denest_repeated_keys WHERE document = ?";
    let kept = HashSet::from_iter(db.tuples::<(String, Vec<u8>)>(sql, [document])?);
    for (path, value) in overruled {
        let pair = (path.to_string(), strict::encode(value).into_owned());
        if !kept.contains(&pair) {
            let sql = "INSERT INTO main._denest_repeated_keys
                       SELECT document, coalesce(root_row, id), ?, ? FROM main._denest_ledger WHERE document = ?";
            db.run(sql, params![pair.0, Value::Text(&pair.1), document])?;
        }
    }
    Ok(())
}

fn text_or_blob(text: &[u8]) -> Value<'_> {
    match str::from_utf8(text) {
        Ok(_) => Value::Text(text),
        Err(_) => Value::Blob(text),
    }
}

/// The source, the load, the error, the text and its hash.
type RejectRow = (String, i64, String, Vec<u8>, [u8; 16]);

pub fn purge_rejects(db: &Transaction, purge: &mut Purge) -> Result<()> {
    for rowid in db.column::<i64>("SELECT rowid FROM main._denest_rejects", [])? {
        db.monitor.check()?;
        let sql = "SELECT source, load, error, CAST(text AS BLOB), hash FROM main._denest_rejects WHERE rowid = ?";
        let rejects: Vec<RejectRow> = db.tuples(sql, [rowid])?;
        for (source, load, error, text, hash) in rejects {
            if purge.has_rejects_of(&source, load) {
                let (error, text) = purge.reject(&error, &text);
                let hash = purge
                    .reject_hash(u128::from_le_bytes(hash), load)
                    .to_le_bytes();
                // The present load may have met the same reject, and kept it under this hash.
                let sql = "UPDATE OR REPLACE main._denest_rejects SET error = ?, text = ?, hash = ? WHERE rowid = ?";
                db.run(sql, params![error, text_or_blob(&text), hash, rowid])?;
            }
        }
    }
    Ok(())
}

pub fn purge_overruled(db: &Transaction, purge: &mut Purge) -> Result<()> {
    let sql = "SELECT rowid, path, CAST(value AS BLOB) FROM main._denest_repeated_keys WHERE document BETWEEN ? AND ?";
    let kept: Vec<(i64, String, Vec<u8>)> = db.tuples(sql, purge.root.id.documents())?;
    for (rowid, path, value) in kept {
        if let Some(rest) = purge.overruled(&path, &value) {
            let sql = "UPDATE main._denest_repeated_keys SET value = ? WHERE rowid = ?";
            db.run(sql, params![Value::Text(&rest), rowid])?;
        } else {
            let sql = "DELETE FROM main._denest_repeated_keys WHERE rowid = ?";
            db.run(sql, [rowid])?;
        }
    }
    Ok(())
}

pub fn has_overruled(db: &Transaction, root: RootId) -> Result<bool> {
    let sql =
        "SELECT EXISTS (SELECT 1 FROM main._denest_repeated_keys WHERE document BETWEEN ? AND ?)";
    db.one(sql, root.documents())
}

pub fn forget_overruled(db: &Transaction, range: [DocumentId; 2]) -> Result<()> {
    let sql = "DELETE FROM main._denest_repeated_keys WHERE document BETWEEN ? AND ?";
    db.run(sql, range)
}

/// After a root's documents have got new ids.
pub fn relabel_overruled(db: &Transaction, root: RootId) -> Result<()> {
    let sql = "UPDATE main._denest_repeated_keys AS kept SET __id__ = coalesce(root_row, ledger.id)
               FROM main._denest_ledger AS ledger WHERE ledger.document = kept.document AND kept.document BETWEEN ? AND ?";
    db.run(sql, root.documents())
}
