//! The ledger of one root table. Its rows may be in any file and order, since each has the document's number.

use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::reconcile::{DocumentId, SourceId};
use crate::rows::columnar::{Cells, Field, RowBuffer, TypedValue};
use crate::schema::plan::StoredType;
use crate::store::catalog::{Documents, Entry, NewEntry, RootId};
use crate::store::lake::files::RootIds;
use crate::store::lake::table_set::TableSet;

const FIELDS: [(&str, StoredType); 11] = [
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
];

pub fn ledger_list(root: RootId) -> String {
    format!("_denest/ledger/{}", root.0)
}

pub fn ledger_fields() -> Vec<Field> {
    Field::list(&FIELDS)
}

/// `bytes` is the length of the document's JSON.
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

/// Stored numbers have gaps, large ones after a load on many machines, while `reconcile` wants them dense. So a
/// `DocumentId` lasts for one command, and is the number's rank.
pub struct Numbering {
    root: RootId,
    /// Those that the command found, in order.
    found: Vec<i64>,
    first_new: i64,
}

impl Numbering {
    /// For the documents that any of these states of a lake has.
    pub fn of_all(states: [&TableSet; 2], root: RootId, first_new: i64) -> Result<Self> {
        let mut found = Vec::new();
        for tables in states {
            tables.each_row(&ledger_list(root), ["number"], |[numbers], row| {
                found.push(numbers.integer(row));
            })?;
        }
        found.sort_unstable();
        found.dedup();
        Ok(Self {
            root,
            found,
            first_new,
        })
    }

    pub fn number(&self, document: DocumentId) -> i64 {
        let place = document.place();
        match self.found.get(place) {
            Some(&number) => number,
            None => self.first_new + (place - self.found.len()) as i64,
        }
    }

    /// `None` for a number that had left the ledger before the command.
    pub fn document(&self, number: i64) -> Option<DocumentId> {
        let place = match usize::try_from(number - self.first_new) {
            Ok(new) => self.found.len() + new,
            // Most tables have lost no document before this one.
            Err(_) if self.found.get(number as usize) == Some(&number) => number as usize,
            Err(_) => self.found.binary_search(&number).ok()?,
        };
        Some(self.at(place))
    }

    pub fn at(&self, place: usize) -> DocumentId {
        DocumentId(self.root.documents()[0].0 + place as i64)
    }
}

/// The columns of some rows, in the order of `FIELDS`.
type LedgerColumns = [Cells; FIELDS.len()];

pub struct RootLedger {
    pub numbering: Arc<Numbering>,
    chunks: Vec<LedgerColumns>,
    /// For each document's place, its chunk and its row there.
    rows: Vec<Option<(u32, u32)>>,
}

impl RootLedger {
    /// `numbering` is that of an earlier reading by the same command.
    pub fn read(
        tables: &TableSet,
        root: RootId,
        next_number: i64,
        numbering: Option<Arc<Numbering>>,
    ) -> Result<Self> {
        let mut chunks = Vec::new();
        let mut numbered = Vec::new();
        tables.read(&ledger_list(root), None, |batch| {
            let chunk = Cells::of_each(&batch, FIELDS.map(|(name, _)| name))?;
            for row in 0..batch.num_rows() {
                numbered.push((chunk[0].integer(row), chunks.len() as u32, row as u32));
            }
            chunks.push(chunk);
            Ok(())
        })?;
        numbered.sort();
        let numbering = numbering.unwrap_or_else(|| {
            Arc::new(Numbering {
                root,
                found: numbered.iter().map(|&(number, ..)| number).collect(),
                first_new: next_number,
            })
        });
        let mut rows = Vec::new();
        for (number, chunk, row) in numbered {
            let document = numbering
                .document(number)
                .ok_or_else(|| Error::internal("a document has no place in the ledger"))?;
            rows.resize(document.place(), None);
            rows.push(Some((chunk, row)));
        }
        Ok(Self {
            numbering,
            chunks,
            rows,
        })
    }

    fn row(&self, document: DocumentId) -> Option<(&LedgerColumns, usize)> {
        let (chunk, row) = (*self.rows.get(document.place())?)?;
        Some((&self.chunks[chunk as usize], row as usize))
    }

    /// In stored order.
    pub fn documents(&self) -> impl DoubleEndedIterator<Item = DocumentId> {
        (0..self.rows.len())
            .filter(|&place| self.rows[place].is_some())
            .map(|place| self.numbering.at(place))
    }

    pub fn select(&self, documents: Documents) -> Vec<DocumentId> {
        match documents {
            Documents::All => self.documents().collect(),
            Documents::These(documents) => documents.to_vec(),
            Documents::Latest(count) => {
                let mut latest = Vec::from_iter(self.documents().rev().take(count));
                latest.reverse();
                latest
            }
        }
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
            .map(|([.., load], row)| load.integer(row))
    }

    /// About how much memory its rows take.
    pub fn weight(&self, document: DocumentId) -> usize {
        const ROW: i64 = 200;
        self.row(document)
            .map_or(0, |([.., rows, bytes, _, _, _], row)| {
                (ROW * rows.integer(row) + 2 * bytes.integer(row)) as usize
            })
    }

    pub fn entry(&self, document: DocumentId) -> Option<Entry> {
        let (columns, row) = self.row(document)?;
        let [_, id, digest, natural_id, seed, repeat, row_count, ..] = columns;
        let [.., source, line, load] = columns;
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
