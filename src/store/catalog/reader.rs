//! Reads the documents that the ledger lists.

use super::ledger::Entry;
use crate::base::error::Result;
use crate::json::hash::HashKind;
use crate::json::{ROOT, Tree, canonical};
use crate::rows::assembler::{Assembler, Completeness, RowSource};
use crate::rules::document::identity::first_copy_id;
use crate::schema::plan::Schema;

pub struct DocumentReader<'t> {
    pub assembler: Assembler<'t>,
    /// The JSON of the last document, as far as its rows are there.
    pub text: Vec<u8>,
    tree: Tree,
}

impl<'t> DocumentReader<'t> {
    pub fn new(rows: impl RowSource + 't, schema: &Schema) -> Self {
        Self {
            assembler: Assembler::new(rows, schema),
            text: Vec::new(),
            tree: Tree::default(),
        }
    }

    /// Quick for documents that follow one another in stored order.
    pub fn next(&mut self, entry: &Entry) -> Result<Completeness> {
        self.text.clear();
        self.assembler
            .next(entry.root_id(), entry.row_count, &mut self.text)
    }

    pub fn find(&mut self, entry: &Entry) -> Result<Completeness> {
        self.text.clear();
        self.assembler
            .find(entry.root_id(), entry.row_count, &mut self.text)
    }

    /// The last document; `None` if its rows no longer make JSON.
    pub fn parsed(&mut self) -> Option<&Tree> {
        self.tree.parse(&self.text).ok().map(|()| &self.tree)
    }

    /// For a document with a repeat, the id that it would have without.
    pub fn first_copy_id(&mut self, entry: &Entry, hash: HashKind) -> Result<Option<Vec<u8>>> {
        self.next(entry)?;
        Ok(self.parsed().map(|tree| {
            first_copy_id(hash, &canonical(tree, ROOT), entry.seed.as_deref())
                .bytes()
                .to_vec()
        }))
    }
}
