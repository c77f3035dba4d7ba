//! The first load into a new file that nobody else has open: every large tree is written as pages.

use std::fs::File;

use indexmap::IndexSet;

use super::catalog_pages::CatalogPages;
use super::data_pages::{DataPages, EncodedRecords};
use super::grouping::WrittenGroups;
use super::listing::list_new_root;
use super::tables::Tables;
use crate::base::error::{Error, Result};
use crate::passes::Shredded;
use crate::reconcile::{DocumentId, Fate, Outcome};
use crate::rows::destructurer::{Batch, RowType};
use crate::schema::plan::{Plan, Projection, TableId};
use crate::store::catalog::{InputChanges, NewEntry, RootId, Version};
use crate::store::sql::holdings;
use crate::store::sql::values::to_json;
use crate::store::sqlite::catalog::shapes;
use crate::store::sqlite::definition::objects::Objects;
use crate::store::sqlite::pages::{IdIndexes, PageFile, Records};
use crate::store::sqlite::transaction::Transaction;

/// A batch as records.
#[derive(Default)]
struct EncodedBatch {
    rows: EncodedRecords,
    entries: Records,
    /// One for each entry.
    documents: Vec<DocumentId>,
}

impl EncodedBatch {
    /// Runs on a worker. `versions` has one for each of the batch's documents.
    fn encode_entries(&mut self, batch: &Batch, versions: &[Version], plan: &Plan) {
        self.entries.clear();
        self.documents.clear();
        for (document, version) in batch.documents.iter().zip(versions) {
            let entry = version.entry(batch, document, plan.hash());
            // The first column is the rowid, which a record leaves out.
            let values = entry.values();
            let placed = (1..values.len()).map(|position| (position, values[position]));
            self.entries.push_row(placed);
            self.documents.push(entry.origin.document);
        }
    }
}

/// While a first load lasts, the transaction must not be used.
pub struct FirstLoad<'t> {
    db: &'t Transaction<'t>,
    /// With one, nothing is recorded of the documents or their shapes.
    projection: Option<&'t Projection>,
    objects: Objects,
    file: PageFile,
    ids: IdIndexes,
    catalog: CatalogPages,
    groups: Vec<WrittenGroups>,
    /// In the order of their numbers, from 1.
    shapes: IndexSet<(RootId, TableId, String), foldhash::fast::RandomState>,
}

impl<'t> FirstLoad<'t> {
    /// Every table and index must be there, and empty.
    pub fn begin(
        db: &'t Transaction<'t>,
        file: File,
        projection: Option<&'t Projection>,
    ) -> Result<Self> {
        let objects = Objects::read(db)?;
        db.connection.execute_batch("COMMIT")?;
        let file = PageFile::new(file)?;
        let catalog = CatalogPages::new(&objects, &file)?;
        Ok(Self {
            db,
            projection,
            objects,
            file,
            ids: IdIndexes::new(),
            catalog,
            groups: Vec::new(),
            shapes: IndexSet::default(),
        })
    }

    /// Roots must come in the order of their numbers.
    pub fn write_root(
        &mut self,
        tables: &mut Tables,
        inputs: &InputChanges,
        load: i64,
    ) -> Result<()> {
        if let Some(projection) = self.projection
            && !(projection.shows_ids || projection.has_every_column)
            && !tables
                .schema
                .tables
                .iter()
                .any(|own| projection.has_name(&own.name))
        {
            return Ok(());
        }
        let mut pages = DataPages::new(tables, &self.objects, &self.file, &mut self.ids)?;
        if let Some(projection) = self.projection {
            pages.index_groups(&tables.schema, projection, &self.objects)?;
        }
        let to_write = inputs.to_write(load);
        self.catalog.begin_root(inputs.stored.next);
        let plan = &to_write
            .plan
            .clone()
            .with_projection(self.projection.cloned());
        let encode = |Shredded { documents, batch }: &Shredded, encoded: &mut EncodedBatch| {
            if plan.projection.is_none() {
                encoded.encode_entries(batch, &to_write.versions(documents), plan);
            }
            encoded.rows.encode(batch, plan.schema.tables.len());
            Ok(())
        };
        let mut numbered = Records::default();
        let write = |Shredded { batch, .. }: &Shredded, encoded: &mut EncodedBatch| {
            if batch.is_numbered {
                tables.numbering.number_all(batch, &tables.schema)?;
            }
            for (position, mut record) in encoded.entries.iter().enumerate() {
                if batch.is_numbered {
                    let number = batch.number(batch.documents[position].root);
                    numbered.clear();
                    numbered.push_with_integer(record, NewEntry::ROOT_ROW, number);
                    record = numbered.get(0);
                }
                self.catalog
                    .add_entry(&self.file, encoded.documents[position], record)?;
            }
            let number_shape = |row_type: &RowType| {
                let shape = (tables.root, row_type.table, to_json(&row_type.shape)?);
                Ok(self.shapes.insert_full(shape).0 as i64 + 1)
            };
            let rows = &encoded.rows;
            pages.write(batch, rows, &self.file, &mut self.ids, number_shape)
        };
        let repeat_of = |arrival| to_write.repeat_of(arrival, Fate::is_added);
        let feed = inputs.sources.feed();
        feed.shred_in_parts(plan, to_write.incoming, repeat_of, |_| true, encode, write)?;
        self.groups
            .extend(pages.finish(&self.file, &mut tables.schema)?);
        Ok(())
    }

    /// `outcomes` has one for each root.
    pub fn finish(self, outcomes: &[(RootId, Outcome)]) -> Result<()> {
        let db = self.db;
        self.catalog.finish(&self.file)?;
        self.ids.finish(&self.file, db.threads, &db.monitor)?;
        self.file.finish()?;
        db.connection.execute_batch("BEGIN IMMEDIATE")?;
        if self.projection.is_some() {
            return self.groups.iter().try_for_each(|groups| groups.settle(db));
        }
        for ((root, table, text), expected) in self.shapes.iter().zip(1..) {
            if shapes::number_text(db, *root, *table, text)? != expected {
                return Err(Error::internal("a shape has another number than its rows"));
            }
        }
        for &(root, outcome) in outcomes {
            let mut sources = outcome.incoming.sources.indices();
            list_new_root(db, root, outcome, || {
                holdings::change(db, |change| {
                    sources.try_for_each(|source| outcome.add_holdings(source, change))
                })
            })?;
        }
        Ok(())
    }
}
