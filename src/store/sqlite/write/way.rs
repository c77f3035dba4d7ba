//! How one change to a root's documents is written. It is chosen before any row changes.
//!
//! With hashed ids, 1% of the documents reach nearly every page of the tables and their indexes, and each such page
//! is written twice, with the journal. A cache four times as large, or pages a quarter the size, save less than a
//! tenth.

use index_vec::{IndexVec, index_vec};

use super::root_rowids::RootRowids;
use super::tables::Tables;
use crate::base::error::Result;
use crate::reconcile::{DocumentId, DocumentSet};
use crate::rows::assembler::{Completeness, Runs};
use crate::schema::plan::{ROOT_TABLE, TableId};
use crate::store::sqlite::catalog::entries::EntryReader;
use crate::store::sqlite::definition::indexes::SWEEPING_CACHE_MB;
use crate::store::sqlite::read::rows::document_reader;
use crate::store::sqlite::sql::row_count;

/// What is to happen to a root's documents.
#[derive(Default)]
pub struct DocumentChanges<'a> {
    pub removed: &'a [DocumentId],
    /// Those among the updated ones of which no id will stay.
    pub replaced: DocumentSet,
    pub updated: usize,
    pub added: u64,
}

pub struct Way {
    /// So many are read that reading the tables in order is quicker than looking each up. That misses rows which
    /// the user has hung below ours.
    pub reads_in_order: bool,
    /// Set if the rows of the removed and replaced documents go by their place, with the indexes of hashes dropped.
    pub clearing: Option<Clearing>,
    /// Some documents are updated or removed one by one.
    pub needs_indexes: bool,
    /// Once those are done, the indexes are dropped, and built again when the rest are written. With integer
    /// ids they stay, and the rest are appended to them.
    pub writes_in_bulk: bool,
}

pub struct Clearing {
    pub documents: DocumentSet,
    /// No document stays as it is, so every child row goes.
    pub is_all: bool,
    pub doomed: IndexVec<TableId, Runs>,
    /// Of a replaced document the root row stays, at this rowid.
    pub root_rows: RootRowids,
}

impl Way {
    pub fn choose(tables: &Tables, changes: &DocumentChanges) -> Result<Self> {
        let stored = row_count(&tables.schema.tables[ROOT_TABLE]);
        let is_many = |documents: usize| documents >= 1000 && documents as u64 > stored / 16;
        let removed = changes.removed.len();
        let replaced = changes.replaced.count();
        let mut clearing = None;
        if is_many(removed + replaced)
            && tables.can_do_without_indexes()
            && !tables.schema.has_shared_table()
            && !must_match_rows(tables)
        {
            clearing = Clearing::find(tables, changes)?;
        }
        let needs_indexes = match clearing {
            Some(_) => changes.updated > replaced,
            None => changes.updated + removed > 0,
        };
        let staying = stored - clearing.as_ref().map_or(0, |_| stored.min(removed as u64));
        let are_indexes_dropped = clearing.is_some() && !needs_indexes;
        Ok(Self {
            reads_in_order: is_many(removed + changes.updated),
            writes_in_bulk: are_indexes_dropped || favours_bulk(tables, staying, changes.added),
            clearing,
            needs_indexes,
        })
    }
}

/// Numbered rows can outlast an edit of their document, and the user's values with them. And where the user has
/// altered a table, a row's number may not be its rowid.
fn must_match_rows(tables: &Tables) -> bool {
    let mut all = tables.schema.tables.iter().zip(&tables.states);
    tables.schema.has_integer_ids()
        && all.any(|(table, state)| !table.user_columns.is_empty() || !state.alterations.is_empty())
}

/// Whether building the indexes again will cost less than keeping them up for this many new documents. Appending
/// costs the same however many stay.
fn favours_bulk(tables: &Tables, staying: u64, added: u64) -> bool {
    let counts = Vec::from_iter(tables.schema.tables.iter().map(row_count));
    let rows_of_one = counts.iter().sum::<u64>() / counts[0].max(1) + 1;
    (added > staying / 12 || tables.schema.has_integer_ids())
        && (staying == 0 || added.saturating_mul(rows_of_one) >= 10_000)
        && tables.can_do_without_indexes()
}

impl Clearing {
    /// `None` if a document is damaged: it may no longer lead to all its rows.
    fn find(tables: &Tables, changes: &DocumentChanges) -> Result<Option<Self>> {
        let db = tables.db;
        let mut documents = changes.replaced.clone();
        documents.extend(changes.removed);
        let count = documents.count();
        let is_all = count as i64 == tables.schema.tables[ROOT_TABLE].row_count;
        let mut doomed = index_vec![Runs::default(); tables.schema.tables.len()];
        let mut root_rows = RootRowids::default();
        let mut entries = EntryReader::default();
        let mut reader = document_reader(db, tables.root, &tables.schema);
        db.set_cache(SWEEPING_CACHE_MB)?;
        db.monitor.begin("clearing", Some(count as u64));
        for document in documents.members(tables.root.documents()[0]) {
            db.monitor.check()?;
            db.monitor.advance(1);
            let entry = entries.get(db, document)?;
            let mut root_row = None;
            if is_all {
                root_row = reader.assembler.next_root(entry.root_id())?;
            } else if reader.next(&entry)? == Completeness::Whole && !entry.is_damaged {
                for (table, row) in &reader.assembler.trail[1..] {
                    doomed[*table].add(row.rowid());
                }
                root_row = Some(reader.assembler.trail[0].1.clone());
            }
            let Some(row) = root_row else {
                return Ok(None);
            };
            if changes.replaced.contains(document) {
                root_rows.push(document, row.rowid());
            } else {
                doomed[ROOT_TABLE].add(row.rowid());
            }
        }
        Ok(Some(Self {
            documents,
            is_all,
            doomed,
            root_rows,
        }))
    }
}
