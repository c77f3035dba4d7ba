//! An index on a column of integer ids. Its entries come nearly in order, so few need to wait.

use super::file::PageFile;
use super::index_tree::IndexTree;
use super::record::push_integer;
use crate::base::error::Result;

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
        let mut key = Vec::new();
        for (id, rowid) in self.waiting.drain(..) {
            // The header has its length and two types. NULL, like 0, has nothing in the body.
            key.clear();
            key.extend_from_slice(&[3, 0, 0]);
            if id != 0 {
                key[1] = push_integer(&mut key, id);
            }
            key[2] = push_integer(&mut key, rowid);
            self.tree.push(file, &key)?;
        }
        Ok(())
    }

    pub fn finish(mut self, file: &PageFile) -> Result<()> {
        self.flush(file)?;
        self.tree.finish(file)
    }
}
