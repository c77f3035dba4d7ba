//! The b-tree of a table with rowids.

use super::branches::{Branches, overflow};
use super::file::PageFile;
use super::page::{Page, PageKind};
use super::record::{push_varint, varint_length, write_varint};
use crate::base::error::{Error, Result};

/// A table being written, with one page in memory for each level. A table that fits on one page takes only its root.
pub struct TableTree {
    leaf: Page,
    branches: Branches,
    last_rowid: Option<i64>,
}

impl TableTree {
    /// `root` is the `rootpage` of an empty table.
    pub fn new(file: &PageFile, root: u32) -> Self {
        let leaf = Page::new(PageKind::TableLeaf, file.page_size());
        Self {
            leaf,
            branches: Branches::new(PageKind::TableInterior, root),
            last_rowid: None,
        }
    }

    /// Rowids must ascend. Rows that are pushed with no other tree's between them lie together in the file.
    #[inline]
    pub fn push(&mut self, file: &PageFile, rowid: i64, record: &[u8]) -> Result<()> {
        if self.last_rowid >= Some(rowid) {
            return Err(Error::internal("rowids do not ascend"));
        }
        let local_length = PageKind::TableLeaf.local_length(file.page_size(), record.len());
        let shortened;
        let mut local = record;
        if local_length < record.len() {
            shortened = overflow(file, record, local_length)?;
            local = &shortened;
        }
        let rowid_start = varint_length(record.len() as u64);
        let local_start = rowid_start + varint_length(rowid as u64);
        if !self.leaf.has_room(local_start + local.len()) {
            self.write_leaf(file)?;
        }
        let cell = self.leaf.add(local_start + local.len());
        write_varint(&mut cell[..rowid_start], record.len() as u64);
        write_varint(&mut cell[rowid_start..local_start], rowid as u64);
        cell[local_start..].copy_from_slice(local);
        self.last_rowid = Some(rowid);
        Ok(())
    }

    pub fn finish(self, file: &PageFile) -> Result<()> {
        self.branches.finish(file, self.leaf)
    }

    /// Any cell fits on an empty leaf, so a full one has a last rowid.
    fn write_leaf(&mut self, file: &PageFile) -> Result<()> {
        let mut divider = Vec::new();
        push_varint(&mut divider, self.last_rowid.unwrap_or_default() as u64);
        self.branches.add_leaf(file, self.leaf.seal(None), &divider)
    }
}
