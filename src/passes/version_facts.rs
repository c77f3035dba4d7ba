//! What is kept of a document to compare it with another that has its id.

use crate::json::Tree;
use crate::reconcile::FieldHashes;
use crate::rules::Rules;
use crate::rules::document::identity::natural_id;
use crate::rules::document::{Recency, VersionField};

/// What tells whether two documents with one id are versions of each other, and which is the newer.
pub struct VersionFacts {
    pub values: FieldHashes,
    pub recency: Option<Recency>,
}

impl VersionFacts {
    pub fn of(tree: &Tree, rules: &Rules) -> Self {
        let fields = rules.key.iter().chain(&rules.table_by).chain(&rules.newest);
        let mut identifying = Vec::from_iter(fields.filter_map(|field| field.find(tree)));
        identifying.extend(natural_id(tree).map(|(_, node)| node));
        Self {
            values: FieldHashes::of(tree, &identifying),
            recency: VersionField::of(rules).and_then(|field| field.read(tree).ok()?),
        }
    }

    /// Whether this version counts, if it comes after the `earlier` one.
    pub fn supersedes(&self, earlier: &Self) -> bool {
        let is_newer = Recency::supersedes(self.recency.as_ref(), earlier.recency.as_ref());
        !matches!(is_newer, Ok(false))
    }
}
