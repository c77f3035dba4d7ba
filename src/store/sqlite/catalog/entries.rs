//! Writes the ledger's entries, and reads them one at a time.

use std::collections::VecDeque;

use super::lookup;
use crate::base::error::Result;
use crate::base::value::Value;
use crate::reconcile::DocumentId;
use crate::store::catalog::{Entry, NewEntry, RootId, short};
use crate::store::sql::ledger::{self, OR_UPDATE};
use crate::store::sqlite::insert::Insert;
use crate::store::sqlite::transaction::Transaction;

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
pub fn write_entries(db: &Transaction, entries: &[NewEntry]) -> Result<()> {
    let sql = format!("INSERT OR FAIL INTO main._denest_ledger ?ROWS {OR_UPDATE}");
    db.insert(Insert(&sql, 13), entries, |binder, entry| {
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
        entry.ok_or_else(ledger::has_left)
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
        self.ahead = ledger::within(db, [[document, DocumentId(end.0 - 1)]])?.into();
        let first = self.ahead.pop_front();
        Ok(first.filter(|entry| entry.document == document))
    }
}
