//! Pass 2 for a lake: the rows of every table, the ledger's entries and the new shapes, as Parquet files.

use foldhash::HashSet;
use index_vec::IndexSlice;

use super::catalog_files::{
    Shapes, ledger_fields, ledger_list, push_entry, shape_fields, shape_list,
};
use super::table_set::TableSet;
use crate::base::error::Result;
use crate::passes::{Feed, Shredded};
use crate::reconcile::{Action, DocumentId};
use crate::rows::columnar::{EncodedRows, Encoder, FieldLayout, RowBuffer};
use crate::schema::plan::TableId;
use crate::store::catalog::{DocumentsToWrite, RootId, digests, new_entry};

#[derive(Default)]
struct Encoded {
    rows: EncodedRows,
    entries: Option<RowBuffer>,
}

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

        let encoder = Encoder::new(schema, self.layouts);
        // Whether a shared row is new depends on all before it, so then the workers cannot encode.
        let shares = schema.has_shared_table();
        let mut shared = HashSet::default();
        let mut shapes = Shapes::read(self.tables, self.root)?;
        let number_of = self.number_of;
        let encode = |shredded: &Shredded, encoded: &mut Encoded| {
            if !shares {
                encoded.rows = encoder.encode(&shredded.batch, &mut HashSet::default())?;
            }
            encoded.entries = Some(entries(shredded, to_write, number_of));
            Ok(())
        };
        self.tables.append(&names, |add| {
            let write = |shredded: &Shredded, encoded: &mut Encoded| {
                let Encoded { mut rows, entries } = std::mem::take(encoded);
                if shares {
                    rows = encoder.encode(&shredded.batch, &mut shared)?;
                }
                for (table, rows) in rows.tables.into_iter().enumerate() {
                    rows.map_or(Ok(()), |rows| add(table, rows))?;
                }
                add(shape_list, shapes.add(rows.shapes)?)?;
                entries.map_or(Ok(()), |entries| add(ledger, entries))
            };
            let repeat_of = |arrival| to_write.repeat_of(arrival, &[Action::Add, Action::Update]);
            feed.shred_in_parts(
                to_write.plan,
                to_write.incoming,
                repeat_of,
                |_| true,
                encode,
                write,
            )
        })
    }
}

fn entries(
    Shredded { documents, batch }: &Shredded,
    to_write: DocumentsToWrite,
    number_of: impl Fn(DocumentId) -> i64,
) -> RowBuffer {
    let versions = to_write.versions(documents);
    let digests = digests(batch, &versions, to_write.plan.hash());
    let mut rows = RowBuffer::new(&ledger_fields());
    for ((document, version), digest) in batch.documents.iter().zip(&versions).zip(&digests) {
        let entry = new_entry(batch, document, version, digest.as_ref());
        push_entry(
            &mut rows,
            number_of(entry.document),
            &entry,
            batch.canonical_text(document).len(),
        );
    }
    rows
}
