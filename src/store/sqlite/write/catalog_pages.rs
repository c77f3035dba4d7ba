//! Writes the ledger of a new database as pages.

use std::collections::BTreeMap;

use crate::base::error::{Error, Result};
use crate::reconcile::DocumentId;
use crate::store::sqlite::definition::objects::Objects;
use crate::store::sqlite::pages::{PageFile, TableTree};

pub struct CatalogPages {
    ledger: TableTree,
    next_document: DocumentId,
    /// A key has its place from its first version, and is written at its last.
    early_entries: BTreeMap<DocumentId, Vec<u8>>,
}

impl CatalogPages {
    pub fn new(objects: &Objects, file: &PageFile) -> Result<Self> {
        Ok(Self {
            ledger: TableTree::new(file, objects.root_page("_denest_ledger", "_denest_ledger")?),
            next_document: DocumentId::default(),
            early_entries: BTreeMap::new(),
        })
    }

    /// Roots must come in the order of their numbers.
    pub fn begin_root(&mut self, first_document: DocumentId) {
        self.next_document = first_document;
    }

    #[inline]
    pub fn add_entry(
        &mut self,
        file: &PageFile,
        document: DocumentId,
        record: &[u8],
    ) -> Result<()> {
        if document != self.next_document {
            self.early_entries.insert(document, record.to_vec());
            return Ok(());
        }
        self.ledger
            .push(file, self.next_document.take().0, record)?;
        while let Some(record) = self.early_entries.remove(&self.next_document) {
            self.ledger
                .push(file, self.next_document.take().0, &record)?;
        }
        Ok(())
    }

    pub fn finish(self, file: &PageFile) -> Result<()> {
        if !self.early_entries.is_empty() {
            return Err(Error::internal("a document has a number and no rows"));
        }
        self.ledger.finish(file)
    }
}
