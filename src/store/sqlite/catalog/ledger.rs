//! The list of a root's documents: their ids, their order, and where they came from.

use std::collections::VecDeque;

use rusqlite::types::ValueRef;
use rusqlite::{Row, params};

use super::{holdings, lookup};
use crate::base::error::{Error, Result};
use crate::base::value::Value;
use crate::reconcile::{DocumentId, HoldingEdit, document_ranges};
use crate::store::catalog::{Documents, Entry, NewEntry, RootId, short};
use crate::store::sqlite::insert::Insert;
use crate::store::sqlite::sql::{count_in, damaged_catalog};
use crate::store::sqlite::transaction::Transaction;

/// The id of a document's root row, in SQL.
pub fn root_id_sql(db: &Transaction) -> &'static str {
    if db.format < 3 {
        "id"
    } else {
        "coalesce(root_row, id)"
    }
}

fn select(db: &Transaction) -> String {
    let root_row = if db.format < 3 { "NULL" } else { "root_row" };
    format!(
        "SELECT document, id, digest, natural_id, seed, repeat, row_count, source, line, changed_load,
         is_damaged, {root_row} FROM main._denest_ledger"
    )
}

fn read_entry(row: &Row) -> Result<Entry> {
    let id = match row.get_ref(1)? {
        ValueRef::Blob(packed) => in_hex(packed)?,
        _ => row.get(1)?,
    };
    Ok(Entry {
        document: row.get(0)?,
        id,
        root_row: row.get(11)?,
        digest: row.get(2)?,
        natural_id: row.get(3)?,
        seed: row.get(4)?,
        repeat: row.get(5)?,
        row_count: count_in(row, 6)?,
        source: row.get(7)?,
        line: count_in(row, 8)?,
        changed_load: row.get(9)?,
        is_damaged: row.get(10)?,
        is_lost: false,
    })
}

/// Several times as quick as `hex::encode`, which goes through characters.
fn in_hex(packed: &[u8]) -> Result<String> {
    let mut digits = vec![0; 2 * packed.len()];
    hex::encode_to_slice(packed, &mut digits).map_err(damaged_catalog)?;
    String::from_utf8(digits).map_err(damaged_catalog)
}

impl NewEntry<'_> {
    /// The position of `root_row` among the `values`.
    pub const ROOT_ROW: usize = 12;

    #[inline]
    pub fn lookup_hash(&self, root: RootId) -> i64 {
        match self.digest() {
            Some(first_copy) if self.origin.repeat > 0 => lookup::id_hash(root, &short(first_copy)),
            _ => lookup::hash_digits(root, &self.id[..32]),
        }
    }

    /// In the order of the table's columns.
    #[inline]
    pub fn values(&self) -> [Value<'_>; 13] {
        [
            Value::Integer(self.origin.document.0),
            // Nothing joins with it then, so it can take half the room.
            match self.root_row {
                Some(_) => Value::Blob(self.packed_id),
                None => Value::Text(self.id),
            },
            self.digest().map_or(Value::Null, Value::Blob),
            self.natural_id.map_or(Value::Null, Value::Text),
            self.seed
                .map_or(Value::Null, |seed| Value::Text(seed.as_bytes())),
            Value::Integer(self.origin.repeat.into()),
            Value::Integer(self.row_count as i64),
            Value::Integer(self.origin.source.0),
            Value::Integer(self.origin.line as i64),
            Value::Integer(self.origin.changed_load),
            Value::Integer(self.origin.changed_load),
            Value::Integer(0),
            self.root_row.map_or(Value::Null, Value::Integer),
        ]
    }
}

/// Adds the entries. One that is there keeps only the load that added it.
pub fn write(db: &Transaction, entries: &[NewEntry]) -> Result<()> {
    let sql = "INSERT OR FAIL INTO main._denest_ledger ?ROWS ON CONFLICT (document) DO UPDATE
               SET (id, digest, natural_id, seed, repeat, row_count, source, line, changed_load, is_damaged, root_row)
               = (excluded.id, excluded.digest, excluded.natural_id, excluded.seed, excluded.repeat,
                  excluded.row_count, excluded.source, excluded.line, excluded.changed_load, 0, excluded.root_row)";
    db.insert(Insert(sql, 13), entries, |binder, entry| {
        binder.set_all(&entry.values())
    })
}

/// Gets entries, and reads ahead while they are asked for in order. An entry must not be asked for once it has changed.
#[derive(Default)]
pub struct EntryReader {
    ahead: VecDeque<Entry>,
    /// How many were read last time.
    stride: i64,
    expected: Option<DocumentId>,
}

impl EntryReader {
    pub fn get(&mut self, db: &Transaction, document: DocumentId) -> Result<Entry> {
        let entry = self.find(db, document)?;
        entry.ok_or_else(|| Error::internal("a document has left the ledger"))
    }

    fn find(&mut self, db: &Transaction, document: DocumentId) -> Result<Option<Entry>> {
        while let Some(entry) = self.ahead.pop_front() {
            if entry.document == document {
                return Ok(Some(entry));
            }
        }
        self.stride = if self.expected == Some(document) {
            (2 * self.stride).min(512)
        } else {
            1
        };
        let end = DocumentId(document.0 + self.stride);
        self.expected = Some(end);
        let select = select(db);
        let sql = format!("{select} WHERE document >= ? AND document < ? ORDER BY document");
        self.ahead = db.all(&sql, [document, end], read_entry)?.into();
        let first = self.ahead.pop_front();
        Ok(first.filter(|entry| entry.document == document))
    }
}

/// The next load that brings the documents writes them again.
pub fn mark_damaged(db: &Transaction, documents: &[DocumentId]) -> Result<()> {
    for range in document_ranges(documents.iter().copied()) {
        let sql = "UPDATE main._denest_ledger SET is_damaged = 1 WHERE document BETWEEN ? AND ?";
        db.run(sql, range)?;
    }
    Ok(())
}

/// Removes all that the catalog says of some documents, but for their history and lookup.
pub fn remove(db: &Transaction, documents: &[DocumentId]) -> Result<()> {
    for range in document_ranges(documents.iter().copied()) {
        for table in ["ledger", "repeated_keys"] {
            let sql = format!("DELETE FROM main._denest_{table} WHERE document BETWEEN ? AND ?");
            db.run(&sql, range)?;
        }
    }
    holdings::change(db, |change| {
        HoldingEdit::Release.make(None, documents.iter().copied(), change)
    })
}

/// `visit` may write.
pub fn each(
    db: &Transaction,
    root: RootId,
    documents: Documents,
    visit: &mut dyn FnMut(Entry) -> Result<()>,
) -> Result<()> {
    let [mut after, last] = root.documents();
    let select = select(db);
    match documents {
        Documents::These(documents) => {
            let mut reader = EntryReader::default();
            for &document in documents {
                reader.find(db, document)?.map_or(Ok(()), &mut *visit)?;
            }
            Ok(())
        }
        Documents::Latest(count) => {
            let sql =
                format!("{select} WHERE document BETWEEN ? AND ? ORDER BY document DESC LIMIT ?");
            let entries = db.all(&sql, params![after, last, count as i64], read_entry)?;
            entries.into_iter().rev().try_for_each(visit)
        }
        Documents::All => loop {
            db.monitor.check()?;
            let sql = format!(
                "{select} WHERE document > ? AND document <= ? ORDER BY document LIMIT 1024"
            );
            let entries = db.all(&sql, [after, last], read_entry)?;
            let Some(latest) = entries.last() else {
                return Ok(());
            };
            after = latest.document;
            db.monitor.advance(entries.len() as u64);
            entries.into_iter().try_for_each(&mut *visit)?;
        },
    }
}

pub fn documents(db: &Transaction, root: RootId) -> Result<Vec<DocumentId>> {
    let sql = "SELECT document FROM main._denest_ledger WHERE document BETWEEN ? AND ? ORDER BY 1";
    db.column(sql, root.documents())
}

pub fn has_documents(db: &Transaction, root: RootId) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT 1 FROM main._denest_ledger WHERE document BETWEEN ? AND ?)";
    db.one(sql, root.documents())
}

pub fn next_document(db: &Transaction, root: RootId) -> Result<DocumentId> {
    let sql = "SELECT 1 + max(
                 coalesce((SELECT max(document) FROM main._denest_ledger WHERE document BETWEEN ?1 AND ?2), ?1),
                 coalesce((SELECT max(document) FROM main._denest_history WHERE document BETWEEN ?1 AND ?2), ?1))";
    db.one(sql, root.documents())
}
