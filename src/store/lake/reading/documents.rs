//! Visits stored documents, a window at a time.

use std::rc::Rc;

use super::sorting::SortedRows;
use super::window::{IndexedRows, RowWindow};
use crate::base::error::Result;
use crate::schema::plan::Schema;
use crate::store::catalog::{DocumentReader, Documents, RootId, Visit};
use crate::store::lake::catalog_files::Shapes;
use crate::store::lake::transaction::Lake;

pub fn read_documents(
    lake: &Lake,
    root: RootId,
    schema: &Schema,
    documents: Documents,
    visit: &mut Visit,
) -> Result<()> {
    let (documents, ledger) = lake.select(root, documents)?;
    if documents.is_empty() {
        return Ok(());
    }
    let layouts = lake.root(root).layouts.clone();
    let wants_all = documents.len() as u64 >= lake.count_documents(root)?;
    let at = (!wants_all)
        .then(|| lake.whereabouts(root, &documents))
        .transpose()?;
    let mut sorted = SortedRows::new(&lake.tables, schema, &layouts, &ledger, &documents, at)?;
    let shapes = Rc::new(Shapes::read(&lake.tables, root)?);
    let shared = IndexedRows::of_all(sorted.shared_rows()?, schema);
    let mut reader = DocumentReader::new(RowWindow::default(), schema);
    for (window, stretch) in sorted.windows.clone().into_iter().enumerate() {
        lake.tables.monitor.check()?;
        let mut tables = IndexedRows::of_all(sorted.rows(window)?, schema);
        for (id, table) in schema.tables.iter_enumerated() {
            if table.is_in_shared() {
                tables[id] = Rc::clone(&shared[id]);
            }
        }
        reader.assembler.source = Box::new(RowWindow::new(tables, Rc::clone(&shapes)));
        for &document in &documents[stretch] {
            lake.tables.monitor.advance(1);
            if let Some(entry) = lake.entry(&ledger, document) {
                visit(entry, &mut reader)?;
            }
        }
    }
    Ok(())
}
