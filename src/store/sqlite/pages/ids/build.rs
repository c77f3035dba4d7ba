//! Cuts the gathered entries into parts that fit in memory, and makes leaves of the parts in parallel.

use std::ops::Range;
use std::sync::Arc;

use super::super::file::PageFile;
use super::super::index_tree::{IndexTree, LeafRun};
use super::entry::{NULL_ENTRY, digest, for_length, push_cell, sort};
use super::runs::{BUCKETS, Run, RunFile};
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::base::parallel::{Spares, Submit, map_in_order};
use crate::store::sqlite::sql::CHANGED_OUTSIDE;

pub struct Gathered {
    pub name: String,
    pub root: u32,
    pub is_unique: bool,
    /// The NULLs, which come first in an index, and the ids.
    pub lists: [Entries; 2],
}

/// Unsorted entries. When building starts, they are all in `recent` or all in `runs`.
#[derive(Default)]
pub struct Entries {
    /// The length of each; 0 while there is none.
    pub length: usize,
    pub recent: Vec<u8>,
    pub runs: Vec<Run>,
    pub spilled_bytes: u64,
}

/// What the parts of one list have in common.
#[derive(Clone, Copy)]
struct IndexTarget<'a> {
    name: &'a str,
    root: u32,
    refuses_duplicates: bool,
    entry_length: usize,
}

/// All the entries in one range of keys.
enum KeyRange<'a> {
    Memory(Vec<u8>),
    Buckets(&'a RunFile, Arc<[Run]>, Range<usize>),
}

#[derive(Default)]
struct SortBuffers {
    unsorted: Vec<u8>,
    sorted: Vec<u8>,
}

pub fn build(
    mut indexes: Vec<Gathered>,
    runs: Option<&RunFile>,
    largest_part: usize,
    file: &PageFile,
    threads: usize,
    monitor: &Monitor,
) -> Result<()> {
    let mut lists = Vec::new();
    let mut total = 0;
    for index in &mut indexes {
        for entries in index.lists.iter_mut().filter(|entries| entries.length != 0) {
            total += (entries.spilled_bytes + entries.recent.len() as u64) / entries.length as u64;
            let target = IndexTarget {
                name: &index.name,
                root: index.root,
                refuses_duplicates: index.is_unique && entries.length != NULL_ENTRY,
                entry_length: entries.length,
            };
            lists.push((target, entries));
        }
    }
    monitor.begin("indexing", Some(total));
    // These are not a thread's own, so that memory goes by the bytes under way and not by the number of threads.
    let scratches = Spares::<SortBuffers>::new();
    let stretches = Spares::<LeafRun>::new();
    let work = |(): &mut (), (target, part): (IndexTarget, KeyRange)| {
        let mut scratch = scratches.take();
        let mut stretch = stretches.take();
        part.read(&mut scratch.unsorted)?;
        for_length!(
            target.entry_length,
            make_leaves(target, file.page_size(), &mut scratch, &mut stretch)
        )?;
        monitor.advance((scratch.sorted.len() / target.entry_length) as u64);
        scratches.give(scratch);
        Ok((target.root, stretch))
    };
    let mut current: Option<(u32, IndexTree)> = None;
    let consume = |leaves: Result<(u32, LeafRun)>| {
        monitor.check()?;
        let (root, mut stretch) = leaves?;
        if let Some((_, tree)) = current.take_if(|(current_root, _)| *current_root != root) {
            tree.finish(file)?;
        }
        let (_, tree) = current.get_or_insert_with(|| (root, IndexTree::new(file, root)));
        tree.push_stretch(file, &mut stretch)?;
        stretches.give(stretch);
        Ok(())
    };
    map_in_order(
        threads,
        || (),
        work,
        |submit| produce(lists, runs, largest_part, monitor, submit),
        consume,
    )?;
    current.map_or(Ok(()), |(_, tree)| tree.finish(file))
}

fn produce<'a>(
    lists: Vec<(IndexTarget<'a>, &mut Entries)>,
    runs: Option<&'a RunFile>,
    largest_part: usize,
    monitor: &Monitor,
    submit: &mut Submit<(IndexTarget<'a>, KeyRange<'a>)>,
) -> Result<()> {
    for (target, entries) in lists {
        // Leaves are about twice as large as their entries.
        let mut submit = |part, bytes: usize| submit((target, part), 2 * bytes);
        if let Some(file) = runs
            && !entries.runs.is_empty()
        {
            Cutter {
                file,
                target,
                largest_part,
                monitor,
            }
            .cut(entries.runs[..].into(), &mut submit)?;
        } else {
            let bytes = entries.recent.len();
            submit(KeyRange::Memory(std::mem::take(&mut entries.recent)), bytes)?;
        }
    }
    Ok(())
}

fn make_leaves<const N: usize>(
    target: IndexTarget,
    page_size: usize,
    scratch: &mut SortBuffers,
    stretch: &mut LeafRun,
) -> Result<()> {
    scratch.sorted.resize(scratch.unsorted.len(), 0);
    let sorted = scratch.sorted.as_chunks_mut::<N>().0;
    sort(scratch.unsorted.as_chunks().0, sorted);
    if target.refuses_duplicates
        && let Some(pair) = sorted
            .windows(2)
            .find(|pair| digest(&pair[0]) == digest(&pair[1]))
    {
        return Err(target.duplicate(&pair[0]));
    }
    stretch.fill(page_size, sorted, push_cell);
    Ok(())
}

impl IndexTarget<'_> {
    fn duplicate(&self, entry: &[u8]) -> Error {
        Error::database(format!(
            "{}: two rows have the id {}",
            self.name,
            hex::encode(digest(entry))
        ))
        .hint(CHANGED_OUTSIDE)
    }
}

impl KeyRange<'_> {
    fn read(self, out: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::Memory(entries) => *out = entries,
            Self::Buckets(file, runs, buckets) => {
                out.clear();
                for &run in runs.iter() {
                    file.read(run, buckets.clone(), out)?;
                }
            }
        }
        Ok(())
    }
}

/// Cuts spilled entries into parts.
struct Cutter<'a, 'm> {
    file: &'a RunFile,
    target: IndexTarget<'a>,
    largest_part: usize,
    monitor: &'m Monitor,
}

impl<'a> Cutter<'a, '_> {
    fn cut(&self, runs: Arc<[Run]>, submit: &mut Submit<KeyRange<'a>>) -> Result<()> {
        let sizes = self.file.bucket_sizes(&runs)?;
        let mut start = 0;
        while start < BUCKETS {
            let mut end = start + 1;
            let mut bytes = sizes[start];
            // A part this small is sorted in the processor's cache.
            while end < BUCKETS && bytes + sizes[end] <= self.largest_part / 8 {
                bytes += sizes[end];
                end += 1;
            }
            if bytes > self.largest_part {
                self.cut(self.deal_again(&runs, start)?, submit)?;
            } else if bytes > 0 {
                let part = KeyRange::Buckets(self.file, Arc::clone(&runs), start..end);
                submit(part, bytes)?;
            }
            start = end;
        }
        Ok(())
    }

    /// Makes new runs of a bucket that is too large: the table is huge, or very many rows have one id.
    fn deal_again(&self, runs: &[Run], bucket: usize) -> Result<Arc<[Run]>> {
        let first_bit = self.first_differing_bit(runs, bucket)?;
        let mut new_runs = Vec::new();
        let mut entries = Vec::new();
        let mut scratch = Vec::new();
        for (number, &run) in runs.iter().enumerate() {
            self.monitor.check()?;
            self.file.read(run, bucket..bucket + 1, &mut entries)?;
            if entries.len() >= self.largest_part / 2 || number + 1 == runs.len() {
                let new_run = self.file.reserve(entries.len());
                let length = self.target.entry_length;
                self.file
                    .write(new_run, &entries, length, first_bit, &mut scratch)?;
                new_runs.push(new_run);
                entries.clear();
            }
        }
        Ok(new_runs.into())
    }

    fn first_differing_bit(&self, runs: &[Run], bucket: usize) -> Result<usize> {
        let length = self.target.entry_length;
        let mut in_any = vec![0; length];
        let mut in_all = vec![u8::MAX; length];
        let mut entries = Vec::new();
        for &run in runs {
            self.monitor.check()?;
            entries.clear();
            self.file.read(run, bucket..bucket + 1, &mut entries)?;
            for entry in entries.chunks(length) {
                for ((any, all), byte) in in_any.iter_mut().zip(&mut in_all).zip(entry) {
                    *any |= byte;
                    *all &= byte;
                }
            }
        }
        // Only a cut within the rowid could put equal ids into different parts.
        if self.target.refuses_duplicates && digest(&in_any) == digest(&in_all) {
            return Err(self.target.duplicate(&in_all));
        }
        let Some(byte) = (0..length).find(|&byte| in_any[byte] != in_all[byte]) else {
            return Err(Error::internal("one row was indexed many times"));
        };
        Ok(8 * byte + (in_any[byte] ^ in_all[byte]).leading_zeros() as usize)
    }
}
