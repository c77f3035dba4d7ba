//! One b-tree page, filled with cells in key order.

/// The first byte of a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PageKind {
    IndexInterior = 2,
    TableInterior = 5,
    IndexLeaf = 10,
    TableLeaf = 13,
}

/// SQLite gives a shorter cell this much room, so that it can become a freeblock.
const SMALLEST_CELL: usize = 4;

/// Cell pointers grow from the header, and cells from the end.
pub struct Page {
    kind: PageKind,
    bytes: Box<[u8]>,
    pointers_end: usize,
    content_start: usize,
    last_cell_length: usize,
}

impl PageKind {
    fn header_length(self) -> usize {
        match self {
            Self::IndexInterior | Self::TableInterior => 12,
            Self::IndexLeaf | Self::TableLeaf => 8,
        }
    }

    /// How much of a payload stays in its cell. The rest goes to overflow pages.
    #[inline]
    pub fn local_length(self, page_size: usize, payload: usize) -> usize {
        let most = if self == Self::TableLeaf {
            page_size - 35
        } else {
            (page_size - 12) * 64 / 255 - 23
        };
        if payload <= most {
            return payload;
        }
        let least = (page_size - 12) * 32 / 255 - 23;
        let with_full_overflow_pages = least + (payload - least) % (page_size - 4);
        if with_full_overflow_pages <= most {
            with_full_overflow_pages
        } else {
            least
        }
    }
}

impl Page {
    pub fn new(kind: PageKind, size: usize) -> Self {
        let bytes = vec![0; size].into();
        Self {
            kind,
            bytes,
            pointers_end: kind.header_length(),
            content_start: size,
            last_cell_length: 0,
        }
    }

    pub fn kind(&self) -> PageKind {
        self.kind
    }

    #[inline]
    pub fn has_room(&self, cell_length: usize) -> bool {
        self.pointers_end + 2 + cell_length.max(SMALLEST_CELL) <= self.content_start
    }

    /// Returns the new cell, to be filled in. There must be room for it.
    #[inline]
    pub fn add(&mut self, cell_length: usize) -> &mut [u8] {
        assert!(self.has_room(cell_length));
        self.last_cell_length = cell_length;
        self.content_start -= cell_length.max(SMALLEST_CELL);
        self.bytes[self.pointers_end..][..2]
            .copy_from_slice(&(self.content_start as u16).to_be_bytes());
        self.pointers_end += 2;
        &mut self.bytes[self.content_start..][..cell_length]
    }

    /// Takes back the cell just added, to divide this page from the next. The format lets at least four cells fit on
    /// any page but a table's leaf, so a full one is not left empty.
    pub fn pop(&mut self) -> Vec<u8> {
        let cell = self.bytes[self.content_start..][..self.last_cell_length].to_vec();
        self.content_start += self.last_cell_length.max(SMALLEST_CELL);
        self.pointers_end -= 2;
        cell
    }

    /// Returns the finished page, and starts an empty one. Only an interior page has a right child.
    pub fn seal(&mut self, right_child: Option<u32>) -> &[u8] {
        let header_length = self.kind.header_length();
        let cell_count = (self.pointers_end - header_length) / 2;
        self.bytes[0] = self.kind as u8;
        self.bytes[3..5].copy_from_slice(&(cell_count as u16).to_be_bytes());
        // The format writes 65,536 as 0, as the cast does.
        self.bytes[5..7].copy_from_slice(&(self.content_start as u16).to_be_bytes());
        if let Some(child) = right_child {
            self.bytes[8..12].copy_from_slice(&child.to_be_bytes());
        }
        // Otherwise rows of the page before would stay in the file after a secure delete.
        self.bytes[self.pointers_end..self.content_start].fill(0);
        self.pointers_end = header_length;
        self.content_start = self.bytes.len();
        &self.bytes
    }
}
