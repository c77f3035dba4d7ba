//! Keeps the files of the catalog's lists few, though each load adds some.
//!
//! Only files of a like size are merged, so a row is written again just a few times however many loads follow.

use std::ops::Range;

use arrow_array::{RecordBatch, new_null_array};
use arrow_schema::SchemaRef;

use crate::base::error::Result;
use crate::rows::columnar::arrow_schema;
use crate::store::lake::files::{DataFile, FILES_A_TABLE, Output, format_for, is_list};
use crate::store::lake::table_set::{OpenTable, TableSet};

/// How many files become one. More than one machine would have added are left, since a driver must not read them.
const MANY: Range<usize> = 8..64;
/// A merged file may always be this large, and in a large list a file's share of that.
const LEAST_LIMIT: u64 = 1 << 20;
/// Files below this size count as alike.
const TINY: u64 = 64 << 10;
const GROUP_ROWS: usize = 32 << 10;

/// Merges one stretch of neighbours in each list that has changed, so that the rows keep their order.
pub fn merge_small_lists(tables: &TableSet) -> Result<()> {
    for (name, OpenTable { files, .. }) in tables.open.borrow_mut().iter_mut() {
        if !is_list(name) || !files.has_other_files() || files.edit.added.len() >= MANY.start {
            continue;
        }
        let mut all = Vec::from_iter(files.files().cloned());
        let sizes = Vec::from_iter(all.iter().map(|file| file.size));
        if let Some(stretch) = stretch_to_merge(&sizes) {
            let schema = arrow_schema(&files.edit.fields);
            let merged = merge(tables, name, &schema, &all[stretch.clone()])?;
            all.splice(stretch, merged);
            files.kept = all;
            files.edit.added.clear();
        }
    }
    Ok(())
}

/// The longest in which no file has more than a quarter of the bytes, unless it is tiny.
fn stretch_to_merge(sizes: &[u64]) -> Option<Range<usize>> {
    let limit = (sizes.iter().sum::<u64>() / FILES_A_TABLE).max(LEAST_LIMIT);
    let mut best: Option<Range<usize>> = None;
    for start in 0..sizes.len() {
        let mut sum = 0;
        let mut largest = 0;
        for (count, &size) in (1..MANY.end).zip(&sizes[start..]) {
            sum += size;
            largest = size.max(largest);
            if sum > limit {
                break;
            }
            let is_longer = count > best.as_ref().map_or(MANY.start - 1, Range::len);
            if is_longer && largest <= TINY.max(sum / 4) {
                best = Some(start..start + count);
            }
        }
    }
    best
}

fn merge(
    tables: &TableSet,
    list: &str,
    schema: &SchemaRef,
    files: &[DataFile],
) -> Result<Vec<DataFile>> {
    let format = format_for(list, schema.clone())?;
    let mut output = Output::new(&tables.staging, list, &format);
    let spans = files.iter().map(|file| file.span);
    output.span = spans.reduce(|all, next| Some(all?.union(next?))).flatten();
    let mut batches: Vec<RecordBatch> = Vec::new();
    for file in files {
        tables.scan(list, file)?.read_all(None, |batch| {
            if batches.iter().map(RecordBatch::num_rows).sum::<usize>() >= GROUP_ROWS {
                output.append_batches(&std::mem::take(&mut batches))?;
            }
            batches.push(with_all_columns(&batch, schema)?);
            Ok(())
        })?;
    }
    output.append_batches(&batches)?;
    output.finish()
}

/// A file of an earlier format lacks some.
fn with_all_columns(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let columns = schema.fields().iter().map(|field| {
        let found = batch.column_by_name(field.name()).cloned();
        found.unwrap_or_else(|| new_null_array(field.data_type(), batch.num_rows()))
    });
    Ok(RecordBatch::try_new(schema.clone(), columns.collect())?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_loads_leave_few_files_and_write_a_row_few_times() {
        for added in [2_000, 50_000, 300_000] {
            let mut sizes = Vec::new();
            let mut written = 0;
            for _ in 0..5000 {
                sizes.push(added);
                if let Some(stretch) = stretch_to_merge(&sizes) {
                    let merged: u64 = sizes[stretch.clone()].iter().sum();
                    written += merged;
                    sizes.splice(stretch, [merged]);
                }
            }
            assert!(sizes.len() < 200, "{} files of {added}", sizes.len());
            assert!(written < 8 * 5000 * added, "{written} bytes for {added}");
        }
    }
}
