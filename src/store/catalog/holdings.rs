//! Which sources hold which documents.

use crate::base::error::Result;
use crate::reconcile::{DocumentId, Fingerprint, Holding, SourceId, Whereabouts};
use crate::rules::document::identity::NaturalHash;

pub struct NewHolding {
    pub source: SourceId,
    pub document: DocumentId,
    pub line: u64,
    pub fingerprint: Fingerprint,
    pub natural: Option<NaturalHash>,
}

pub trait Holdings {
    /// In stored order.
    fn holdings_of(&self, source: SourceId) -> Result<Vec<Holding>>;

    /// One for each source that holds the document.
    fn whereabouts(&self, document: DocumentId) -> Result<Vec<Whereabouts>>;

    fn holds_any(&self, source: SourceId) -> Result<bool>;

    /// Whether a source holds a document that no other does.
    fn holds_alone(&self, source: SourceId) -> Result<bool> {
        for holding in self.holdings_of(source)? {
            if self.whereabouts(holding.document)?.len() == 1 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// One that is there already only takes the new fingerprint, if there is one.
    fn add_holdings(&self, holdings: &[NewHolding]) -> Result<()>;

    /// Makes the next load parse the documents from one number to another.
    fn forget_fingerprints(&self, range: [DocumentId; 2]) -> Result<()>;

    fn set_natural(&self, document: DocumentId, natural: Option<NaturalHash>) -> Result<()>;

    /// Records the load in which the documents from one number to another left a source, or with `None` that they are back.
    fn set_left(&self, source: SourceId, range: [DocumentId; 2], load: Option<i64>) -> Result<()>;

    /// Puts all that a source holds out of the reach of its `--sync`, or back into it.
    fn set_kept(&self, source: SourceId, is_kept: bool) -> Result<()>;

    /// A document that came from this source then counts as having come from another that holds it.
    fn release(&self, source: SourceId, document: DocumentId) -> Result<()>;

    fn release_all(&self, source: SourceId) -> Result<()> {
        for holding in self.holdings_of(source)? {
            self.release(source, holding.document)?;
        }
        Ok(())
    }

    /// No source holds the documents from one number to another any more.
    fn release_everywhere(&self, range: [DocumentId; 2]) -> Result<()>;

    /// Makes the holders of one document hold another.
    fn transfer_holdings(&self, from: DocumentId, to: DocumentId) -> Result<()>;
}
