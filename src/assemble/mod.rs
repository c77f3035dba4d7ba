//! From rows back to documents.

mod layout;

use std::rc::Rc;

use foldhash::HashMap;
use rusqlite::types::ValueRef;

use crate::destructure::{Body, Holds, Nesting};
use crate::document::Recency;
use crate::error::Result;
use crate::json::{MAX_DEPTH, string};
use crate::rules::Rules;
use crate::schema::{ROOT_TABLE, Schema};
use crate::store::{Entry, Reader, Store, StoredRow};
use layout::{Bookkeeping, Extras, Layout, Piece};

/// Past this many pieces of shapes, the cache starts again, so that memory stays bounded.
const MOST_CACHED_PIECES: usize = 200_000;

/// Something that kept a row from being read as it was written.
#[derive(Clone, Debug)]
pub struct Gap {
    pub table: usize,
    pub problem: String,
}

/// How much of a document its rows still hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Whole,
    Incomplete,
    /// Its root row is gone, and nothing was written.
    Missing,
}

pub struct Assembler<'s> {
    store: &'s Store<'s>,
    root: i64,
    schema: Schema,
    readers: Vec<Reader>,
    bookkeeping: Vec<Bookkeeping>,
    layouts: HashMap<(usize, i64), Option<Rc<Layout>>>,
    cached_pieces: usize,
    /// Whether rows are taken in written order, on the bet that the document's are next.
    is_scanning: bool,
    own_rows: u64,
    shared_depth: usize,
    /// The rows of the last document, in its order, each with its table.
    pub trail: Vec<(usize, StoredRow)>,
    pub gaps: Vec<Gap>,
}

impl<'s> Assembler<'s> {
    pub fn new(store: &'s Store<'s>, root: i64, schema: &Schema) -> Self {
        Self {
            store,
            root,
            schema: schema.clone(),
            readers: schema.tables.iter().map(Reader::new).collect(),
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

    /// Appends the JSON of the next document in stored order.
    ///
    /// Its rows usually come next in every table. The ledger's count shows when they did not, as
    /// after an update; the indexes then find them, and show where to go on.
    pub fn next(&mut self, entry: &Entry, out: &mut Vec<u8>) -> Result<State> {
        let start = out.len();
        if self.attempt(entry, true, out)? == State::Whole {
            return Ok(State::Whole);
        }
        out.truncate(start);
        let state = self.attempt(entry, false, out)?;
        self.trail.iter().for_each(|(table, row)| self.readers[*table].continue_after(row));
        Ok(state)
    }

    /// The JSON of any one document, as far as its rows are there.
    pub fn find(&mut self, entry: &Entry) -> Result<Vec<u8>> {
        let mut out = Vec::new();
        self.attempt(entry, false, &mut out).map(|_| out)
    }

    /// Whether the `newest` rule keeps a stored document in place of a version of this recency.
    /// One that lacks the field is older than any that has it.
    pub fn is_newer(&mut self, entry: &Entry, rules: &Rules, than: Option<&Recency>) -> Result<bool> {
        let Some(than) = than else { return Ok(false) };
        Recency::in_text(&self.find(entry)?, rules).map_or(Ok(false), |stored| Ok(than.compare(&stored)?.is_lt()))
    }

    fn attempt(&mut self, entry: &Entry, is_scanning: bool, out: &mut Vec<u8>) -> Result<State> {
        (self.is_scanning, self.own_rows, self.shared_depth) = (is_scanning, 0, 0);
        self.trail.clear();
        self.gaps.clear();
        let (id, id_column, reader) =
            (entry.id.as_bytes(), self.bookkeeping[ROOT_TABLE].id, &mut self.readers[ROOT_TABLE]);
        let row = if is_scanning {
            reader.next_if(self.store, |row| row.text(id_column) == id)?
        } else {
            reader.with_id(self.store, id)?
        };
        let Some(row) = row else { return Ok(State::Missing) };
        self.row(ROOT_TABLE, &row, 0, out)?;
        Ok(if self.gaps.is_empty() && self.own_rows == entry.row_count { State::Whole } else { State::Incomplete })
    }

    fn gap(&mut self, table: usize, problem: String) {
        self.gaps.push(Gap { table, problem });
    }

    fn layout(&mut self, table: usize, row: &StoredRow) -> Result<Option<Rc<Layout>>> {
        let Some(ValueRef::Integer(id)) = self.bookkeeping[table].shape.map(|column| row.get(column)) else {
            return Ok(None);
        };
        if let Some(layout) = self.layouts.get(&(table, id)) {
            return Ok(layout.clone());
        }
        let layout = self
            .store
            .shape(self.root, table, id)?
            .and_then(|shape| Layout::new(&self.schema, table, shape))
            .map(Rc::new);
        self.cached_pieces += layout.as_ref().map_or(0, |layout| layout.pieces.len()) + 1;
        if self.cached_pieces > MOST_CACHED_PIECES {
            (self.layouts, self.cached_pieces) = (HashMap::default(), 0);
        }
        self.layouts.insert((table, id), layout.clone());
        Ok(layout)
    }

    fn row(&mut self, table: usize, row: &StoredRow, depth: usize, out: &mut Vec<u8>) -> Result<()> {
        self.trail.push((table, row.clone()));
        self.own_rows += u64::from(self.shared_depth == 0);
        let marks = self.bookkeeping[table];
        // Only edited links could lead deeper than a document can be; a shared object takes two rows.
        let Some(layout) = self.layout(table, row)?.filter(|_| depth <= 2 * MAX_DEPTH) else {
            self.gap(
                table,
                format!("row {} has a __shape__ or a link that no load gave it", string::readable(row.text(marks.id))),
            );
            out.extend_from_slice(b"null");
            return Ok(());
        };
        let mut extras = Extras::read(row.text(marks.exact), row.text(marks.spill));
        let mut pieces = layout.pieces.iter();
        if let Some(&Piece { what: layout::What::Column(holds, column), .. }) =
            layout.is_entry.then(|| pieces.next()).flatten()
        {
            Self::column(holds, row.get(column), &mut extras, out);
            out.push(b':');
        }
        if layout.body == Body::Value {
            return pieces.try_for_each(|piece| {
                self.piece(table, row, piece, &mut extras, depth, out)
                    .map(|is_there| out.extend(b"null".iter().filter(|_| !is_there)))
            });
        }
        out.push(b'{');
        let mut open: Vec<&Piece> = Vec::new();
        // A shape of format 1 does not say where its spilled members stand.
        let places_spilled = layout.pieces.iter().any(|piece| matches!(piece.what, layout::What::Spilled(_)));
        let close = |extras: &Extras, inline: Option<&Piece>, out: &mut Vec<u8>| {
            if !places_spilled {
                extras.write_unplaced(inline, out);
            }
            out.push(b'}');
        };
        for piece in pieces {
            if let layout::What::Spilled(count) = piece.what {
                for _ in 0..count {
                    let Some((object, member)) = extras.next_spilled() else { break };
                    while open.len() > object.steps.len() {
                        close(&extras, open.pop(), out);
                    }
                    out.extend_from_slice(&member[usize::from(out.last() == Some(&b'{'))..]);
                }
                continue;
            }
            while open.len() >= piece.path.steps.len().max(1) {
                close(&extras, open.pop(), out);
            }
            let start = out.len();
            out.extend_from_slice(&piece.key[usize::from(out.last() == Some(&b'{'))..]);
            if matches!(piece.what, layout::What::Inline) {
                open.push(piece);
            }
            if !self.piece(table, row, piece, &mut extras, depth, out)? {
                out.truncate(start);
            }
        }
        while let Some(inline) = open.pop() {
            close(&extras, Some(inline), out);
        }
        close(&extras, None, out);
        Ok(())
    }

    #[inline]
    fn column(holds: Holds, value: ValueRef, extras: &mut Extras, out: &mut Vec<u8>) {
        if holds != Holds::Exact || !extras.write_next_exact(out) {
            holds.write(value, out);
        }
    }

    /// Writes one value of a row. Returns false if the row that held it is gone.
    #[inline]
    fn piece(
        &mut self,
        table: usize,
        row: &StoredRow,
        piece: &Piece,
        extras: &mut Extras,
        depth: usize,
        out: &mut Vec<u8>,
    ) -> Result<bool> {
        match piece.what {
            layout::What::Column(holds, column) => Self::column(holds, row.get(column), extras, out),
            layout::What::Inline => out.push(b'{'),
            layout::What::Spilled(_) => {}
            layout::What::Rows(Nesting::Shared, shared) => {
                return self.shared_row(shared, row.text(self.bookkeeping[table].child_id), depth, out);
            }
            layout::What::Rows(nesting, child) => {
                return self.child_rows(child, nesting, row.text(self.bookkeeping[table].id), depth, out);
            }
        }
        Ok(true)
    }

    fn shared_row(&mut self, table: usize, id: &[u8], depth: usize, out: &mut Vec<u8>) -> Result<bool> {
        let Some(row) = self.readers[table].with_id(self.store, id)? else {
            self.gap(table, format!("row {} is missing", string::readable(id)));
            return Ok(false);
        };
        self.shared_depth += 1;
        self.row(table, &row, depth + 1, out)?;
        self.shared_depth -= 1;
        Ok(true)
    }

    fn child_rows(
        &mut self,
        table: usize,
        nesting: Nesting,
        parent: &[u8],
        depth: usize,
        out: &mut Vec<u8>,
    ) -> Result<bool> {
        let marks = self.bookkeeping[table];
        let index = |row: &StoredRow| marks.index.and_then(|column| row.get(column).as_i64().ok());
        let mut looked_up = None;
        if !self.is_scanning || self.shared_depth > 0 {
            let mut rows = self.readers[table].with_parent(self.store, parent)?;
            rows.sort_by_key(index);
            looked_up = Some(rows.into_iter());
        }
        let brackets: &[u8] = match nesting {
            Nesting::Array => b"[]",
            Nesting::Map => b"{}",
            _ => b"",
        };
        out.extend(brackets.first());
        let (mut count, mut is_in_order) = (0, true);
        while count == 0 || nesting != Nesting::Object {
            let next = match &mut looked_up {
                Some(rows) => rows.next(),
                None => self.readers[table].next_if(self.store, |row| row.text(marks.parent) == parent)?,
            };
            let Some(row) = next else { break };
            if is_in_order && index(&row) != (nesting == Nesting::Array).then_some(count) {
                is_in_order = false;
                self.gap(
                    table,
                    format!("element {count} under {} is missing or out of place", string::readable(parent)),
                );
            }
            out.extend((count > 0).then_some(b','));
            self.row(table, &row, depth + 1, out)?;
            count += 1;
        }
        out.extend(brackets.last());
        if count == 0 && nesting == Nesting::Object {
            self.gap(table, format!("the row under {} is missing", string::readable(parent)));
        }
        Ok(count > 0 || nesting != Nesting::Object)
    }
}
