//! What a store can tell of a root table as it stood after an earlier load, and the records that a restore puts back.

use foldhash::HashMap;

use super::ledger::Entry;
use crate::base::error::Result;
use crate::json::hash::ShortDigest;
use crate::reconcile::records::{Root, SourceRecord};
use crate::reconcile::{DocumentSet, HoldingChange, Membership, SourceId};
use crate::rules::Rules;
use crate::rules::document::Recency;
use crate::schema::plan::Schema;

/// One root table after one load. Its documents have the numbers that the open store gives them.
pub trait Past {
    fn root(&self) -> Result<PastRoot>;

    /// Whether a stored document was then as it is now.
    fn is_unchanged(&self, entry: &Entry) -> Result<bool>;

    /// Visits the documents that were there, but for the `unchanged` ones, in stored order.
    fn versions(&self, unchanged: &DocumentSet, visit: &mut VisitVersion) -> Result<()>;

    /// In any order, and with no hashes.
    fn holdings_of(&self, source: SourceId) -> Result<Vec<Membership>>;

    fn deletions(&self, field: &str) -> Result<HashMap<ShortDigest, Recency>>;
}

pub type VisitVersion<'a> = dyn FnMut(PastVersion, &[u8]) -> Result<()> + 'a;

pub struct PastRoot {
    /// `None` if a later load has made it.
    pub root: Option<Root>,
    /// `None` if a purge has taken it, and the root's maps and kinds of columns with it.
    pub schema: Option<Schema>,
    /// Those that were there.
    pub sources: Vec<SourceRecord>,
    /// The tables may have been laid out again since, so that the ids of then and now do not go together.
    pub was_laid_out: bool,
    /// An older release has made some of the later loads, and kept nothing but the documents.
    pub is_incomplete: bool,
}

/// What the ledger said of a document.
pub struct PastVersion {
    pub entry: Entry,
    /// The store has not kept its source, line, seed and repeat.
    pub lacks_origin: bool,
}

/// All that a restore changes beside the documents.
#[derive(Default)]
pub struct RestoredRecords {
    pub holdings: Vec<HoldingChange>,
    /// Those that differ, as they are to be.
    pub sources: Vec<SourceRecord>,
    /// The deletions to remember, behind the name of the `newest` field.
    pub deletions: Option<(String, Vec<(ShortDigest, Recency)>)>,
}

impl Rules {
    /// Whether going back to the `earlier` rules could bring a withheld value back.
    pub(crate) fn hides_more_than(&self, earlier: &Self) -> bool {
        self.withholds_more_than(earlier) || self.masks_more_than(earlier)
    }
}

impl Schema {
    /// Without what changes from load to load, or is the user's.
    pub(crate) fn outline(&self) -> Self {
        let mut outline = self.clone();
        for table in &mut outline.tables {
            table.row_count = 0;
            table.user_columns.clear();
        }
        outline
    }
}

impl SourceRecord {
    /// Whether they differ in more than when they were last loaded.
    pub fn differs_from(&self, other: &Self) -> bool {
        let undated = |record: &Self| {
            let last_load = 0;
            let record = record.clone();
            serde_json::to_vec(&Self {
                last_load,
                ..record
            })
            .ok()
        };
        undated(self) != undated(other)
    }
}

impl Root {
    /// Whether they have other rules, maps or kinds of columns.
    pub fn differs_from(&self, other: &Self) -> bool {
        let kinds = |root: &Self| serde_json::to_value(&root.column_kinds).ok();
        self.rules != other.rules || self.maps != other.maps || kinds(self) != kinds(other)
    }
}
