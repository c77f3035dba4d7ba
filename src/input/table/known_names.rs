//! The names that a root table's columns already have. They show where a file's header is, and how it is split.

use std::collections::HashSet;

use crate::input::columns::ColumnKinds;

pub struct KnownNames(HashSet<String>);

impl KnownNames {
    pub fn of(kinds: &ColumnKinds) -> Self {
        Self(kinds.names().map(str::to_lowercase).collect())
    }

    /// Whether every filled cell is such a name.
    pub fn has_all<'a>(&self, cells: impl Iterator<Item = &'a [u8]>) -> bool {
        let (known, unknown) = self.count(cells);
        self.is_enough(known) && unknown == 0
    }

    pub fn has_most<'a>(&self, cells: impl Iterator<Item = &'a [u8]>) -> bool {
        let (known, unknown) = self.count(cells);
        self.is_enough(known) && known > unknown
    }

    /// One name alone could be a title, unless the table has no other.
    fn is_enough(&self, known: usize) -> bool {
        known >= self.0.len().clamp(1, 2)
    }

    /// How many of the filled cells are known, and how many are not.
    fn count<'a>(&self, cells: impl Iterator<Item = &'a [u8]>) -> (usize, usize) {
        let mut known = 0;
        let mut unknown = 0;
        for cell in cells.filter(|cell| !cell.trim_ascii().is_empty()) {
            if self
                .0
                .contains(&String::from_utf8_lossy(cell).trim().to_lowercase())
            {
                known += 1;
            } else {
                unknown += 1;
            }
        }
        (known, unknown)
    }
}
