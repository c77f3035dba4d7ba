//! Reads a few rows of a root's ledger, from just the files that may have them.

use arrow_array::RecordBatch;
use foldhash::HashSet;

use super::holding_files::each_integer;
use super::ledger::ledger_list;
use crate::base::error::Result;
use crate::base::parallel::map_waiting;
use crate::rows::columnar::Cells;
use crate::store::catalog::RootId;
use crate::store::lake::files::{DataFile, LOOKUP_COLUMNS, lookup_hashes};
use crate::store::lake::table_set::TableSet;

fn collect<const N: usize>(
    tables: &TableSet,
    list: &str,
    files: &[DataFile],
    names: [&str; N],
    is_wanted: impl Fn(&[Cells; N], usize) -> bool + Sync,
) -> Result<Vec<RecordBatch>> {
    let mut batches = Vec::new();
    tables.select(list, files, names, is_wanted, |batch| {
        batches.push(batch);
        Ok(())
    })?;
    Ok(batches)
}

pub fn with_numbers(tables: &TableSet, root: RootId, numbers: &[i64]) -> Result<Vec<RecordBatch>> {
    let mut numbers = numbers.to_vec();
    numbers.sort_unstable();
    let list = ledger_list(root);
    let mut files = tables.files(&list);
    files.retain(|file| file.may_have_number(&numbers));
    collect(tables, &list, &files, ["number"], |[own], row| {
        numbers.binary_search(&own.integer(row)).is_ok()
    })
}

/// The rows that have one of these among their `lookup_hashes`.
pub fn with_hashes(tables: &TableSet, root: RootId, hashes: &[u64]) -> Result<Vec<RecordBatch>> {
    let list = ledger_list(root);
    let storage = &*tables.staging.storage;
    let files = map_waiting(tables.files(&list), |file| {
        let may_have = match &file.contents {
            Some(contents) => contents.may_have_hash(storage, &file.path_in(&list), hashes)?,
            None => true,
        };
        Ok(may_have.then_some(file))
    })?;
    let files = Vec::from_iter(files.into_iter().flatten());
    let hashes = HashSet::from_iter(hashes.iter().copied());
    collect(tables, &list, &files, LOOKUP_COLUMNS, |columns, row| {
        lookup_hashes(columns, row).any(|hash| hashes.contains(&hash))
    })
}

/// The highest numbers, at most `count` of them, in order.
pub fn latest_numbers(tables: &TableSet, root: RootId, count: usize) -> Result<Vec<i64>> {
    let list = ledger_list(root);
    let highest = |file: &DataFile| {
        file.contents
            .as_ref()
            .map_or(i64::MAX, |own| own.numbers[1])
    };
    let mut files = tables.files(&list);
    files.sort_by_key(highest);
    let mut latest = Vec::new();
    for file in files.iter().rev() {
        if latest.len() == count && latest.first().is_none_or(|&lowest| lowest > highest(file)) {
            break;
        }
        each_integer(tables, &list, file, "number", |number| latest.push(number))?;
        // A stable sort is quick on runs that are in order already.
        latest.sort();
        latest.drain(..latest.len().saturating_sub(count));
    }
    Ok(latest)
}
