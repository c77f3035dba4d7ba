//! The b-tree of an index. Each key is in it once: a key that divides two leaves is
//! in neither.

use super::branches::Branches;
use super::file::PageFile;
use super::page::{Page, PageKind};
use crate::base::error::Result;

/// An index being written, with one page in memory for each level. An index that fits on one page takes only its root.
pub struct IndexTree {
    leaf: Page,
    branches: Branches,
}

/// Consecutive cells of an index, laid out as leaves on another thread.
#[derive(Default)]
pub struct LeafRun {
    /// The first cells, which go on the tree's own leaf.
    loose: Vec<Vec<u8>>,
    /// The cell between that leaf and those of the stretch.
    first_divider: Vec<u8>,
    full_leaves: Vec<u8>,
    /// The cell after each full leaf.
    dividers: Vec<Vec<u8>>,
    last_leaf: Option<Page>,
}

impl IndexTree {
    /// `root` is the `rootpage` of an empty index.
    pub fn new(file: &PageFile, root: u32) -> Self {
        let leaf = Page::new(PageKind::IndexLeaf, file.page_size());
        Self {
            leaf,
            branches: Branches::new(PageKind::IndexInterior, root),
        }
    }

    pub fn finish(self, file: &PageFile) -> Result<()> {
        self.branches.finish(file, self.leaf)
    }

    fn push_cell(&mut self, file: &PageFile, cell: &[u8]) -> Result<()> {
        self.add_cell(file, cell.len())?.copy_from_slice(cell);
        Ok(())
    }

    /// Returns the next cell, to be filled in with its key's length and the key. Keys must come in the index's order,
    /// which is not checked. An index's key is its columns, then the rowid.
    #[inline]
    pub fn add_cell(&mut self, file: &PageFile, length: usize) -> Result<&mut [u8]> {
        if !self.leaf.has_room(length) {
            // The last cell moves up, and not the new one, so that the next leaf is sure to have a cell.
            let divider = self.leaf.pop();
            self.branches
                .add_leaf(file, self.leaf.seal(None), &divider)?;
        }
        Ok(self.leaf.add(length))
    }

    /// Leaves the stretch empty, to be used again.
    pub(super) fn push_stretch(&mut self, file: &PageFile, stretch: &mut LeafRun) -> Result<()> {
        for cell in stretch.loose.drain(..) {
            self.push_cell(file, &cell)?;
        }
        let Some(last_leaf) = stretch.last_leaf.take() else {
            return Ok(());
        };
        self.branches
            .add_leaf(file, self.leaf.seal(None), &stretch.first_divider)?;
        for (leaf, divider) in stretch
            .full_leaves
            .chunks(file.page_size())
            .zip(stretch.dividers.drain(..))
        {
            self.branches.add_leaf(file, leaf, &divider)?;
        }
        stretch.full_leaves.clear();
        self.leaf = last_leaf;
        Ok(())
    }
}

impl LeafRun {
    /// Lays out items whose cells need no overflow pages. `write_cell` appends an item's cell to a buffer.
    #[inline]
    pub fn fill<T>(
        &mut self,
        page_size: usize,
        items: &[T],
        write_cell: impl Fn(&T, &mut Vec<u8>),
    ) {
        // A few cells get no leaves of their own, so that a small index stays on one page.
        let loose_count = if items.len() < page_size / 32 {
            items.len()
        } else {
            1
        };
        for item in &items[..loose_count] {
            let mut cell = Vec::new();
            write_cell(item, &mut cell);
            self.loose.push(cell);
        }
        let [first_divider, rest @ ..] = &items[loose_count..] else {
            return;
        };
        self.first_divider.clear();
        write_cell(first_divider, &mut self.first_divider);
        let mut leaf = Page::new(PageKind::IndexLeaf, page_size);
        let mut cell = Vec::new();
        for item in rest {
            cell.clear();
            write_cell(item, &mut cell);
            if !leaf.has_room(cell.len()) {
                self.dividers.push(leaf.pop());
                self.full_leaves.extend_from_slice(leaf.seal(None));
            }
            leaf.add(cell.len()).copy_from_slice(&cell);
        }
        self.last_leaf = Some(leaf);
    }
}
