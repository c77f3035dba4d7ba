//! The list of a root's holdings. It is read a block of documents at a time, when first needed.

use std::collections::BTreeSet;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use foldhash::{HashMap, HashSet};

use super::holding_files::{
    each_holding, each_integer, holding_fields, holdings_list, push_holding, remove_holdings,
};
use super::holdings::{BLOCK, RootHoldings};
use super::ledger::RootLedger;
use super::numbering::Numbering;
use crate::base::error::Result;
use crate::reconcile::{
    DocumentId, Fingerprint, Holding, HoldingChange, HoldingEdit, Membership, SourceId,
};
use crate::rows::columnar::{Cells, RowBuffer};
use crate::store::catalog::RootId;
use crate::store::lake::files::DataFile;
use crate::store::lake::table_set::TableSet;

/// After so many reads, all the rest is read at once.
const MOST_READS: u32 = 8;

pub struct StoredHoldings {
    list: String,
    numbering: Arc<Numbering>,
    /// The list's files, until all of them have been read.
    unread: Vec<DataFile>,
    read_blocks: FixedBitSet,
    /// The sources of which all holdings have been read.
    read_sources: HashSet<SourceId>,
    reads: u32,
    /// The sources that have rows in each of the unread files, once that has been looked at.
    sources_by_file: HashMap<usize, HashSet<i64>>,
    /// A document's holdings are whole here only after `fetch`, and a source's only after `fetch_source`.
    pub fetched: RootHoldings,
    needs_new_list: bool,
}

impl StoredHoldings {
    /// For a list that has every holding, and no others.
    pub fn unread(tables: &TableSet, root: RootId, numbering: Arc<Numbering>) -> Self {
        let list = holdings_list(root);
        Self {
            unread: tables.files(&list),
            list,
            numbering,
            read_blocks: FixedBitSet::new(),
            read_sources: HashSet::default(),
            reads: 0,
            sources_by_file: HashMap::default(),
            fetched: RootHoldings::default(),
            needs_new_list: false,
        }
    }

    /// All those of the ledger's documents. `written_by` is the load on one machine that last wrote to the list. A
    /// document of a later load on many machines, if it has no row, is held by its source in the ledger.
    pub fn read(
        tables: &TableSet,
        root: RootId,
        ledger: &RootLedger,
        written_by: i64,
    ) -> Result<Self> {
        let numbering = &ledger.numbering;
        let mut holdings = Self::unread(tables, root, Arc::clone(numbering));
        holdings.needs_new_list = true;
        let numbers = Vec::from_iter(ledger.documents().map(|own| numbering.number(own)));
        for file in std::mem::take(&mut holdings.unread) {
            if !file.may_have_number(&numbers) {
                continue;
            }
            tables.monitor.check()?;
            tables
                .scan(&holdings.list, &file)?
                .read_all(None, |batch| {
                    each_holding(&batch, numbering, |mut held| {
                        if let Some(load) = ledger.changed_load(held.holding.document) {
                            if load > written_by {
                                held.holding.fingerprint = Fingerprint::default();
                            }
                            holdings.fetched.take_row(held);
                        }
                    })
                })?;
        }
        let is_later = |&document: &DocumentId| ledger.changed_load(document) > Some(written_by);
        for document in ledger.documents().filter(is_later) {
            if holdings.fetched.of_document(document).is_empty()
                && let Some(entry) = ledger.entry(document)
            {
                let holding = Holding {
                    document,
                    natural: entry.natural_hash(),
                    ..Holding::default()
                };
                holdings.fetched.take_row(Membership {
                    source: entry.source,
                    line: entry.line,
                    holding,
                });
            }
        }
        Ok(holdings)
    }

    /// Reads the blocks of these documents.
    pub fn fetch(
        &mut self,
        tables: &TableSet,
        documents: impl IntoIterator<Item = DocumentId>,
    ) -> Result<()> {
        if self.unread.is_empty() {
            return Ok(());
        }
        let blocks = documents.into_iter().map(|own| own.place() / BLOCK);
        let blocks = BTreeSet::from_iter(blocks.filter(|&own| !self.read_blocks.contains(own)));
        let number_at = |place| self.numbering.number(self.numbering.at(place));
        let has_block = |file: &&DataFile| {
            let [lowest, highest] = file
                .contents
                .as_ref()
                .map_or([0, i64::MAX], |own| own.numbers);
            let overlaps = |&block: &usize| {
                number_at(block * BLOCK) <= highest && lowest < number_at((block + 1) * BLOCK)
            };
            blocks.iter().any(overlaps)
        };
        let files = Vec::from_iter(self.unread.iter().filter(has_block).cloned());
        if !files.is_empty() {
            self.reads += 1;
            if self.reads > MOST_READS {
                return self.fetch_all(tables);
            }
            self.read_blocks_of(tables, &files, |block| blocks.contains(&block))?;
        }
        for block in blocks {
            self.read_blocks.grow_and_insert(block);
        }
        Ok(())
    }

    fn fetch_all(&mut self, tables: &TableSet) -> Result<()> {
        let files = std::mem::take(&mut self.unread);
        let read = self.read_blocks.clone();
        self.read_blocks_of(tables, &files, |block| !read.contains(block))
    }

    fn read_blocks_of(
        &mut self,
        tables: &TableSet,
        files: &[DataFile],
        is_wanted: impl Fn(usize) -> bool + Sync,
    ) -> Result<()> {
        let numbering = Arc::clone(&self.numbering);
        let has_block = |[numbers]: &[Cells; 1], row| {
            let document = numbering.document(numbers.integer(row));
            document.is_some_and(|document| is_wanted(document.place() / BLOCK))
        };
        tables.select(&self.list.clone(), files, ["number"], has_block, |batch| {
            each_holding(&batch, &numbering, |held| self.fetched.take_row(held))
        })
    }

    /// The positions of the unread files that may have rows of a source.
    fn files_of(&self, source: SourceId) -> Vec<usize> {
        let may_have = |&position: &usize| {
            let contents = self.unread[position].contents.as_ref();
            contents.is_none_or(|own| (own.sources[0]..=own.sources[1]).contains(&source.0))
        };
        (0..self.unread.len()).filter(may_have).collect()
    }

    /// Reads all that a source holds.
    pub fn fetch_source(&mut self, tables: &TableSet, source: SourceId) -> Result<()> {
        if !self.read_sources.insert(source) {
            return Ok(());
        }
        let files = self.files_of(source).into_iter();
        let files = Vec::from_iter(files.map(|position| self.unread[position].clone()));
        if files.len() == self.unread.len() {
            return self.fetch_all(tables);
        }
        let mut documents: Vec<DocumentId> = Vec::new();
        let is_own = |[sources]: &[Cells; 1], row| sources.integer(row) == source.0;
        tables.select(&self.list, &files, ["source"], is_own, |batch| {
            each_holding(&batch, &self.numbering, |held| {
                let document = held.holding.document;
                // One document stands for its block.
                if documents.last().map(|last| last.place() / BLOCK)
                    != Some(document.place() / BLOCK)
                {
                    documents.push(document);
                }
            })
        })?;
        self.fetch(tables, documents)
    }

    pub fn holds_any(&mut self, tables: &TableSet, source: SourceId) -> Result<bool> {
        if self.unread.is_empty() || self.has_changed() {
            self.fetch_source(tables, source)?;
            return Ok(self.fetched.of_source(source).next().is_some());
        }
        for position in self.files_of(source) {
            let file = &self.unread[position];
            if (file.contents.as_ref()).is_some_and(|own| own.sources.contains(&source.0)) {
                return Ok(true);
            }
            if !self.sources_by_file.contains_key(&position) {
                let mut sources = HashSet::default();
                each_integer(tables, &self.list, file, "source", |own| {
                    _ = sources.insert(own)
                })?;
                self.sources_by_file.insert(position, sources);
            }
            if self.sources_by_file[&position].contains(&source.0) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn has_changed(&self) -> bool {
        !self.fetched.changed.is_clear()
    }

    /// The lists of earlier loads stay until a `VACUUM`, so it writes as little as it can.
    pub fn write(&self, tables: &TableSet, all_documents: u64) -> Result<()> {
        let list = &self.list;
        let number_at = |place| self.numbering.number(self.numbering.at(place));
        let retracted = Vec::from_iter(self.fetched.retracted.ones().map(number_at));
        // So many are in nearly every file, and it is quicker to write those from memory.
        let are_many = self.unread.is_empty() && retracted.len() as u64 * 1000 > all_documents;
        let is_afresh = self.needs_new_list || are_many;
        if is_afresh {
            tables.clear(list, holding_fields());
        } else if !retracted.is_empty() {
            remove_holdings(tables, list, &retracted)?;
        }
        tables.set_fields(list, holding_fields());
        tables.append(&[list], Some(all_documents), |queue| {
            for documents in self.fetched.blocks() {
                let mut rows = RowBuffer::new(&holding_fields());
                for (place, holders) in documents {
                    if is_afresh || self.fetched.changed.contains(place) {
                        for held in holders {
                            push_holding(&mut rows, number_at(place), held);
                        }
                    }
                }
                queue.begin_documents(rows.rows);
                queue.add(0, None, rows)?;
            }
            Ok(())
        })
    }

    pub fn change(&mut self, tables: &TableSet, change: HoldingChange) -> Result<()> {
        match &change {
            HoldingChange::Add(holdings) => {
                self.fetch(tables, holdings.iter().map(|new| new.holding.document))?;
            }
            HoldingChange::Edit(_, [first, last], _)
                if last.place() - first.place() > MOST_READS as usize * BLOCK =>
            {
                self.fetch_all(tables)?;
            }
            HoldingChange::Edit(_, [first, last], edit) => {
                let mut documents =
                    Vec::from_iter((first.0..last.0).step_by(BLOCK).map(DocumentId));
                documents.push(*last);
                if let HoldingEdit::MoveTo(heir) = edit {
                    documents.push(*heir);
                }
                self.fetch(tables, documents)?;
            }
        }
        self.fetched.change(change);
        Ok(())
    }
}
