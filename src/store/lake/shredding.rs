//! Pass 2 for a lake: the rows of every table, the ledger's entries and the new shapes, as Parquet files.

use foldhash::HashSet;
use index_vec::IndexSlice;

use super::catalog_files::{
    Shapes, ledger_fields, ledger_list, push_entry, push_serials, shape_fields, shape_list,
};
use super::table_set::TableSet;
use crate::base::error::Result;
use crate::passes::{ColumnarPass, Feed, Shredded};
use crate::reconcile::{DocumentId, Fate};
use crate::rows::columnar::{
    EncodedRows, FieldLayout, RowBuffer, refuse_many_partitions, require_partition_field,
};
use crate::schema::plan::TableId;
use crate::store::catalog::{DocumentsToWrite, RootId};

/// The tables of one root.
pub struct DocumentTarget<'a> {
    pub tables: &'a TableSet,
    pub root: RootId,
    pub layouts: &'a IndexSlice<TableId, [FieldLayout]>,
    /// How many documents they have beside those that are written. `None` if they take no re-loads.
    pub other_documents: Option<u64>,
}

impl DocumentTarget<'_> {
    /// `number_of` gives a document's number in the ledger.
    pub fn write(
        &self,
        number_of: &(dyn Fn(DocumentId) -> i64 + Sync),
        feed: Feed,
        to_write: DocumentsToWrite,
    ) -> Result<()> {
        let Self {
            tables,
            root,
            layouts,
            ..
        } = *self;
        require_partition_field(to_write.plan)?;
        let lists = [ledger_list(root), shape_list(root)];
        tables.set_fields(&lists[0], ledger_fields());
        tables.set_fields(&lists[1], shape_fields());
        let planned = to_write.plan.schema.tables.iter().map(|table| &table.name);
        let names: Vec<&str> = planned.chain(&lists).map(String::as_str).collect();
        let ledger = names.len() - 2;
        let shape_list = names.len() - 1;

        let pass = ColumnarPass {
            feed,
            plan: to_write.plan,
            layouts,
            incoming: to_write.incoming,
        };
        let written = to_write
            .fates
            .iter()
            .filter(|fate| fate.is_written())
            .count() as u64;
        let all_documents = self.other_documents.map(|others| others + written);
        let stored = tables
            .files(names[0])
            .into_iter()
            .map(|file| file.partition);
        let mut partitions = HashSet::from_iter(stored);
        let stored_partitions = partitions.len();
        let mut shapes = Shapes::read(tables, root)?;
        let describe = |shredded: &Shredded| entries(shredded, to_write, number_of);
        tables.append(&names, all_documents, |queue| {
            let write = |rows: EncodedRows, mut entries: RowBuffer| {
                let serial = queue.begin_documents(entries.rows);
                push_serials(&mut entries, serial, &rows.partitions);
                partitions.extend(rows.by_partition.keys().cloned());
                let new = partitions.len() - stored_partitions;
                refuse_many_partitions(&to_write.plan.rules, new, written)?;
                for (value, tables) in rows.by_partition.into_iter().chain([(None, rows.tables)]) {
                    for (table, rows) in tables.into_iter().enumerate() {
                        rows.map_or(Ok(()), |rows| queue.add(table, value.clone(), rows))?;
                    }
                }
                queue.add(shape_list, None, shapes.add(rows.shapes)?)?;
                queue.add(ledger, None, entries)
            };
            let repeat_of = |arrival| to_write.repeat_of(arrival, Fate::is_written);
            pass.run(repeat_of, Ok, describe, write)
        })
    }
}

fn entries(
    Shredded { documents, batch }: &Shredded,
    to_write: DocumentsToWrite,
    number_of: impl Fn(DocumentId) -> i64,
) -> RowBuffer {
    let versions = to_write.versions(documents);
    let mut rows = RowBuffer::new(&ledger_fields());
    rows.reserve(versions.len());
    for (document, version) in batch.documents.iter().zip(&versions) {
        let entry = version.entry(batch, document, to_write.plan.hash());
        let bytes = batch.canonical_text(document).len();
        push_entry(&mut rows, number_of(entry.origin.document), &entry, bytes);
    }
    rows
}
