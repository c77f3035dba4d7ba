//! The list of a root's documents: their ids, their order, and where they came from.

use std::collections::VecDeque;

use rusqlite::{Row, params};

use super::lookup;
use crate::base::error::{Error, Result};
use crate::base::value::Value;
use crate::json::hash::ShortDigest;
use crate::reconcile::DocumentId;
use crate::rules::document::identity::NaturalHash;
use crate::store::catalog::{Entry, Ledger, NewEntry, RootId, short};
use crate::store::sqlite::insert::Insert;
use crate::store::sqlite::sql::count_in;
use crate::store::sqlite::transaction::Transaction;

const SELECT: &str =
    "SELECT document, id, digest, natural_id, seed, repeat, row_count, source, line, changed_load,
                      is_damaged FROM main._denest_ledger";

fn read_entry(row: &Row) -> Result<Entry> {
    Ok(Entry {
        document: row.get(0)?,
        id: row.get(1)?,
        digest: row.get(2)?,
        natural_id: row.get(3)?,
        seed: row.get(4)?,
        repeat: row.get(5)?,
        row_count: count_in(row, 6)?,
        source: row.get(7)?,
        line: count_in(row, 8)?,
        changed_load: row.get(9)?,
        is_damaged: row.get(10)?,
    })
}

impl<'a> NewEntry<'a> {
    #[inline]
    pub fn lookup_hash(&self, root: RootId) -> i64 {
        match self.digest {
            Some(first_copy) if self.repeat > 0 => lookup::id_hash(root, &short(first_copy)),
            _ => lookup::hash_digits(root, &self.id[..32]),
        }
    }

    /// In the order of the table's columns.
    #[inline]
    pub fn values(&self) -> [Value<'a>; 12] {
        [
            Value::Integer(self.document.0),
            Value::Text(self.id),
            self.digest.map_or(Value::Null, Value::Blob),
            self.natural_id.map_or(Value::Null, Value::Text),
            self.seed
                .map_or(Value::Null, |seed| Value::Text(seed.as_bytes())),
            Value::Integer(self.repeat.into()),
            Value::Integer(self.row_count as i64),
            Value::Integer(self.source.0),
            Value::Integer(self.line as i64),
            Value::Integer(self.load),
            Value::Integer(self.load),
            Value::Integer(0),
        ]
    }
}

/// Adds the entries. One that is there keeps only the load that added it.
pub fn write(db: &Transaction, entries: &[NewEntry]) -> Result<()> {
    let sql = "INSERT OR FAIL INTO main._denest_ledger ?ROWS ON CONFLICT (document) DO UPDATE
               SET (id, digest, natural_id, seed, repeat, row_count, source, line, changed_load, is_damaged)
               = (excluded.id, excluded.digest, excluded.natural_id, excluded.seed, excluded.repeat,
                  excluded.row_count, excluded.source, excluded.line, excluded.changed_load, 0)";
    db.insert(Insert(sql, 12), entries, |binder, entry| {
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
        while let Some(entry) = self.ahead.pop_front() {
            if entry.document == document {
                return Ok(entry);
            }
        }
        self.stride = if self.expected == Some(document) {
            (2 * self.stride).min(512)
        } else {
            1
        };
        let end = DocumentId(document.0 + self.stride);
        self.expected = Some(end);
        let sql = format!("{SELECT} WHERE document >= ? AND document < ? ORDER BY document");
        self.ahead = db.all(&sql, [document, end], read_entry)?.into();
        let entry = self
            .ahead
            .pop_front()
            .filter(|entry| entry.document == document);
        entry.ok_or_else(|| Error::internal("a document has left the ledger"))
    }
}

/// The next load that brings the document parses it, and writes it again.
pub fn mark_damaged(db: &Transaction, document: DocumentId) -> Result<()> {
    db.run(
        "UPDATE main._denest_ledger SET is_damaged = 1 WHERE document = ?",
        [document],
    )?;
    db.run(
        "UPDATE main._denest_holdings SET fingerprint = NULL WHERE document = ?",
        [document],
    )
    .map(drop)
}

/// Removes all that the catalog says of the documents from one number to another, but for their history and lookup.
pub fn remove(db: &Transaction, range: [DocumentId; 2]) -> Result<()> {
    for table in [
        "_denest_ledger",
        "_denest_holdings",
        "_denest_repeated_keys",
    ] {
        db.run(
            &format!("DELETE FROM main.{table} WHERE document BETWEEN ? AND ?"),
            range,
        )?;
    }
    Ok(())
}

impl Ledger for Transaction<'_> {
    fn find_entry(&self, document: DocumentId) -> Result<Option<Entry>> {
        Ok(self
            .all(
                &format!("{SELECT} WHERE document = ?"),
                [document],
                read_entry,
            )?
            .pop())
    }

    fn last_entries(&self, root: RootId, count: usize) -> Result<Vec<Entry>> {
        let [first, last] = root.documents();
        self.all(
            &format!("{SELECT} WHERE document BETWEEN ? AND ? ORDER BY document DESC LIMIT ?"),
            params![first, last, count as i64],
            read_entry,
        )
    }

    fn each_entry(&self, root: RootId, visit: &mut dyn FnMut(Entry) -> Result<()>) -> Result<()> {
        let sql =
            format!("{SELECT} WHERE document > ? AND document <= ? ORDER BY document LIMIT 1024");
        let [mut after, last] = root.documents();
        loop {
            self.monitor.check()?;
            let entries = self.all(&sql, [after, last], read_entry)?;
            let Some(latest) = entries.last() else {
                return Ok(());
            };
            after = latest.document;
            self.monitor.advance(entries.len() as u64);
            entries.into_iter().try_for_each(&mut *visit)?;
        }
    }

    fn documents(&self, root: RootId) -> Result<Vec<DocumentId>> {
        self.column(
            "SELECT document FROM main._denest_ledger WHERE document BETWEEN ? AND ? ORDER BY 1",
            root.documents(),
        )
    }

    fn has_documents(&self, root: RootId) -> Result<bool> {
        self.one(
            "SELECT EXISTS (SELECT 1 FROM main._denest_ledger WHERE document BETWEEN ? AND ?)",
            root.documents(),
        )
    }

    fn next_document(&self, root: RootId) -> Result<DocumentId> {
        let sql = "SELECT 1 + max(
                 coalesce((SELECT max(document) FROM main._denest_ledger WHERE document BETWEEN ?1 AND ?2), ?1),
                 coalesce((SELECT max(document) FROM main._denest_history WHERE document BETWEEN ?1 AND ?2), ?1))";
        self.one(sql, root.documents())
    }

    fn damaged(&self, root: RootId) -> Result<(u64, Vec<String>)> {
        let sql = "SELECT count(*), coalesce(s.name, '-') FROM main._denest_ledger d
               JOIN main._denest_sources s ON s.id = d.source
               WHERE document BETWEEN ? AND ? AND is_damaged GROUP BY 2";
        let sources = self.all(sql, root.documents(), |row| {
            Ok((count_in(row, 0)?, row.get(1)?))
        })?;
        Ok((
            sources.iter().map(|(count, _)| count).sum(),
            sources.into_iter().map(|(_, name)| name).collect(),
        ))
    }

    fn look_up(
        &self,
        root: RootId,
        ids: &[ShortDigest],
        naturals: &[NaturalHash],
    ) -> Result<Option<Vec<DocumentId>>> {
        if self.format == 1 {
            return Ok(None);
        }
        let id_hashes = ids.iter().map(|id| lookup::id_hash(root, id));
        let mut hashes: Vec<i64> = id_hashes
            .chain(naturals.iter().map(|natural| natural.0.get()))
            .collect();
        hashes.sort_unstable();
        let mut documents = Vec::new();
        for hash in hashes {
            documents.extend(lookup::find(self, root, hash)?);
        }
        Ok(Some(documents))
    }
}
