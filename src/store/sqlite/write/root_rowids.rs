//! The rowids of some documents' root rows. Both mostly count up together, so they are kept as runs.

use crate::reconcile::DocumentId;

#[derive(Default)]
pub struct RootRowids {
    /// The last document of each run, with the run's first document and first rowid.
    runs: Vec<(DocumentId, DocumentId, i64)>,
    pub count: u64,
}

impl RootRowids {
    /// Documents must come in stored order.
    pub fn push(&mut self, document: DocumentId, rowid: i64) {
        self.count += 1;
        if let Some((last, first, first_rowid)) = self.runs.last_mut()
            && document.0 == last.0 + 1
            && rowid.checked_sub(*first_rowid) == Some(document.0 - first.0)
        {
            *last = document;
        } else {
            self.runs.push((document, document, rowid));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn get(&self, document: DocumentId) -> Option<i64> {
        let position = self.runs.partition_point(|&(last, ..)| last < document);
        let &(_, first, first_rowid) = self.runs.get(position)?;
        (first <= document).then(|| first_rowid + (document.0 - first.0))
    }
}
