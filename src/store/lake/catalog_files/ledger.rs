//! The ledger of one root table. Its rows may be in any file and order, since each has the document's number.

use std::sync::Arc;

use arrow_array::RecordBatch;

use super::numbering::Numbering;
use crate::base::error::{Error, Result};
use crate::reconcile::{DocumentId, SourceId};
use crate::rows::columnar::{Cells, Field, RowBuffer, TypedValue};
use crate::schema::plan::StoredType;
use crate::store::catalog::{Entry, NewEntry, RootId};
use crate::store::lake::files::{RootIds, Whereabouts, partition_tag};
use crate::store::lake::table_set::TableSet;

const FIELDS: [(&str, StoredType); 13] = [
    ("number", StoredType::Integer),
    ("__id__", StoredType::Text),
    ("digest", StoredType::Binary),
    ("natural_id", StoredType::Text),
    ("seed", StoredType::Text),
    ("repeat", StoredType::Integer),
    ("row_count", StoredType::Integer),
    ("bytes", StoredType::Integer),
    ("source", StoredType::Integer),
    ("line", StoredType::Integer),
    ("load", StoredType::Integer),
    // Where its rows were written, as `Whereabouts` has it. Format 1 has neither.
    ("serial", StoredType::Integer),
    ("partition", StoredType::Integer),
];

pub fn ledger_list(root: RootId) -> String {
    format!("_denest/ledger/{}", root.0)
}

pub fn ledger_fields() -> Vec<Field> {
    Field::list(&FIELDS)
}

/// `bytes` is the length of the document's JSON. `push_serials` must follow.
pub fn push_entry(rows: &mut RowBuffer, number: i64, entry: &NewEntry, bytes: usize) {
    let seed = entry.seed.map(str::as_bytes);
    rows.push_row(&[
        TypedValue::Integer(number),
        TypedValue::Text(entry.id),
        entry.digest().map_or(TypedValue::Null, TypedValue::Binary),
        entry.natural_id.map_or(TypedValue::Null, TypedValue::Text),
        seed.map_or(TypedValue::Null, TypedValue::Text),
        TypedValue::Integer(entry.origin.repeat.into()),
        TypedValue::Integer(entry.row_count as i64),
        TypedValue::Integer(bytes as i64),
        TypedValue::Integer(entry.origin.source.0),
        TypedValue::Integer(entry.origin.line as i64),
        TypedValue::Integer(entry.origin.changed_load),
    ]);
}

/// Completes the entries of a batch. `partitions` has each one's, or is empty.
pub fn push_serials(entries: &mut RowBuffer, serial: i64, partitions: &[Option<String>]) {
    if let [.., serials, tags] = &mut entries.columns[..] {
        for row in 0..entries.rows {
            let tag = partition_tag(partitions.get(row).and_then(Option::as_deref));
            serials.push(row, TypedValue::Integer(serial));
            tags.push(row, TypedValue::Integer(tag.into()));
        }
    }
}

/// The columns of some rows, in the order of `FIELDS`.
type LedgerColumns = [Cells; FIELDS.len()];

/// All entries, or those that have been looked up.
#[derive(Clone)]
pub struct RootLedger {
    pub numbering: Arc<Numbering>,
    pub is_whole: bool,
    pub lookups: u32,
    chunks: Vec<LedgerColumns>,
    /// In stored order, each document with its chunk and its row there.
    rows: Vec<(DocumentId, u32, u32)>,
}

impl RootLedger {
    pub fn unread(numbering: Arc<Numbering>) -> Self {
        Self {
            numbering,
            is_whole: false,
            lookups: 0,
            chunks: Vec::new(),
            rows: Vec::new(),
        }
    }

    /// Without a numbering, the documents are numbered by their rank.
    pub fn read(
        tables: &TableSet,
        root: RootId,
        numbering: Option<Arc<Numbering>>,
    ) -> Result<Self> {
        let list = ledger_list(root);
        let numbering = match numbering {
            Some(numbering) => numbering,
            None => Arc::new(Numbering::of(&[tables], root, &list, i64::MAX)?),
        };
        let mut ledger = Self::unread(numbering);
        tables.read(&list, None, |batch| ledger.add(&batch))?;
        ledger.rows.sort();
        ledger.is_whole = true;
        Ok(ledger)
    }

    /// With the rows of one more look-up.
    pub fn with_more(&self, batches: &[RecordBatch]) -> Result<Self> {
        let mut ledger = self.clone();
        batches.iter().try_for_each(|batch| ledger.add(batch))?;
        ledger.rows.sort();
        ledger.rows.dedup_by_key(|&mut (document, ..)| document);
        ledger.lookups += 1;
        Ok(ledger)
    }

    fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        let chunk = Cells::of_each(batch, FIELDS.map(|(name, _)| name))?;
        for row in 0..batch.num_rows() {
            let document = self.numbering.document(chunk[0].integer(row));
            let document =
                document.ok_or_else(|| Error::internal("a document has no place in the ledger"))?;
            self.rows
                .push((document, self.chunks.len() as u32, row as u32));
        }
        self.chunks.push(chunk);
        Ok(())
    }

    fn row(&self, document: DocumentId) -> Option<(&LedgerColumns, usize)> {
        let position = match self.rows.get(document.place()) {
            // Most tables have lost no document before this one.
            Some(&(found, ..)) if found == document => document.place(),
            _ => self
                .rows
                .binary_search_by_key(&document, |&(own, ..)| own)
                .ok()?,
        };
        let (_, chunk, row) = self.rows[position];
        Some((&self.chunks[chunk as usize], row as usize))
    }

    pub fn has(&self, document: DocumentId) -> bool {
        self.row(document).is_some()
    }

    /// In stored order.
    pub fn documents(&self) -> impl DoubleEndedIterator<Item = DocumentId> {
        self.rows.iter().map(|&(document, ..)| document)
    }

    /// A document without a serial is only in files without a span.
    pub fn whereabouts(&self, documents: &[DocumentId]) -> Whereabouts {
        let rows = documents.iter().filter_map(|&document| self.row(document));
        let serials =
            rows.map(|([.., serial, tag], row)| (serial.integer(row), tag.integer(row) as u16));
        Whereabouts::new(serials.collect())
    }

    /// Empty if there is no such document.
    pub fn id(&self, document: DocumentId) -> &[u8] {
        self.row(document)
            .map_or(&[], |([_, id, ..], row)| id.bytes(row))
    }

    pub fn ids(&self, documents: &[DocumentId]) -> RootIds {
        documents
            .iter()
            .map(|&document| self.id(document).into())
            .collect()
    }

    pub fn id_of_number(&self, number: i64) -> Option<String> {
        Some(self.entry(self.numbering.document(number)?)?.id)
    }

    pub fn changed_load(&self, document: DocumentId) -> Option<i64> {
        self.row(document)
            .map(|([.., load, _, _], row)| load.integer(row))
    }

    /// About how much memory its rows take.
    pub fn weight(&self, document: DocumentId) -> usize {
        const ROW: i64 = 200;
        self.row(document)
            .map_or(0, |([.., rows, bytes, _, _, _, _, _], row)| {
                (ROW * rows.integer(row) + 2 * bytes.integer(row)) as usize
            })
    }

    pub fn entry(&self, document: DocumentId) -> Option<Entry> {
        let (columns, row) = self.row(document)?;
        let [_, id, digest, natural_id, seed, repeat, row_count, ..] = columns;
        let [.., source, line, load, _, _] = columns;
        Some(Entry {
            document,
            id: id.string(row)?,
            root_row: None,
            digest: digest.get(row).bytes().map(<[u8]>::to_vec),
            natural_id: natural_id.string(row),
            seed: seed.string(row),
            repeat: repeat.integer(row) as u32,
            row_count: row_count.integer(row) as u64,
            source: SourceId(source.integer(row)),
            line: line.integer(row) as u64,
            changed_load: load.integer(row),
            is_damaged: false,
            is_lost: false,
        })
    }
}
