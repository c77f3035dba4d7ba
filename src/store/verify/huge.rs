//! Checks a document that has too many rows to hold them, by a tally of the stored rows and of those that it gives.

use index_vec::{IndexVec, index_vec};

use super::check::has_listed_content;
use crate::base::error::Result;
use crate::rows::assembler::{Completeness, Keep, RowChecksum, Runs};
use crate::rows::destructurer::{Batch, MOST_WHOLE_VALUES, Naming, Shredder};
use crate::schema::plan::{Plan, TableId};
use crate::store::catalog::{DocumentReader, Entry};

pub fn is_huge(entry: &Entry, plan: &Plan) -> bool {
    entry.row_count > MOST_WHOLE_VALUES as u64 && !plan.schema.has_shared_table()
}

/// Reads the next document, and returns the rowids in each table if it is sound. Otherwise its rows must be
/// compared one by one.
pub fn check_huge(
    reader: &mut DocumentReader,
    entry: &Entry,
    plan: &Plan,
) -> Result<Option<IndexVec<TableId, Runs>>> {
    let tables = &plan.schema.tables;
    let no_rows = index_vec![Runs::default(); tables.len()];
    reader.assembler.keep = Keep::Tally(RowChecksum::default(), no_rows);
    let state = reader.next(entry)?;
    let Keep::Tally(stored, rowids) = std::mem::replace(&mut reader.assembler.keep, Keep::Trail)
    else {
        return Ok(None);
    };
    if state != Completeness::Whole || !reader.assembler.trail.is_empty() {
        return Ok(None);
    }
    let mut given = RowChecksum::default();
    let mut has_same_content = false;
    let mut count = |batch: &mut Batch| {
        let mut values = IndexVec::new();
        for row in batch.new_rows() {
            let table = batch.table(row);
            batch.fill(row, 0, tables[table].columns.len(), &mut values);
            given.add(table, &tables[table], |column| values[column]);
        }
        let document = batch.documents.first();
        has_same_content =
            document.is_some_and(|document| has_listed_content(batch, document, entry));
        Ok(())
    };
    let naming = Naming {
        seed: entry.seed.as_deref(),
        repeat: entry.repeat.into(),
        ..Naming::default()
    };
    let shredder = Shredder::new(plan);
    let shredded = shredder.shred_in_parts(&reader.text, naming, &mut count);
    Ok((shredded.is_ok() && given.sum == stored.sum && has_same_content).then_some(rowids))
}
