//! Reads documents a window at a time. A window costs a round trip for each table.

use std::collections::VecDeque;

use index_vec::IndexVec;

use super::table::TableReader;
use super::window::WindowSource;
use crate::base::error::Result;
use crate::reconcile::{DocumentId, document_ranges};
use crate::schema::plan::{Schema, TableId};
use crate::store::catalog::{DocumentReader, Documents, Entry, RootId, Visit};
use crate::store::postgres::statements::literal;
use crate::store::postgres::transaction::PostgresTransaction;
use crate::store::sql::ledger;

const WINDOW_ROWS: u64 = 100_000;
const WINDOW_BYTES: u64 = 24 << 20;

pub struct DocumentWindows<'t> {
    db: &'t PostgresTransaction,
    root: RootId,
    schema: Schema,
    source: WindowSource,
    /// Empty until the first window is read.
    readers: IndexVec<TableId, TableReader>,
    bytes_a_row: u64,
    /// The documents to come: those whose entries have not been read, and those whose have.
    unlisted: VecDeque<DocumentId>,
    listed: VecDeque<Entry>,
    /// How many of the `listed` are in the window.
    in_window: usize,
}

impl<'t> DocumentWindows<'t> {
    /// `documents` are in the order in which they will be asked for.
    pub fn new(
        db: &'t PostgresTransaction,
        root: RootId,
        schema: &Schema,
        documents: Vec<DocumentId>,
    ) -> Self {
        Self {
            db,
            root,
            schema: schema.clone(),
            source: WindowSource::default(),
            readers: IndexVec::new(),
            bytes_a_row: 0,
            unlisted: documents.into(),
            listed: VecDeque::new(),
            in_window: 0,
        }
    }

    /// It can read the document that `advance` has last given.
    pub fn reader(&self) -> DocumentReader<'t> {
        DocumentReader::new(self.source.clone(), &self.schema)
    }

    /// Goes on to the next document, and fails unless it is this one.
    pub fn advance_to(&mut self, document: DocumentId) -> Result<Entry> {
        if self.listed.is_empty() {
            let count = self.unlisted.len().min(ledger::page_size(self.db));
            let page = Vec::from_iter(self.unlisted.drain(..count));
            let entries = ledger::within(self.db, document_ranges(page.iter().copied()))?;
            for document in page {
                let found = entries.binary_search_by_key(&document, |entry| entry.document);
                self.listed
                    .extend(found.ok().map(|found| entries[found].clone()));
            }
        }
        let entry = self.advance()?.filter(|entry| entry.document == document);
        entry.ok_or_else(ledger::has_left)
    }

    fn advance(&mut self) -> Result<Option<Entry>> {
        if self.listed.is_empty() {
            return Ok(None);
        }
        if self.in_window == 0 {
            self.fill()?;
        }
        self.in_window -= 1;
        Ok(self.listed.pop_front())
    }

    fn fill(&mut self) -> Result<()> {
        if self.readers.is_empty() {
            self.prepare()?;
        }
        let most_rows = WINDOW_ROWS.min(WINDOW_BYTES / self.bytes_a_row.max(1));
        let mut rows = 0;
        for entry in &self.listed {
            if self.in_window > 0 && rows + entry.row_count > most_rows {
                break;
            }
            rows += entry.row_count;
            self.in_window += 1;
        }
        let entries = &self.listed.make_contiguous()[..self.in_window];
        let mut window = self.source.0.borrow_mut();
        window.fill(self.db, (self.root, &self.schema), &self.readers, entries)?;
        self.bytes_a_row = window.bytes as u64 / rows.max(1);
        Ok(())
    }

    /// The first window goes by the room that the rows take on the server.
    fn prepare(&mut self) -> Result<()> {
        let db = self.db;
        let relations = db.relations()?;
        let tables = &self.schema.tables;
        self.readers = tables
            .iter()
            .map(|table| TableReader::new(db, &relations, table))
            .collect();
        let names = Vec::from_iter(tables.iter().map(|table| literal(&db.table(&table.name))));
        // An empty table takes a few pages too.
        let sql = format!(
            "SELECT coalesce(sum(greatest(pg_table_size(to_regclass(name)) - 65536, 0)), 0)::bigint
             FROM unnest(ARRAY[{}]) AS name",
            names.join(", ")
        );
        let rows: i64 = tables.iter().map(|table| table.row_count).sum();
        self.bytes_a_row = db.scalar::<u64>(&sql)? / rows.max(1) as u64;
        Ok(())
    }
}

pub fn each_document(
    db: &PostgresTransaction,
    root: RootId,
    schema: &Schema,
    documents: Documents,
    visit: &mut Visit,
) -> Result<()> {
    let mut windows = DocumentWindows::new(db, root, schema, Vec::new());
    let mut reader = windows.reader();
    let mut visit_listed = |windows: &mut DocumentWindows| -> Result<()> {
        while let Some(entry) = windows.advance()? {
            visit(entry, &mut reader)?;
        }
        Ok(())
    };
    let mut rows = 0;
    ledger::each(db, root, documents, &mut |entry| {
        if rows + entry.row_count > WINDOW_ROWS {
            rows = 0;
            visit_listed(&mut windows)?;
        }
        rows += entry.row_count;
        windows.listed.push_back(entry);
        Ok(())
    })?;
    visit_listed(&mut windows)
}
