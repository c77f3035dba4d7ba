//! Follows the shapes of a document's rows, and writes its JSON.

use std::rc::Rc;
use std::vec::IntoIter;

use foldhash::HashMap;
use index_vec::IndexVec;

use super::checksum::RowChecksum;
use super::layout::{Bookkeeping, Extras, Piece, PieceContent, RowLayout, write_member};
use super::row_source::RowSource;
use super::runs::Runs;
use super::stored_id::StoredId;
use super::stored_row::StoredRow;
use crate::base::error::Result;
use crate::base::value::Value;
use crate::json::MAX_DEPTH;
use crate::schema::plan::{Encoding, Nesting, Numeral, ROOT_TABLE, RowBody, Schema, TableId};

/// Past this many pieces of shapes, the cache starts again, so that memory stays bounded.
const MOST_CACHED_PIECES: usize = 200_000;

/// The rows of a document, in its order, each with its table.
pub type Trail = Vec<(TableId, StoredRow)>;

/// How much of a document its rows still hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completeness {
    Whole,
    Incomplete,
    /// Its root row is gone, and nothing was written.
    Missing,
}

/// What is kept of a document's rows while they come in written order. Rows that are looked up are always kept.
pub enum Keep {
    Nothing,
    Trail,
    /// Their checksum, and their rowids in each table.
    Tally(RowChecksum, IndexVec<TableId, Runs>),
}

pub struct Assembler<'s> {
    pub source: Box<dyn RowSource + 's>,
    pub keep: Keep,
    schema: Schema,
    bookkeeping: IndexVec<TableId, Bookkeeping>,
    layouts: HashMap<(TableId, i64), Option<Rc<RowLayout>>>,
    cached_pieces: usize,
    /// Whether rows are taken in written order, on the bet that the document's are next.
    is_scanning: bool,
    own_rows: u64,
    shared_depth: usize,
    /// The rows of the last document.
    pub trail: Trail,
    /// What kept its rows from being read as they were written, each with the table.
    pub gaps: Vec<(TableId, String)>,
}

/// A row while its JSON is written.
pub(super) struct Current<'r> {
    table: TableId,
    row: &'r StoredRow,
    extras: Extras,
    pub depth: usize,
}

impl<'s> Assembler<'s> {
    pub fn new(source: impl RowSource + 's, schema: &Schema) -> Self {
        Self {
            source: Box::new(source),
            keep: Keep::Trail,
            schema: schema.clone(),
            bookkeeping: schema.tables.iter().map(Bookkeeping::of).collect(),
            layouts: HashMap::default(),
            cached_pieces: 0,
            is_scanning: false,
            own_rows: 0,
            shared_depth: 0,
            trail: Vec::new(),
            gaps: Vec::new(),
        }
    }

    /// Appends the JSON of the next document in stored order, which was written with `own_rows` rows.
    ///
    /// Its rows usually come next in every table. The count shows when they did not, as after an
    /// update; they are then looked up, and show where to go on.
    pub fn next(&mut self, id: Value, own_rows: u64, out: &mut Vec<u8>) -> Result<Completeness> {
        let start = out.len();
        self.is_scanning = true;
        if self.attempt(id, own_rows, out)? == Completeness::Whole {
            return Ok(Completeness::Whole);
        }
        out.truncate(start);
        let state = self.find(id, own_rows, out)?;
        for (table, row) in &self.trail {
            self.source.continue_after(*table, row);
        }
        Ok(state)
    }

    /// Only the root row of the next document in stored order.
    pub fn next_root(&mut self, id: Value) -> Result<Option<StoredRow>> {
        let column = self.bookkeeping[ROOT_TABLE].id;
        if let Some(row) = self.source.next_if(ROOT_TABLE, column, id)? {
            return Ok(Some(row));
        }
        let row = self.source.by_id(ROOT_TABLE, id)?;
        if let Some(row) = &row {
            self.source.continue_after(ROOT_TABLE, row);
        }
        Ok(row)
    }

    /// Appends the JSON of any one document, as far as its rows are there.
    pub fn find(&mut self, id: Value, own_rows: u64, out: &mut Vec<u8>) -> Result<Completeness> {
        self.is_scanning = false;
        self.attempt(id, own_rows, out)
    }

    fn attempt(&mut self, id: Value, own_rows: u64, out: &mut Vec<u8>) -> Result<Completeness> {
        self.own_rows = 0;
        self.shared_depth = 0;
        self.trail.clear();
        self.gaps.clear();
        let row = if self.is_scanning {
            self.source
                .next_if(ROOT_TABLE, self.bookkeeping[ROOT_TABLE].id, id)?
        } else {
            self.source.by_id(ROOT_TABLE, id)?
        };
        let Some(row) = row else {
            return Ok(Completeness::Missing);
        };
        self.write_row(ROOT_TABLE, &row, 0, out)?;
        Ok(if self.gaps.is_empty() && self.own_rows == own_rows {
            Completeness::Whole
        } else {
            Completeness::Incomplete
        })
    }

    pub(super) fn layout(
        &mut self,
        table: TableId,
        row: &StoredRow,
    ) -> Result<Option<Rc<RowLayout>>> {
        let Some(number) = self.bookkeeping[table]
            .shape
            .and_then(|column| row.get(column).integer())
        else {
            return Ok(None);
        };
        if let Some(layout) = self.layouts.get(&(table, number)) {
            return Ok(layout.clone());
        }
        let shape = self.source.shape(table, number)?;
        let layout = shape
            .and_then(|shape| RowLayout::new(&self.schema, table, shape))
            .map(Rc::new);
        self.cached_pieces += layout.as_ref().map_or(0, |layout| layout.pieces.len()) + 1;
        if self.cached_pieces > MOST_CACHED_PIECES {
            self.layouts.clear();
            self.cached_pieces = 0;
        }
        self.layouts.insert((table, number), layout.clone());
        Ok(layout)
    }

    pub(super) fn current<'r>(
        &self,
        table: TableId,
        row: &'r StoredRow,
        depth: usize,
    ) -> Current<'r> {
        let marks = self.bookkeeping[table];
        Current {
            table,
            row,
            extras: Extras::read(row.text(marks.exact), row.text(marks.spill)),
            depth,
        }
    }

    pub(super) fn write_row(
        &mut self,
        table: TableId,
        row: &StoredRow,
        depth: usize,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        match &mut self.keep {
            Keep::Nothing if self.is_scanning => {}
            Keep::Tally(tally, rowids) if self.is_scanning => {
                tally.add(table, &self.schema.tables[table], |column| row.get(column));
                rowids[table].add(row.rowid());
            }
            _ => self.trail.push((table, row.clone())),
        }
        self.own_rows += u64::from(self.shared_depth == 0);
        let marks = self.bookkeeping[table];
        // Only edited links could lead deeper than a document can be; a shared object takes two rows.
        let Some(layout) = self.layout(table, row)?.filter(|_| depth <= 2 * MAX_DEPTH) else {
            let id = StoredId::from(row.id(marks.id));
            let gap = format!("row {id} has a __shape__ or a link that no load gave it");
            self.gaps.push((table, gap));
            out.extend_from_slice(b"null");
            return Ok(());
        };
        let mut current = self.current(table, row, depth);
        let mut pieces = &layout.pieces[..];
        if let Some((key, rest)) = pieces.split_first().filter(|_| layout.is_entry) {
            let start = out.len();
            self.write_piece(&mut current, key, out)?;
            out.push(b':');
            // The elements of a list share one key, which the map has written.
            if self.index_of(table, row).is_some() {
                out.truncate(start);
            }
            pieces = rest;
        }
        if layout.body == RowBody::Object {
            return self.write_object(&mut current, pieces, out);
        }
        for piece in pieces {
            if !self.write_piece(&mut current, piece, out)? {
                out.extend_from_slice(b"null");
            }
        }
        Ok(())
    }

    fn write_object(
        &mut self,
        current: &mut Current,
        pieces: &[Piece],
        out: &mut Vec<u8>,
    ) -> Result<()> {
        // A shape of format 1 does not say where its spilled members stand.
        let places_spilled = pieces
            .iter()
            .any(|piece| matches!(piece.content, PieceContent::Spilled(_)));
        let close = |extras: &Extras, inline: Option<&Piece>, out: &mut Vec<u8>| {
            if !places_spilled {
                extras.write_unplaced(inline, out);
            }
            out.push(b'}');
            if inline.is_some_and(|piece| piece.is_listed) {
                out.push(b']');
            }
        };
        let mut open: Vec<&Piece> = Vec::new();
        out.push(b'{');
        for piece in pieces {
            if let PieceContent::Spilled(count) = piece.content {
                for _ in 0..count {
                    let Some((object, member)) = current.extras.next_spilled() else {
                        break;
                    };
                    while open.len() > object.steps.len() {
                        close(&current.extras, open.pop(), out);
                    }
                    write_member(&member, out);
                }
                continue;
            }
            while open.len() >= piece.path.steps.len().max(1) {
                close(&current.extras, open.pop(), out);
            }
            let start = out.len();
            write_member(&piece.key, out);
            if piece.is_listed {
                out.push(b'[');
            }
            if !self.write_piece(current, piece, out)? {
                out.truncate(start);
            } else if matches!(piece.content, PieceContent::Inline) {
                open.push(piece);
            } else if piece.is_listed {
                out.push(b']');
            }
        }
        while let Some(inline) = open.pop() {
            close(&current.extras, Some(inline), out);
        }
        close(&current.extras, None, out);
        Ok(())
    }

    /// Writes one value of a row. Returns false if the row that held it is gone.
    #[inline]
    pub(super) fn write_piece(
        &mut self,
        current: &mut Current,
        piece: &Piece,
        out: &mut Vec<u8>,
    ) -> Result<bool> {
        let row = current.row;
        match piece.content {
            PieceContent::Column(encoding, column) => {
                if encoding != Encoding::Exact || !current.extras.write_next_exact(out) {
                    encoding.write(row.get(column), out);
                }
            }
            PieceContent::Numeral(column, places) => {
                let stored = row.get(column);
                let text = Numeral::spell(stored, places);
                let value = text
                    .as_ref()
                    .map_or(stored, |text| Value::Text(text.as_bytes()));
                Encoding::Text.write(value, out);
            }
            PieceContent::Inline => out.push(b'{'),
            PieceContent::Spilled(_) => {}
            PieceContent::Spread => self.write_spread(current, &piece.elements, out)?,
            PieceContent::Rows(Nesting::Shared, table) => {
                return self.write_shared(current, table, out);
            }
            PieceContent::Rows(Nesting::Map, table) => {
                self.write_map(current, table, &piece.elements, out)?
            }
            PieceContent::Rows(nesting, table) => {
                return self.write_children(current, table, nesting == Nesting::Array, out);
            }
        }
        Ok(true)
    }

    fn write_spread(
        &mut self,
        current: &mut Current,
        elements: &[Piece],
        out: &mut Vec<u8>,
    ) -> Result<()> {
        out.push(b'[');
        for (position, element) in elements.iter().enumerate() {
            if position > 0 {
                out.push(b',');
            }
            self.write_piece(current, element, out)?;
        }
        out.push(b']');
        Ok(())
    }

    fn write_shared(
        &mut self,
        holder: &Current,
        table: TableId,
        out: &mut Vec<u8>,
    ) -> Result<bool> {
        let id = holder.row.id(self.bookkeeping[holder.table].child_id);
        let Some(row) = self.source.by_id(table, id)? else {
            self.gaps
                .push((table, format!("row {} is missing", StoredId::from(id))));
            return Ok(false);
        };
        self.shared_depth += 1;
        self.write_row(table, &row, holder.depth + 1, out)?;
        self.shared_depth -= 1;
        Ok(true)
    }

    pub(super) fn id_of<'r>(&self, row: &Current<'r>) -> Value<'r> {
        row.row.id(self.bookkeeping[row.table].id)
    }

    pub(super) fn index_of(&self, table: TableId, row: &StoredRow) -> Option<i64> {
        row.get(self.bookkeeping[table].index?).integer()
    }

    /// The rows below another, by their index. `None` if they are to be taken as they come.
    pub(super) fn children_of(
        &mut self,
        holder: &Current,
        table: TableId,
    ) -> Result<Option<IntoIter<StoredRow>>> {
        if self.is_scanning && self.shared_depth == 0 {
            return Ok(None);
        }
        let mut rows = self.source.children(table, self.id_of(holder))?;
        rows.sort_by_key(|row| self.index_of(table, row));
        Ok(Some(rows.into_iter()))
    }

    #[inline]
    pub(super) fn next_child(
        &mut self,
        holder: &Current,
        table: TableId,
        looked_up: &mut Option<IntoIter<StoredRow>>,
    ) -> Result<Option<StoredRow>> {
        match looked_up {
            Some(rows) => Ok(rows.next()),
            None => self
                .source
                .next_if(table, self.bookkeeping[table].parent, self.id_of(holder)),
        }
    }

    /// Writes an array or an object from its rows.
    fn write_children(
        &mut self,
        holder: &Current,
        table: TableId,
        is_array: bool,
        out: &mut Vec<u8>,
    ) -> Result<bool> {
        let mut children = self.children_of(holder, table)?;
        out.extend(is_array.then_some(b'['));
        let mut count = 0;
        let mut is_in_order = true;
        while count == 0 || is_array {
            let Some(row) = self.next_child(holder, table, &mut children)? else {
                break;
            };
            if is_in_order && self.index_of(table, &row) != is_array.then_some(count) {
                is_in_order = false;
                let parent = StoredId::from(self.id_of(holder));
                let gap = format!("element {count} under {parent} is missing or out of place");
                self.gaps.push((table, gap));
            }
            if count > 0 {
                out.push(b',');
            }
            self.write_row(table, &row, holder.depth + 1, out)?;
            count += 1;
        }
        out.extend(is_array.then_some(b']'));
        let is_missing = count == 0 && !is_array;
        if is_missing {
            let parent = StoredId::from(self.id_of(holder));
            self.gaps
                .push((table, format!("the row under {parent} is missing")));
        }
        Ok(!is_missing)
    }
}
