//! Which sources hold the documents of one root table. They are read a block of documents at a time, when first needed.

use std::collections::BTreeSet;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use foldhash::{HashMap, HashSet};

use super::holding_files::{
    each_holding, each_integer, holding_fields, holdings_list, push_holding, remove_holdings,
};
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

const BLOCK: usize = 8192;
/// After so many reads, all the rest is read at once.
const MOST_READS: u32 = 8;

pub struct RootHoldings {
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
    /// By the document's place, in blocks.
    blocks: Vec<Vec<Vec<Membership>>>,
    /// What each source has held at some time during the command.
    candidates: HashMap<SourceId, Vec<DocumentId>>,
    /// The places of the documents whose holdings have changed since they were read.
    changed: FixedBitSet,
    /// Those of them for which more rows cannot say all, since a row takes nothing back.
    retracted: FixedBitSet,
    needs_new_list: bool,
}

impl RootHoldings {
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
            blocks: Vec::new(),
            candidates: HashMap::default(),
            changed: FixedBitSet::new(),
            retracted: FixedBitSet::new(),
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
                            holdings.take_row(held);
                        }
                    })
                })?;
        }
        let is_later = |&document: &DocumentId| ledger.changed_load(document) > Some(written_by);
        for document in ledger.documents().filter(is_later) {
            if holdings.of_document(document).is_empty()
                && let Some(entry) = ledger.entry(document)
            {
                let holding = Holding {
                    document,
                    natural: entry.natural_hash(),
                    ..Holding::default()
                };
                holdings.take_row(Membership {
                    source: entry.source,
                    line: entry.line,
                    holding,
                });
            }
        }
        Ok(holdings)
    }

    fn take_row(&mut self, row: Membership) {
        let known = self.add(row);
        known.left_in = row.holding.left_in;
        known.is_kept = row.holding.is_kept;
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
            each_holding(&batch, &numbering, |held| self.take_row(held))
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
            return Ok(self.of_source(source).next().is_some());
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
        !self.changed.is_clear()
    }

    /// The lists of earlier loads stay until a `VACUUM`, so it writes as little as it can.
    pub fn write(&self, tables: &TableSet, all_documents: u64) -> Result<()> {
        let list = &self.list;
        let number_at = |place| self.numbering.number(self.numbering.at(place));
        let retracted = Vec::from_iter(self.retracted.ones().map(number_at));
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
            for (block, documents) in self.blocks.iter().enumerate() {
                let mut rows = RowBuffer::new(&holding_fields());
                for (place, holders) in (block * BLOCK..).zip(documents) {
                    if is_afresh || self.changed.contains(place) {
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

    /// It must have been fetched.
    pub fn of_document(&self, document: DocumentId) -> &[Membership] {
        let block = self.blocks.get(document.place() / BLOCK);
        let holders = block.and_then(|block| block.get(document.place() % BLOCK));
        holders.map_or(&[], Vec::as_slice)
    }

    /// In no order, and maybe twice. It must have been fetched.
    pub fn of_source(&self, source: SourceId) -> impl Iterator<Item = Holding> {
        let candidates = self.candidates.get(&source).into_iter().flatten();
        candidates.filter_map(move |&document| {
            let mut all = self.of_document(document).iter();
            Some(all.find(|held| held.source == source)?.holding)
        })
    }

    /// One that is there already only takes the new fingerprint, if there is one. Returns the holding as it then is.
    fn add(&mut self, new: Membership) -> &mut Holding {
        let document = new.holding.document;
        let place = document.place();
        if self.blocks.len() <= place / BLOCK {
            self.blocks.resize_with(place / BLOCK + 1, Vec::new);
        }
        let block = &mut self.blocks[place / BLOCK];
        if block.len() <= place % BLOCK {
            block.resize_with(place % BLOCK + 1, Vec::new);
        }
        let holders = &mut block[place % BLOCK];
        let known = holders.iter().position(|held| held.source == new.source);
        let position = known.unwrap_or(holders.len());
        if known.is_none() {
            // Most documents have one source, and a `Vec` would begin with room for four.
            holders.reserve_exact(usize::from(holders.is_empty()));
            holders.push(new);
            let candidates = self.candidates.entry(new.source).or_default();
            candidates.push(document);
        }
        let holding = &mut holders[position].holding;
        if new.holding.fingerprint.bytes().is_some() {
            holding.fingerprint = new.holding.fingerprint;
        }
        holding
    }

    pub fn change(&mut self, tables: &TableSet, change: HoldingChange) -> Result<()> {
        match change {
            HoldingChange::Add(holdings) => {
                self.fetch(tables, holdings.iter().map(|new| new.holding.document))?;
                for new in holdings {
                    self.changed.grow_and_insert(new.holding.document.place());
                    self.add(new);
                }
            }
            HoldingChange::Edit(source, [first, last], edit) => {
                if last.place() - first.place() > MOST_READS as usize * BLOCK {
                    self.fetch_all(tables)?;
                } else {
                    let places = (first.0..last.0).step_by(BLOCK).chain([last.0]);
                    self.fetch(tables, places.map(DocumentId))?;
                }
                let end = (self.blocks.len() * BLOCK).min(last.place() + 1);
                let mut moved = Vec::new();
                for place in first.place()..end {
                    self.edit(place, source, edit, &mut moved);
                }
                if !moved.is_empty() {
                    return self.change(tables, HoldingChange::Add(moved));
                }
            }
        }
        Ok(())
    }

    fn edit(
        &mut self,
        place: usize,
        source: Option<SourceId>,
        edit: HoldingEdit,
        moved: &mut Vec<Membership>,
    ) {
        let holders = self.blocks[place / BLOCK].get_mut(place % BLOCK);
        let Some(holders) = holders.filter(|holders| !holders.is_empty()) else {
            return;
        };
        self.changed.grow_and_insert(place);
        if !matches!(edit, HoldingEdit::SetLeft(_) | HoldingEdit::SetKept(_)) {
            self.retracted.grow_and_insert(place);
        }
        holders.retain_mut(|held| {
            match edit {
                _ if source.is_some_and(|source| source != held.source) => {}
                HoldingEdit::Release => return false,
                HoldingEdit::ForgetFingerprint => held.holding.fingerprint = Fingerprint::default(),
                HoldingEdit::SetLeft(load) => held.holding.left_in = load,
                HoldingEdit::SetKept(is_kept) => held.holding.is_kept = is_kept,
                HoldingEdit::SetNatural(natural) => held.holding.natural = natural,
                HoldingEdit::MoveTo(heir) => {
                    held.holding.document = heir;
                    held.holding.fingerprint = Fingerprint::default();
                    moved.push(*held);
                    return false;
                }
            }
            true
        });
    }
}
