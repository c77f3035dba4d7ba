//! The keys that a change feed has deleted, each with the `newest` field of its deletion. They are kept so that an
//! older version, loaded later, does not bring its key back.

use foldhash::HashMap;

use super::roots::RootId;
use crate::base::error::Result;
use crate::json::hash::ShortDigest;
use crate::rules::document::Recency;

/// `field` is the path of the `newest` rule. What was kept under another cannot be compared.
pub trait Deletions {
    /// `ids` are sorted.
    fn deletions(
        &self,
        root: RootId,
        field: &str,
        ids: &[ShortDigest],
    ) -> Result<HashMap<ShortDigest, Recency>>;

    fn count_deletions(&self, root: RootId, field: &str) -> Result<u64>;

    /// The root must have some.
    fn forget_deletions(&self, root: RootId) -> Result<()>;

    /// Each takes the place of an earlier one with its id.
    fn keep_deletions(
        &self,
        root: RootId,
        field: &str,
        deletions: &[(ShortDigest, Recency)],
    ) -> Result<()>;
}
