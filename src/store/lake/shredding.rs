//! Pass 2 for a lake: the rows of every table, the ledger's entries and the new shapes, as Parquet files.

use index_vec::IndexSlice;

use super::catalog_files::{
    Shapes, ledger_fields, ledger_list, push_entry, shape_fields, shape_list,
};
use super::table_set::TableSet;
use crate::base::error::Result;
use crate::passes::{ColumnarPass, Feed, Shredded};
use crate::reconcile::{DocumentId, Fate};
use crate::rows::columnar::{EncodedRows, FieldLayout, RowBuffer};
use crate::schema::plan::TableId;
use crate::store::catalog::{DocumentsToWrite, RootId};

/// `number_of` gives a document's number in the ledger.
pub fn write_documents(
    tables: &TableSet,
    root: RootId,
    layouts: &IndexSlice<TableId, [FieldLayout]>,
    number_of: &(dyn Fn(DocumentId) -> i64 + Sync),
    feed: Feed,
    to_write: DocumentsToWrite,
) -> Result<()> {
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
    let mut shapes = Shapes::read(tables, root)?;
    let describe = |shredded: &Shredded| entries(shredded, to_write, number_of);
    tables.append(&names, |add| {
        let write = |rows: EncodedRows, entries| {
            for (table, rows) in rows.tables.into_iter().enumerate() {
                rows.map_or(Ok(()), |rows| add(table, rows))?;
            }
            add(shape_list, shapes.add(rows.shapes)?)?;
            add(ledger, entries)
        };
        let repeat_of = |arrival| to_write.repeat_of(arrival, Fate::is_written);
        pass.run(repeat_of, Ok, describe, write)
    })
}

fn entries(
    Shredded { documents, batch }: &Shredded,
    to_write: DocumentsToWrite,
    number_of: impl Fn(DocumentId) -> i64,
) -> RowBuffer {
    let versions = to_write.versions(documents);
    let mut rows = RowBuffer::new(&ledger_fields());
    for (document, version) in batch.documents.iter().zip(&versions) {
        let entry = version.entry(batch, document, to_write.plan.hash());
        let bytes = batch.canonical_text(document).len();
        push_entry(&mut rows, number_of(entry.origin.document), &entry, bytes);
    }
    rows
}
