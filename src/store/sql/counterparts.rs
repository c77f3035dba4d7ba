//! Tells which stored row of a document each row of its new version takes the place of.

use foldhash::HashMap;
use index_vec::IndexVec;
use xxhash_rust::xxh3::xxh3_128;

use crate::base::value::Value;
use crate::rows::assembler::{RowChecksum, StoredRow, Trail};
use crate::rows::destructurer::{Batch, RowId};
use crate::schema::plan::{ColumnId, ColumnRole, Schema, TableId};

/// What makes two rows of a table the same row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Likeness {
    /// Ids that are hashes say it themselves.
    Id,
    /// They have one parent, and the same values in them and below them. That is what a hash would have said.
    Content,
    /// They have one parent, and the same index or key. For a version that is being mended.
    Position,
}

/// The table, the parent's number where ids are integers, and a hash of what the `Likeness` compares.
type Signature = (TableId, i64, u128);

impl Likeness {
    fn hash<'v>(
        self,
        checksum: &mut RowChecksum,
        (id, schema): (TableId, &Schema),
        value_of: impl Fn(ColumnId) -> Value<'v>,
    ) -> u128 {
        let table = &schema.tables[id];
        let counts = |column: ColumnId| match table.columns[column].role {
            ColumnRole::Key => true,
            ColumnRole::Index => self == Self::Position,
            ColumnRole::Carried(_) | ColumnRole::ParentTable => false,
            _ => self == Self::Content,
        };
        checksum.add(id, table, |column| {
            if counts(column) {
                value_of(column)
            } else {
                Value::Null
            }
        });
        std::mem::take(&mut checksum.sum)
    }
}

pub struct Counterparts {
    likeness: Likeness,
    /// `None` once a new row has taken it.
    rows: Vec<Option<(TableId, StoredRow)>>,
    /// The first of the `rows` that has a signature, and for each the next that has the same.
    first: HashMap<Signature, usize>,
    next: Vec<Option<usize>>,
    /// The hashes of the new version's rows, from its root row on. Empty where the ids are hashes.
    new_hashes: Vec<u128>,
    root: RowId,
    checksum: RowChecksum,
}

impl Counterparts {
    /// Where ids are integers, the shared rows of the document at `root` must have been recognised.
    pub fn new(likeness: Likeness, batch: &Batch, root: RowId, schema: &Schema) -> Self {
        let mut checksum = RowChecksum::default();
        let mut new_hashes = Vec::new();
        if likeness != Likeness::Id {
            new_hashes.resize(batch.end(root).index() - root.index(), 0u128);
            let mut values = IndexVec::new();
            for row in batch.rows_from(root).rev().filter(|&row| row != root) {
                let table = batch.table(row);
                batch.fill(row, 0, schema.tables[table].columns.len(), &mut values);
                let own = likeness.hash(&mut checksum, (table, schema), |column| values[column]);
                let hash = own.wrapping_add(new_hashes[row.index() - root.index()]);
                new_hashes[row.index() - root.index()] = hash;
                if let Some(parent) = batch.parent(row).filter(|_| likeness == Likeness::Content) {
                    let above = &mut new_hashes[parent.index() - root.index()];
                    *above = above.wrapping_add(scrambled(hash));
                }
            }
        }
        Self {
            likeness,
            rows: Vec::new(),
            first: HashMap::default(),
            next: Vec::new(),
            new_hashes,
            root,
            checksum,
        }
    }

    /// Offers stored rows, each of which comes before its children.
    pub fn offer(&mut self, rows: Trail, schema: &Schema) {
        let start = self.rows.len();
        self.next.resize(start + rows.len(), None);
        let mut below: HashMap<i64, u128> = HashMap::default();
        for (position, (id, row)) in rows.iter().enumerate().rev() {
            let table = &schema.tables[*id];
            let signature = if self.likeness == Likeness::Id {
                (*id, 0, xxh3_128(row.text(table.column(&ColumnRole::Id))))
            } else {
                let parent = row.id(table.column(&ColumnRole::ParentId));
                let parent = parent.integer().unwrap_or_default();
                let own = self
                    .likeness
                    .hash(&mut self.checksum, (*id, schema), |column| row.get(column));
                let hash = own.wrapping_add(below.remove(&row.number(table)).unwrap_or_default());
                if self.likeness == Likeness::Content {
                    let above = below.entry(parent).or_default();
                    *above = above.wrapping_add(scrambled(hash));
                }
                (*id, parent, hash)
            };
            self.next[start + position] = self.first.insert(signature, start + position);
        }
        self.rows.extend(rows.into_iter().map(Some));
    }

    /// The row's parent must have its number. Equal rows are taken in their order.
    pub fn take(&mut self, batch: &Batch, row: RowId) -> Option<StoredRow> {
        let table = batch.table(row);
        let signature = if self.likeness == Likeness::Id {
            (table, 0, xxh3_128(batch.content_hash(row).hex()))
        } else {
            let hash = self.new_hashes[row.index() - self.root.index()];
            (table, batch.number(batch.parent(row)?), hash)
        };
        let position = self.first.remove(&signature)?;
        if let Some(next) = self.next[position] {
            self.first.insert(signature, next);
        }
        self.rows[position].take().map(|(_, stored)| stored)
    }

    /// The rows that no new row has taken, in order.
    pub fn into_rest(self) -> impl Iterator<Item = (TableId, StoredRow)> {
        self.rows.into_iter().flatten()
    }
}

/// Plain sums would not tell under which of two children a grandchild is.
fn scrambled(hash: u128) -> u128 {
    xxh3_128(&hash.to_le_bytes())
}
