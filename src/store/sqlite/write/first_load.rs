//! The first load into a new file that nobody else has open: every large tree is written as pages.

use std::path::Path;

use indexmap::IndexSet;

use super::catalog_pages::CatalogPages;
use super::data_pages::{DataPages, EncodedRecords};
use super::tables::Tables;
use crate::base::error::{Error, Result};
use crate::reconcile::DocumentId;
use crate::rows::destructurer::Batch;
use crate::schema::plan::{Plan, TableId};
use crate::store::catalog::{Outcome, RootId, Version, digests, new_entry};
use crate::store::sqlite::catalog::shapes;
use crate::store::sqlite::definition::objects::Objects;
use crate::store::sqlite::pages::{IdIndexes, PageFile, Records};
use crate::store::sqlite::sql::to_json;
use crate::store::sqlite::transaction::Transaction;

/// A batch as records.
#[derive(Default)]
pub struct EncodedBatch {
    rows: EncodedRecords,
    entries: Records,
    /// One for each entry.
    documents: Vec<DocumentId>,
}

impl EncodedBatch {
    /// Runs on a worker. `versions` has one for each of the batch's documents.
    pub fn encode(&mut self, batch: &Batch, versions: &[Version], plan: &Plan) {
        self.entries.clear();
        self.documents.clear();
        let digests = digests(batch, versions, plan.hash());
        for ((document, version), digest) in batch.documents.iter().zip(versions).zip(&digests) {
            let entry = new_entry(batch, document, version, digest.as_ref());
            // The first column is the rowid, which a record leaves out.
            self.entries
                .push_row(entry.values().into_iter().enumerate().skip(1));
            self.documents.push(entry.document);
        }
        self.rows.encode(batch, plan.schema.tables.len());
    }
}

/// While it lasts, the transaction must not be used.
pub struct FirstLoad<'t> {
    db: &'t Transaction<'t>,
    objects: Objects,
    file: PageFile,
    ids: IdIndexes,
    catalog: CatalogPages,
    /// In the order of their numbers, from 1.
    shapes: IndexSet<(RootId, TableId, String), foldhash::fast::RandomState>,
}

impl<'t> FirstLoad<'t> {
    /// Every table and index must be there, and empty.
    pub fn begin(db: &'t Transaction<'t>, path: &Path) -> Result<Self> {
        let objects = Objects::read(db)?;
        db.connection.execute_batch("COMMIT")?;
        let file = PageFile::open(path)?;
        let catalog = CatalogPages::new(&objects, &file)?;
        Ok(Self {
            db,
            objects,
            file,
            ids: IdIndexes::new(),
            catalog,
            shapes: IndexSet::default(),
        })
    }

    /// `produce` is given the function that writes each batch. Roots must come in the order of their numbers.
    pub fn write_root(
        &mut self,
        tables: &mut Tables,
        first_document: DocumentId,
        produce: impl FnOnce(&mut dyn FnMut(&Batch, &EncodedBatch) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        let Self {
            file,
            ids,
            catalog,
            shapes,
            ..
        } = self;
        let mut pages = DataPages::new(tables, &self.objects, file, ids)?;
        let root = tables.root;
        catalog.begin_root(first_document);
        produce(&mut |batch, encoded| {
            for (record, &document) in encoded.entries.iter().zip(&encoded.documents) {
                catalog.add_entry(file, document, record)?;
            }
            pages.write(batch, &encoded.rows, file, ids, |row_type| {
                Ok(shapes
                    .insert_full((root, row_type.table, to_json(&row_type.shape)?))
                    .0 as i64
                    + 1)
            })
        })?;
        pages.finish(file, &mut tables.schema)
    }

    /// `outcomes` has one for each root, in order.
    pub fn finish(self, outcomes: &[(RootId, Outcome)], threads: usize) -> Result<()> {
        let Self {
            db,
            file,
            ids,
            catalog,
            shapes,
            ..
        } = self;
        if threads == 1 {
            catalog.finish(&file, outcomes)?;
            ids.finish(&file, threads, &db.monitor)?;
        } else {
            std::thread::scope(|scope| {
                let cataloguing = scope.spawn(|| catalog.finish(&file, outcomes));
                let indexed = ids.finish(&file, threads, &db.monitor);
                indexed.and(
                    cataloguing
                        .join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                )
            })?;
        }
        file.finish()?;
        db.connection.execute_batch("BEGIN IMMEDIATE")?;
        for ((root, table, text), expected) in shapes.iter().zip(1..) {
            if shapes::number_text(db, *root, *table, text)? != expected {
                return Err(Error::internal("a shape has another number than its rows"));
            }
        }
        Ok(())
    }
}
