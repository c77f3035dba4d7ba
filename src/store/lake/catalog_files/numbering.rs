//! The `DocumentId` that a command uses for each number in a root's ledger.

use crate::base::error::Result;
use crate::reconcile::DocumentId;
use crate::store::catalog::RootId;
use crate::store::lake::table_set::TableSet;

/// Stored numbers have gaps, large ones after loads on many machines, while `reconcile` wants them fairly dense. Where
/// they are not, a `DocumentId` lasts for one command, and is the number's rank.
pub struct Numbering {
    root: RootId,
    /// Those below `first_new`, in order.
    found: Vec<i64>,
    first_new: i64,
}

impl Numbering {
    fn ranking(root: RootId, found: Vec<i64>, first_new: i64) -> Self {
        Self {
            root,
            found,
            first_new,
        }
    }

    /// For the documents that any of these states of a lake has in `list`, the root's ledger.
    pub fn of(states: &[&TableSet], root: RootId, list: &str, first_new: i64) -> Result<Self> {
        let mut count = 0;
        for tables in states {
            count = tables.count_rows(list)?.max(count);
        }
        if first_new as u64 <= 4 * count + 1000 {
            return Ok(Self::ranking(root, Vec::new(), 0));
        }
        let mut found = Vec::new();
        for tables in states {
            tables.each_row(list, ["number"], |[numbers], row| {
                found.push(numbers.integer(row));
            })?;
        }
        found.sort_unstable();
        found.dedup();
        Ok(Self::ranking(root, found, first_new))
    }

    pub fn number(&self, document: DocumentId) -> i64 {
        let place = document.place();
        match self.found.get(place) {
            Some(&number) => number,
            None => self.first_new + (place - self.found.len()) as i64,
        }
    }

    /// It may be `None` for a number that had left the ledger before the command.
    pub fn document(&self, number: i64) -> Option<DocumentId> {
        let place = match usize::try_from(number - self.first_new) {
            Ok(new) => self.found.len() + new,
            Err(_) => self.found.binary_search(&number).ok()?,
        };
        Some(self.at(place))
    }

    pub fn at(&self, place: usize) -> DocumentId {
        DocumentId(self.root.documents()[0].0 + place as i64)
    }
}
