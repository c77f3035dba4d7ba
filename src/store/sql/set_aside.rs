//! What a load brought that is in no document: bad text, and the earlier values of repeated keys.

use foldhash::HashSet;

use super::interface::{SqlStore, range_of, sets_of};
use super::ledger::root_id_sql;
use super::values::values;
use crate::base::error::Result;
use crate::base::value::Value;
use crate::json::strict;
use crate::reconcile::DocumentId;
use crate::rules::document::Overruled;
use crate::store::catalog::{Purge, Reject, RootId};

/// A reject may be a whole document.
const REJECTS_AT_ONCE: usize = 1000;

/// A reject that is kept already gets its new line and load.
pub fn keep_reject(db: &dyn SqlStore, reject: &Reject) -> Result<()> {
    let sql = "INSERT INTO main._denest_rejects VALUES (?1, ?2, ?3, ?4, ?5, ?6)
               ON CONFLICT (hash) DO UPDATE SET (line, error, load) = (?2, ?3, ?5)";
    db.run(
        sql,
        values![
            reject.source,
            reject.line,
            reject.error.replace('\0', "\\0"),
            text_or_blob(db, &reject.text),
            reject.load,
            reject.hash.to_le_bytes()[..]
        ],
    )
}

/// Keeps the values that the documents' repeated keys overrule, unless they are kept already.
pub fn keep_overruled(db: &dyn SqlStore, all: &[(DocumentId, Overruled)]) -> Result<()> {
    let sql = "SELECT document, path, value FROM main._denest_repeated_keys WHERE document = ?";
    let documents = sets_of(all.iter().map(|(document, _)| document.0));
    let kept = db.all_for(sql, &documents, |row| {
        Ok((row.get(0)?, row.get(1)?, row.get(2)?))
    })?;
    let mut kept: HashSet<(DocumentId, String, Vec<u8>)> = HashSet::from_iter(kept);
    let sql = format!(
        "INSERT INTO main._denest_repeated_keys
         SELECT document, {}, ?, ? FROM main._denest_ledger WHERE document = ?",
        root_id_sql(db)
    );
    for (document, overruled) in all {
        // One document may repeat a key with equal values, and each is kept.
        let mut added = Vec::new();
        for (path, value) in overruled {
            let row = (
                *document,
                path.to_string(),
                strict::encode(value).into_owned(),
            );
            if !kept.contains(&row) {
                db.run(&sql, values![row.1, Value::Text(&row.2), document])?;
                added.push(row);
            }
        }
        kept.extend(added);
    }
    Ok(())
}

fn text_or_blob<'t>(db: &dyn SqlStore, text: &'t [u8]) -> Value<'t> {
    if db.dialect().has_untyped_columns && str::from_utf8(text).is_ok() {
        Value::Text(text)
    } else {
        Value::Blob(text)
    }
}

pub fn purge_rejects(db: &dyn SqlStore, purge: &mut Purge) -> Result<()> {
    let rowids: Vec<i64> = db.column(
        "SELECT rowid FROM main._denest_rejects ORDER BY rowid",
        values![],
    )?;
    for rowids in rowids.chunks(REJECTS_AT_ONCE) {
        db.monitor().check()?;
        let mut purged = Vec::new();
        let sql = "SELECT rowid, source, load, error, text, hash FROM main._denest_rejects WHERE rowid = ?";
        db.each_for(sql, &sets_of(rowids.iter().copied()), &mut |row| {
            let load = row.get(2)?;
            if purge.has_rejects_of(&row.get::<String>(1)?, load) {
                let (error, text) = purge.reject(&row.get::<String>(3)?, row.bytes(4)?);
                let hash = purge.reject_hash(u128::from_le_bytes(row.get(5)?), load);
                purged.push((row.get::<i64>(0)?, error, text, hash.to_le_bytes()));
            }
            Ok(())
        })?;
        for (rowid, error, text, hash) in purged {
            // The present load may have met the same reject, and kept it under this hash.
            let sql = "DELETE FROM main._denest_rejects WHERE hash = ?1 AND rowid <> ?2
                       AND EXISTS (SELECT 1 FROM main._denest_rejects WHERE rowid = ?2)";
            db.run(sql, values![hash[..], rowid])?;
            let sql =
                "UPDATE main._denest_rejects SET error = ?, text = ?, hash = ? WHERE rowid = ?";
            db.run(
                sql,
                values![error, text_or_blob(db, &text), hash[..], rowid],
            )?;
        }
    }
    Ok(())
}

pub fn purge_overruled(db: &dyn SqlStore, purge: &mut Purge) -> Result<()> {
    let sql =
        "SELECT rowid, path, value FROM main._denest_repeated_keys WHERE document BETWEEN ? AND ?";
    let rests = db.all(sql, range_of(purge.root.id), |row| {
        let rest = purge.overruled(&row.get::<String>(1)?, row.bytes(2)?);
        Ok((row.get::<i64>(0)?, rest))
    })?;
    for (rowid, rest) in rests {
        if let Some(rest) = rest {
            let sql = "UPDATE main._denest_repeated_keys SET value = ? WHERE rowid = ?";
            db.run(sql, values![Value::Text(&rest), rowid])?;
        } else {
            let sql = "DELETE FROM main._denest_repeated_keys WHERE rowid = ?";
            db.run(sql, values![rowid])?;
        }
    }
    Ok(())
}

pub fn has_overruled(db: &dyn SqlStore, root: RootId) -> Result<bool> {
    let sql =
        "SELECT EXISTS (SELECT 1 FROM main._denest_repeated_keys WHERE document BETWEEN ? AND ?)";
    db.one(sql, range_of(root))
}

pub fn forget_overruled(db: &dyn SqlStore, document: DocumentId) -> Result<()> {
    let sql = "DELETE FROM main._denest_repeated_keys WHERE document = ?";
    db.run(sql, values![document])
}

/// After a root's documents have got new ids.
pub fn relabel_overruled(db: &dyn SqlStore, root: RootId) -> Result<()> {
    let sql = format!(
        "UPDATE main._denest_repeated_keys AS kept SET __id__ = {}
         FROM main._denest_ledger AS ledger WHERE ledger.document = kept.document AND kept.document BETWEEN ? AND ?",
        root_id_sql(db)
    );
    db.run(&sql, range_of(root))
}
