//! Lets one statement reach many documents.

use crate::reconcile::DocumentId;
use crate::rows::assembler::Runs;

/// These documents, as the first and last of each stretch of adjacent numbers.
pub fn document_ranges(
    documents: impl IntoIterator<Item = DocumentId>,
) -> impl Iterator<Item = [DocumentId; 2]> {
    let mut runs = Runs::default();
    for document in documents {
        runs.add(document.0);
    }
    runs.into_sorted()
        .into_iter()
        .map(|(first, last)| [DocumentId(first), DocumentId(last)])
}
