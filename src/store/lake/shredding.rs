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

pub struct Shredding<'a> {
    pub tables: &'a TableSet,
    pub root: RootId,
    pub layouts: &'a IndexSlice<TableId, [FieldLayout]>,
    /// Gives a document's number in the ledger.
    pub number_of: &'a (dyn Fn(DocumentId) -> i64 + Sync),
}

impl Shredding<'_> {
    pub fn run(&self, feed: Feed, to_write: DocumentsToWrite) -> Result<()> {
        let schema = &to_write.plan.schema;
        let lists = [ledger_list(self.root), shape_list(self.root)];
        self.tables
            .change(&lists[0], |files| files.edit.fields = ledger_fields());
        self.tables
            .change(&lists[1], |files| files.edit.fields = shape_fields());
        let names: Vec<&str> = schema
            .tables
            .iter()
            .map(|table| &table.name)
            .chain(&lists)
            .map(String::as_str)
            .collect();
        let [ledger, shape_list] = [names.len() - 2, names.len() - 1];

        let pass = ColumnarPass {
            feed,
            plan: to_write.plan,
            layouts: self.layouts,
            incoming: to_write.incoming,
        };
        let mut shapes = Shapes::read(self.tables, self.root)?;
        let number_of = self.number_of;
        let describe = |shredded: &Shredded| entries(shredded, to_write, number_of);
        self.tables.append(&names, |add| {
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
