//! Collects the entries of every id index while the rows are written.

use std::sync::Arc;

use super::super::background::Background;
use super::super::file::PageFile;
use super::build::{Entries, Gathered, build};
use super::entry::{Id, NULL_ENTRY};
use super::runs::{Run, RunFile};
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;

/// Sizes in bytes.
#[derive(Clone, Copy)]
pub struct Budget {
    /// The buffers of all indexes together.
    pub buffers: usize,
    /// One run, and the most that a thread sorts at once.
    pub run: usize,
}

/// One of the [`IdIndexes`].
#[derive(Clone, Copy, Debug)]
pub struct IdIndex(usize);

/// All the id indexes of a file, which share one budget of memory and one temporary file.
pub struct IdIndexes {
    indexes: Vec<Gathered>,
    budget: Budget,
    buffered: usize,
    spill: Option<Spill>,
}

struct Spill {
    file: Arc<RunFile>,
    /// Takes a run and the length of its entries.
    writer: Background<(Run, usize)>,
}

impl IdIndexes {
    pub fn new() -> Self {
        Self::with_budget(Budget {
            buffers: 24 << 20,
            run: 3 << 20,
        })
    }

    pub(in super::super) fn with_budget(budget: Budget) -> Self {
        Self {
            indexes: Vec::new(),
            budget,
            buffered: 0,
            spill: None,
        }
    }

    /// `root` is the `rootpage` of an empty, ascending index on one column. `name` is for errors.
    pub fn add(&mut self, name: &str, root: u32, is_unique: bool) -> IdIndex {
        self.indexes.push(Gathered {
            name: name.to_owned(),
            root,
            is_unique,
            lists: Default::default(),
        });
        IdIndex(self.indexes.len() - 1)
    }

    /// Every row of the table must be pushed once, in any order. An index's ids must all be of one hash.
    #[inline(always)]
    pub fn push(&mut self, index: IdIndex, rowid: i64, id: &Id) -> Result<()> {
        let length = id.entry_length();
        let list = usize::from(length != NULL_ENTRY);
        let entries = &self.indexes[index.0].lists[list];
        if entries.length != length || entries.recent.capacity() - entries.recent.len() < length {
            self.make_room(index, list, length)?;
        }
        id.push_entry(rowid, &mut self.indexes[index.0].lists[list].recent);
        Ok(())
    }

    /// Sorts and writes every index. Two equal ids in a unique one are an error.
    pub fn finish(mut self, file: &PageFile, threads: usize, monitor: &Monitor) -> Result<()> {
        for entries in self.indexes.iter_mut().flat_map(|index| &mut index.lists) {
            if !entries.runs.is_empty() {
                spill(&mut self.spill, entries)?;
            }
        }
        let mut runs = None;
        if let Some(mut spill) = self.spill {
            spill.writer.finish()?;
            runs = Some(spill.file);
        }
        build(
            self.indexes,
            runs.as_deref(),
            self.budget.run,
            file,
            threads,
            monitor,
        )
    }

    #[cold]
    fn make_room(&mut self, index: IdIndex, list: usize, length: usize) -> Result<()> {
        if self.buffered > self.budget.buffers {
            self.free_large_buffers()?;
        }
        let entries = &mut self.indexes[index.0].lists[list];
        if entries.length != 0 && entries.length != length {
            return Err(Error::internal("the ids of one column are of two hashes"));
        }
        entries.length = length;
        self.buffered -= entries.recent.capacity();
        if entries.recent.len() + length > self.budget.run {
            entries.recent = spill(&mut self.spill, entries)?.writer.spare();
        }
        let filled = entries.recent.len();
        entries
            .recent
            .reserve_exact(filled.max(4 * length).min(self.budget.run - filled));
        self.buffered += entries.recent.capacity();
        Ok(())
    }

    /// Frees at least half of the memory, and makes no run of a small buffer.
    fn free_large_buffers(&mut self) -> Result<()> {
        let mut lists: Vec<&mut Entries> = self
            .indexes
            .iter_mut()
            .flat_map(|index| &mut index.lists)
            .collect();
        lists.sort_by_key(|entries| entries.recent.capacity());
        while self.buffered > self.budget.buffers / 2
            && let Some(entries) = lists.pop()
        {
            self.buffered -= entries.recent.capacity();
            spill(&mut self.spill, entries)?;
        }
        Ok(())
    }
}

/// Turns the buffer into a run. The first one opens the file.
fn spill<'s>(spill: &'s mut Option<Spill>, entries: &mut Entries) -> Result<&'s Spill> {
    let spill = match spill {
        Some(spill) => spill,
        None => spill.insert(Spill::start()?),
    };
    let run = spill.file.reserve(entries.recent.len());
    entries.runs.push(run);
    entries.spilled_bytes += entries.recent.len() as u64;
    spill
        .writer
        .send((run, entries.length), std::mem::take(&mut entries.recent))?;
    Ok(spill)
}

impl Spill {
    fn start() -> Result<Self> {
        let file = Arc::new(RunFile::new()?);
        let shared = Arc::clone(&file);
        let mut scratch = Vec::new();
        let writer = Background::start(move |(run, length), bytes| {
            shared.write(run, bytes, length, 0, &mut scratch)
        })?;
        Ok(Self { file, writer })
    }
}
