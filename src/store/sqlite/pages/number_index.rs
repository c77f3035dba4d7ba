//! An index on a column of integer ids. Its entries come nearly in order, so few need to wait.

use super::file::PageFile;
use super::index_tree::IndexTree;
use super::record::Records;
use crate::base::error::Result;
use crate::base::value::Value;

pub struct NumberIndex {
    tree: IndexTree,
    /// Each id with its rowid.
    waiting: Vec<(i64, i64)>,
}

impl NumberIndex {
    /// `root` is the `rootpage` of an empty index.
    pub fn new(file: &PageFile, root: u32) -> Self {
        Self {
            tree: IndexTree::new(file, root),
            waiting: Vec::new(),
        }
    }

    /// Ids are above 0, which stands for NULL.
    #[inline]
    pub fn push(&mut self, id: i64, rowid: i64) {
        self.waiting.push((id, rowid));
    }

    /// Writes the entries so far. All later ones must come after them.
    pub fn flush(&mut self, file: &PageFile) -> Result<()> {
        self.waiting.sort_unstable();
        let mut key = Records::default();
        for (id, rowid) in self.waiting.drain(..) {
            let id = if id == 0 {
                Value::Null
            } else {
                Value::Integer(id)
            };
            key.clear();
            key.push_key([id, Value::Integer(rowid)]);
            self.tree.push(file, key.get(0))?;
        }
        Ok(())
    }

    pub fn finish(mut self, file: &PageFile) -> Result<()> {
        self.flush(file)?;
        self.tree.finish(file)
    }
}
