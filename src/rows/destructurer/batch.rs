//! The finished rows of some documents, in a few flat buffers.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use index_vec::{IndexVec, define_index_type};

use super::partition_field::PartitionField;
use super::row_identity::{ContentHash, RowHashes, RowLink};
use super::row_type::{ColumnSource, Placement, RowType, RowTypeId};
use crate::base::error::Result;
use crate::base::value::Value;
use crate::json::hash::{self, Digest, HashKind};
use crate::schema::plan::{ColumnId, StoredScalar, TableId};

define_index_type! {
    /// A row's position in its batch.
    pub struct RowId = u32;
    DISABLE_MAX_INDEX_CHECK = true;
}

/// Stands for no parent and for no index, since an `Option` would make a row a quarter larger.
pub(super) const NONE: u32 = u32::MAX;

/// A row is followed by its descendants, in the order of the document.
#[derive(Clone, Debug)]
pub(super) struct PackedRow {
    pub parent: u32,
    /// The first row that is not this one or a descendant.
    pub end: RowId,
    pub row_type: RowTypeId,
    pub first_cell: u32,
    pub index: u32,
    /// How many ids must be known before this one can be.
    pub depth: u32,
    /// The first line of the hashed text, in `canon`. Empty where no hash is to be worked out.
    pub head: Range<usize>,
    /// The lines after the parent's id, in `text`.
    pub tail: Range<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct Document {
    pub root: RowId,
    /// The hash of the content, where the id is that of a key.
    pub digest: Option<Digest>,
    /// Its rows that are not in a shared object.
    pub own_rows: u64,
    /// Its hash, if that came with it. Then it may have no canonical text.
    pub(super) known_hash: Option<Digest>,
    pub(super) content: Range<usize>,
    pub(super) natural_id: Range<usize>,
}

/// The rows of some documents, with their ids, ready for any destination.
#[derive(Debug, Default)]
pub struct Batch {
    pub(crate) row_types: IndexVec<RowTypeId, Arc<RowType>>,
    pub(crate) documents: Vec<Document>,
    /// Under `--partition-by`, that of each document, and of the one that this is a part of.
    pub(crate) partition_fields: Vec<PartitionField>,
    pub(super) hash: HashKind,
    pub(super) rows: IndexVec<RowId, PackedRow>,
    pub(super) cells: Vec<StoredScalar>,
    pub(super) text: Vec<u8>,
    pub(super) canon: Vec<u8>,
    hashes: RowHashes,
    /// The ids are integers, which the destination gives. Then only documents and shared objects are hashed.
    pub(crate) is_numbered: bool,
    /// Atomic only so that the destination can set them while it borrows the rows' values.
    numbers: Vec<AtomicI64>,
    /// In a part of a huge document, how many rows came with earlier parts, and are here only as parents.
    pub(super) earlier_rows: usize,
    /// The batch has some rows of one document. Only the last part has that among its `documents`.
    pub(crate) is_part: bool,
}

/// How far a batch's buffers are filled.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub rows: usize,
    cells: usize,
    text: usize,
}

impl Batch {
    pub(super) fn clear(&mut self) {
        self.row_types.clear();
        self.documents.clear();
        self.partition_fields.clear();
        self.rows.clear();
        self.cells.clear();
        self.text.clear();
        self.canon.clear();
        self.earlier_rows = 0;
        self.is_part = false;
    }

    #[inline]
    pub(super) fn mark(&self) -> Mark {
        Mark {
            rows: self.rows.len(),
            cells: self.cells.len(),
            text: self.text.len(),
        }
    }

    pub(super) fn truncate(&mut self, mark: Mark) {
        self.rows.truncate(mark.rows);
        self.cells.truncate(mark.cells);
        self.text.truncate(mark.text);
    }

    /// All the rows but those of earlier parts.
    pub(crate) fn new_rows(&self) -> impl Iterator<Item = RowId> + use<> {
        (self.earlier_rows..self.rows.len()).map(RowId::new)
    }

    /// Hashes level by level, since the rows of one level do not depend on each other.
    pub(super) fn assign_ids(&mut self, is_keyed: bool) {
        self.hashes.resize(self.hash, self.rows.len());
        if self.is_numbered {
            self.numbers.truncate(self.earlier_rows);
            self.numbers
                .resize_with(self.rows.len(), AtomicI64::default);
        }
        for document in &self.documents {
            if let Some(hash) = &document.known_hash {
                self.hashes.set(document.root.index(), hash);
            }
        }
        let mut levels: Vec<Vec<RowId>> = Vec::new();
        for id in self.new_rows() {
            let depth = self.rows[id].depth as usize;
            if self.rows[id].head.is_empty() || (self.is_numbered && depth > 0) {
                continue;
            }
            levels.resize_with(levels.len().max(depth + 1), Vec::new);
            levels[depth].push(id);
        }
        for rows in levels.iter().flat_map(|level| level.chunks(4096)) {
            let mut messages = Vec::with_capacity(rows.len());
            for &row in rows {
                let PackedRow { head, tail, .. } = &self.rows[row];
                let parent_line = self
                    .parent(row)
                    .map_or(&[][..], |parent| self.content_hash(parent).line());
                messages.push([
                    &self.canon[head.clone()],
                    parent_line,
                    &self.text[tail.clone()],
                ]);
            }
            for (&row, digest) in rows.iter().zip(hash::digest_all(self.hash, &messages)) {
                self.hashes.set(row.index(), &digest);
            }
        }
        if is_keyed {
            let mut unhashed = Vec::from_iter(&mut self.documents);
            unhashed.retain(|document| document.digest.is_none());
            let contents: Vec<_> = unhashed
                .iter()
                .map(|document| [&self.canon[document.content.clone()], &[], &[]])
                .collect();
            let digests = hash::digest_all(self.hash, &contents);
            for (document, digest) in unhashed.into_iter().zip(digests) {
                document.digest = Some(digest);
            }
        }
    }

    #[inline]
    pub(crate) fn content_hash(&self, row: RowId) -> ContentHash<'_> {
        self.hashes.get(row.index())
    }

    #[inline]
    pub(crate) fn link_to(&self, row: RowId) -> RowLink<'_> {
        if self.is_numbered {
            RowLink::Number(self.number(row))
        } else {
            RowLink::Hash(self.content_hash(row))
        }
    }

    /// In a batch that `is_numbered`. It is 0 until it is set.
    #[inline]
    pub(crate) fn number(&self, row: RowId) -> i64 {
        self.numbers[row.index()].load(Ordering::Relaxed)
    }

    /// Does nothing where the ids are hashes.
    #[inline]
    pub(crate) fn set_number(&self, row: RowId, number: i64) {
        if self.is_numbered {
            self.numbers[row.index()].store(number, Ordering::Relaxed);
        }
    }

    /// The shared row that a row of a link table points at.
    #[inline]
    pub(crate) fn linked_row(&self, row: RowId) -> Option<RowId> {
        (row + 1 < self.end(row) && self.parent(row + 1).is_none()).then(|| row + 1)
    }

    /// A row and its descendants, in order.
    pub(crate) fn rows_from(
        &self,
        top: RowId,
    ) -> impl DoubleEndedIterator<Item = RowId> + Clone + use<> {
        (top.index()..self.end(top).index()).map(RowId::new)
    }

    /// The id that a row's content would have under another parent.
    pub(crate) fn id_under(&self, row: RowId, parent_id: &[u8]) -> String {
        let PackedRow { head, tail, .. } = &self.rows[row];
        let separator: &[u8] = if parent_id.is_empty() { b"" } else { b"\n" };
        let pieces = [
            &self.canon[head.clone()],
            separator,
            parent_id,
            &self.text[tail.clone()],
        ];
        hex::encode(hash::digest(self.hash, &pieces).bytes())
    }

    /// `None` for a document's own row and for a shared row.
    #[inline]
    pub(crate) fn parent(&self, row: RowId) -> Option<RowId> {
        let parent = self.rows[row].parent;
        (parent != NONE).then_some(RowId::from_raw_unchecked(parent))
    }

    /// The first row that is not this one or a descendant.
    #[inline]
    pub(crate) fn end(&self, row: RowId) -> RowId {
        self.rows[row].end
    }

    #[inline]
    pub(crate) fn row_type_id(&self, row: RowId) -> RowTypeId {
        self.rows[row].row_type
    }

    #[inline]
    pub(crate) fn row_type(&self, row: RowId) -> &RowType {
        &self.row_types[self.rows[row].row_type]
    }

    #[inline]
    pub(crate) fn table(&self, row: RowId) -> TableId {
        self.row_type(row).table
    }

    pub(crate) fn canonical_text(&self, document: &Document) -> &[u8] {
        &self.canon[document.content.clone()]
    }

    /// The natural id as `name=value`.
    pub(crate) fn natural_id(&self, document: &Document) -> Option<&[u8]> {
        Some(&self.text[document.natural_id.clone()]).filter(|text| !text.is_empty())
    }

    /// One of a row's cells, and the text that it may point into.
    #[inline(always)]
    pub(crate) fn cell(&self, row: RowId, cell: u32) -> (StoredScalar, &[u8]) {
        (
            self.cells[(self.rows[row].first_cell + cell) as usize],
            &self.text,
        )
    }

    /// `shape` is the number of the row's shape.
    #[inline(always)]
    pub(crate) fn value(&self, row: RowId, source: ColumnSource, shape: i64) -> Value<'_> {
        match source {
            ColumnSource::Cell(cell) => match self.cell(row, cell) {
                (StoredScalar::NextId, _) => self.link_to(row + 1).value(),
                (cell, text) => cell.value(text),
            },
            ColumnSource::Id => self.link_to(row).value(),
            ColumnSource::ParentId => self
                .parent(row)
                .map_or(Value::Null, |parent| self.link_to(parent).value()),
            ColumnSource::ParentTable => self.parent(row).map_or(Value::Null, |parent| {
                Value::Text(self.row_type(parent).table_name.as_bytes())
            }),
            ColumnSource::Index if self.rows[row].index == NONE => Value::Null,
            ColumnSource::Index => Value::Integer(self.rows[row].index.into()),
            ColumnSource::Shape => Value::Integer(shape),
        }
    }

    /// A row's values, each with its position in the destination's table.
    #[inline(always)]
    pub(crate) fn placed_values<'b>(
        &'b self,
        row: RowId,
        placement: &'b Placement,
    ) -> impl Iterator<Item = (usize, Value<'b>)> {
        placement.sources.iter().map(
            #[inline(always)]
            move |&(position, source)| (position, self.value(row, source, placement.shape_number)),
        )
    }

    /// Like `placed_values`, for a record that is made before the rows have numbers. It leaves the row's own out, since
    /// that is the rowid, and has 0 for its parent's.
    #[inline(always)]
    pub(crate) fn unnumbered_values<'b>(
        &'b self,
        row: RowId,
        placement: &'b Placement,
    ) -> impl Iterator<Item = (usize, Value<'b>)> {
        placement.sources.iter().map(
            #[inline(always)]
            move |&(position, source)| match source {
                ColumnSource::Id => (position, Value::Null),
                ColumnSource::ParentId => (position, Value::Integer(0)),
                _ => (position, self.value(row, source, placement.shape_number)),
            },
        )
    }

    /// Lists the new rows, those of one table together and in order.
    pub(crate) fn sort_by_table(&self, table_count: usize, order: &mut Vec<RowId>) {
        let mut starts = vec![0; table_count + 1];
        for row in self.new_rows() {
            starts[self.table(row).index() + 1] += 1;
        }
        for table in 0..table_count {
            starts[table + 1] += starts[table];
        }
        order.clear();
        order.resize(self.rows.len() - self.earlier_rows, RowId::new(0));
        for row in self.new_rows() {
            let next = &mut starts[self.table(row).index()];
            order[*next] = row;
            *next += 1;
        }
    }

    /// The value of each of a row's columns, of which its table has `width`.
    pub(crate) fn fill<'b>(
        &'b self,
        row: RowId,
        shape: i64,
        width: usize,
        values: &mut IndexVec<ColumnId, Value<'b>>,
    ) {
        values.clear();
        values.resize(width, Value::Null);
        for &(column, source) in &self.row_type(row).sources {
            values[column] = self.value(row, source, shape);
        }
    }

    /// Calls `visit` with a row and its descendants, in order. Where it returns false, those below are passed over.
    #[inline]
    pub(crate) fn walk(
        &self,
        top: RowId,
        mut visit: impl FnMut(RowId) -> Result<bool>,
    ) -> Result<()> {
        let mut row = top;
        while row < self.end(top) {
            row = if visit(row)? { row + 1 } else { self.end(row) };
        }
        Ok(())
    }
}
