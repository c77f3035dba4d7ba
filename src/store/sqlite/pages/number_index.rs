//! An index on a column of integer ids. Its entries come nearly in order, so few need to wait.

use super::file::PageFile;
use super::index_tree::IndexTree;
use super::record::{integer_type, write_integer};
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
        for (id, rowid) in self.waiting.drain(..) {
            // NULL, like 0, has nothing in the body.
            let (id_type, id_length) = if id == 0 { (0, 0) } else { integer_type(id) };
            let (rowid_type, rowid_length) = integer_type(rowid);
            let key_length = 3 + id_length + rowid_length;
            let (head, body) = self.tree.add_cell(file, 1 + key_length)?.split_at_mut(4);
            // The key's length, then its header: the header's own length, and two types.
            head.copy_from_slice(&[key_length as u8, 3, id_type, rowid_type]);
            write_integer(&mut body[..id_length], id);
            write_integer(&mut body[id_length..], rowid);
        }
        Ok(())
    }

    pub fn finish(mut self, file: &PageFile) -> Result<()> {
        self.flush(file)?;
        self.tree.finish(file)
    }
}
