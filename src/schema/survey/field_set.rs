//! Which fields some documents have, for telling whether two sources are alike.

use xxhash_rust::xxh3::xxh3_64;

use crate::json::{Kind, ROOT, Tree};
use crate::rules::Path;
use crate::rules::document::identity::natural_id;

/// The top-level keys of some documents, as a bit each. Two keys may share one, which only makes sets look alike.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FieldSet([u64; 16]);

impl FieldSet {
    /// Adds a document's keys, but for those that identify it, which any two versions share.
    pub fn observe(&mut self, tree: &Tree, key: &[Path]) {
        if tree.kind(ROOT) != Kind::Object {
            return;
        }
        let natural = natural_id(tree).map(|(_, member)| member);
        let is_identifying = |member| {
            natural == Some(member)
                || key
                    .iter()
                    .any(|path| path.starts_with_key(tree.key(member)))
        };
        for member in tree
            .children(ROOT)
            .filter(|&member| !is_identifying(member))
        {
            let bit = xxh3_64(tree.key(member)) as usize % (64 * self.0.len());
            self.0[bit / 64] |= 1 << (bit % 64);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for (ours, theirs) in self.0.iter_mut().zip(other.0) {
            *ours |= theirs;
        }
    }

    pub fn count(&self) -> u32 {
        self.count_shared(self)
    }

    pub fn count_shared(&self, other: &Self) -> u32 {
        self.0
            .iter()
            .zip(other.0)
            .map(|(ours, theirs)| (ours & theirs).count_ones())
            .sum()
    }
}
