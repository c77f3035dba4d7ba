//! What table trees and index trees share: their interior pages, and overflow.

use super::file::PageFile;
use super::page::{Page, PageKind};
use crate::base::error::{Error, Result};

/// SQLite refuses to read a longer one.
const LONGEST_RECORD: usize = 1_000_000_000;

/// The unfinished page of each level above the leaves, lowest first.
pub struct Branches {
    kind: PageKind,
    root: u32,
    levels: Vec<Page>,
}

impl Branches {
    pub fn new(kind: PageKind, root: u32) -> Self {
        Self {
            kind,
            root,
            levels: Vec::new(),
        }
    }

    /// Writes a leaf that is not the last. `divider` is the key between it and the next, as a cell holds it.
    pub fn add_leaf(&mut self, file: &PageFile, leaf: &[u8], divider: &[u8]) -> Result<()> {
        self.add_child(file, 0, file.append(leaf)?, divider)
    }

    fn add_child(
        &mut self,
        file: &PageFile,
        level: usize,
        child: u32,
        divider: &[u8],
    ) -> Result<()> {
        if level == self.levels.len() {
            self.levels.push(Page::new(self.kind, file.page_size()));
        }
        let page = &mut self.levels[level];
        if !page.has_room(4 + divider.len()) {
            // The last cell moves up, and not the new one, so that the next page is sure to have a cell.
            let last = page.pop();
            let right_child = u32::from_be_bytes(last.as_chunks().0[0]);
            let number = file.append(page.seal(Some(right_child)))?;
            self.add_child(file, level + 1, number, &last[4..])?;
        }
        let cell = self.levels[level].add(4 + divider.len());
        cell[..4].copy_from_slice(&child.to_be_bytes());
        cell[4..].copy_from_slice(divider);
        Ok(())
    }

    pub fn finish(mut self, file: &PageFile, mut last_leaf: Page) -> Result<()> {
        let leaf_kind = last_leaf.kind();
        let mut top = last_leaf.seal(None);
        for page in &mut self.levels {
            top = page.seal(Some(file.append(top)?));
        }
        file.write_root(self.root, leaf_kind, top)
    }
}

/// Writes the overflow pages of a record, and returns what its cell holds in its place.
#[cold]
pub fn overflow(file: &PageFile, record: &[u8], local_length: usize) -> Result<Vec<u8>> {
    if record.len() > LONGEST_RECORD {
        return Err(Error::database(
            "a row is larger than SQLite's limit of 1,000,000,000 bytes",
        ));
    }
    let first_page = file.append_overflow(&record[local_length..])?;
    Ok([&record[..local_length], &first_page.to_be_bytes()].concat())
}
