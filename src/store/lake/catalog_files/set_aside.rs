//! The two tables for what is in no document: bad text, and the earlier values of repeated keys.

use std::collections::BTreeSet;

use arrow_array::RecordBatch;
use foldhash::HashSet;

use crate::base::error::Result;
use crate::json::strict;
use crate::rows::columnar::{Cells, Field, RowBuffer, TypedValue};
use crate::rules::document::Overruled;
use crate::schema::plan::StoredType;
use crate::store::catalog::{Purge, Reject, RootId};
use crate::store::lake::table_set::TableSet;

const MOST_WAITING_BYTES: usize = 32 << 20;

pub struct Rejects {
    hashes: HashSet<String>,
    waiting: RowBuffer,
}

impl Rejects {
    pub const TABLE: &str = "_denest_rejects";

    /// `bytes` has a text that is not UTF-8.
    fn fields() -> Vec<Field> {
        use StoredType::{Binary, Integer, Text};
        Field::list(&[
            ("source", Text),
            ("line", Integer),
            ("error", Text),
            ("text", Text),
            ("bytes", Binary),
            ("load", Integer),
            ("hash", Text),
        ])
    }

    pub fn read(tables: &TableSet) -> Result<Self> {
        let mut hashes = HashSet::default();
        tables.each_row(Self::TABLE, ["hash"], |[cells], row| {
            hashes.extend(cells.string(row));
        })?;
        Ok(Self {
            hashes,
            waiting: RowBuffer::new(&Self::fields()),
        })
    }

    pub fn keep(&mut self, tables: &TableSet, reject: &Reject) -> Result<()> {
        let hash = format!("{:032x}", reject.hash);
        if !self.hashes.insert(hash.clone()) {
            return Ok(());
        }
        let text = String::from_utf8_lossy(&reject.text);
        self.waiting.push_row(&[
            TypedValue::Text(reject.source.as_bytes()),
            TypedValue::Integer(reject.line as i64),
            TypedValue::Text(reject.error.as_bytes()),
            TypedValue::Text(text.as_bytes()),
            if text.as_bytes() == reject.text {
                TypedValue::Null
            } else {
                TypedValue::Binary(&reject.text)
            },
            TypedValue::Integer(reject.load),
            TypedValue::Text(hash.as_bytes()),
        ]);
        if self.waiting.size() > MOST_WAITING_BYTES {
            self.write(tables)?;
        }
        Ok(())
    }

    /// Writes the table afresh.
    pub fn purge(&mut self, tables: &TableSet, purge: &mut Purge) -> Result<()> {
        self.write(tables)?;
        self.hashes.clear();
        let files = tables.files(Self::TABLE);
        if !files.is_empty() {
            tables.clear(Self::TABLE, Self::fields());
        }
        for file in files {
            tables.monitor.check()?;
            let scan = tables.scan(Self::TABLE, &file)?;
            scan.read_all(None, |batch| self.keep_purged(tables, &batch, purge))?;
        }
        Ok(())
    }

    fn keep_purged(
        &mut self,
        tables: &TableSet,
        batch: &RecordBatch,
        purge: &mut Purge,
    ) -> Result<()> {
        let names = ["source", "line", "error", "text", "bytes", "load", "hash"];
        let [sources, lines, errors, texts, bytes, loads, hashes] = Cells::of_each(batch, names)?;
        for row in 0..batch.num_rows() {
            let source = sources.string(row).unwrap_or_default();
            let mut error = errors.string(row).unwrap_or_default();
            let mut text = bytes.get(row).bytes().unwrap_or(texts.bytes(row)).to_vec();
            let hash = u128::from_str_radix(&hashes.string(row).unwrap_or_default(), 16);
            let mut hash = hash.unwrap_or_default();
            if purge.has_rejects_of(&source, loads.integer(row)) {
                (error, text) = purge.reject(&error, &text);
                hash = purge.reject_hash(hash, loads.integer(row));
            }
            let reject = Reject {
                source,
                line: lines.integer(row) as u64,
                error,
                text,
                load: loads.integer(row),
                hash,
            };
            self.keep(tables, &reject)?;
        }
        Ok(())
    }

    pub fn write(&mut self, tables: &TableSet) -> Result<()> {
        if self.waiting.rows == 0 {
            return Ok(());
        }
        let rows = std::mem::replace(&mut self.waiting, RowBuffer::new(&Self::fields()));
        tables.add_rows(Self::TABLE, Self::fields(), rows)
    }
}

/// They are few, so the table is written afresh whenever it changes.
#[derive(Default)]
pub struct RepeatedKeys {
    /// As the root's number, the document's number, the path and the value.
    pub values: BTreeSet<(i64, i64, String, String)>,
    pub has_changed: bool,
}

impl RepeatedKeys {
    pub const TABLE: &str = "_denest_repeated_keys";

    pub fn read(tables: &TableSet) -> Result<Self> {
        let mut values = BTreeSet::new();
        let names = ["root", "document", "path", "value"];
        tables.each_row(Self::TABLE, names, |[root, number, path, value], row| {
            let path = path.string(row).unwrap_or_default();
            let value = value.string(row).unwrap_or_default();
            values.insert((root.integer(row), number.integer(row), path, value));
        })?;
        Ok(Self {
            values,
            has_changed: false,
        })
    }

    pub fn add(&mut self, root: RootId, number: i64, overruled: &Overruled) {
        for (path, value) in overruled {
            let value = String::from_utf8_lossy(&strict::encode(value)).into_owned();
            let entry = (root.0, number, path.to_string(), value);
            self.has_changed |= self.values.insert(entry);
        }
    }

    /// Drops the values of those documents of a root whose number `is_gone`.
    pub fn forget(&mut self, root: RootId, is_gone: impl Fn(i64) -> bool) {
        let count = self.values.len();
        self.values
            .retain(|&(owner, number, ..)| owner != root.0 || !is_gone(number));
        self.has_changed |= self.values.len() < count;
    }

    pub fn purge(&mut self, purge: &mut Purge) {
        for (root, number, path, mut value) in std::mem::take(&mut self.values) {
            if root == purge.root.id.0 {
                self.has_changed = true;
                let Some(rest) = purge.overruled(&path, value.as_bytes()) else {
                    continue;
                };
                value = String::from_utf8_lossy(&rest).into_owned();
            }
            self.values.insert((root, number, path, value));
        }
    }

    pub fn fields() -> Vec<Field> {
        use StoredType::{Integer, Text};
        Field::list(&[
            ("__id__", Text),
            ("path", Text),
            ("value", Text),
            ("root", Integer),
            ("document", Integer),
        ])
    }

    /// `id_of` gives the id of a root's document, unless that is gone.
    pub fn write(
        &self,
        tables: &TableSet,
        mut id_of: impl FnMut(RootId, i64) -> Result<Option<String>>,
    ) -> Result<()> {
        let mut rows = RowBuffer::new(&Self::fields());
        for (root, number, path, value) in &self.values {
            if let Some(id) = id_of(RootId(*root), *number)? {
                rows.push_row(&[
                    TypedValue::Text(id.as_bytes()),
                    TypedValue::Text(path.as_bytes()),
                    TypedValue::Text(value.as_bytes()),
                    TypedValue::Integer(*root),
                    TypedValue::Integer(*number),
                ]);
            }
        }
        tables.clear(Self::TABLE, Self::fields());
        tables.add_rows(Self::TABLE, Self::fields(), rows)
    }
}
