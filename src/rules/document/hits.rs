//! What the rules that change documents have met.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::rules::path::Path;

/// What the rules have met in some documents.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RuleHits {
    /// The patterns that matched.
    pub matched: BTreeSet<Path>,
    /// For each rule, given as its flag, how many values did not fit it and stayed as they were.
    pub unfit: BTreeMap<String, u64>,
    /// Whether a value was excluded, masked or left out.
    pub has_withheld: bool,
    /// Paths that `--only` dropped, and that one of its patterns which matches nothing may have been meant for.
    pub dropped_lookalikes: BTreeSet<Path>,
}

impl RuleHits {
    pub fn merge(&mut self, other: Self) {
        self.matched.extend(other.matched);
        for (rule, count) in other.unfit {
            self.add_unfit(&rule, count);
        }
        self.has_withheld |= other.has_withheld;
        self.dropped_lookalikes.extend(other.dropped_lookalikes);
    }

    #[inline]
    pub fn add_match(&mut self, pattern: &Path) {
        if !self.matched.contains(pattern) {
            self.matched.insert(pattern.clone());
        }
    }

    pub fn add_unfit(&mut self, rule: &str, count: u64) {
        match self.unfit.get_mut(rule) {
            Some(sum) => *sum += count,
            None => _ = self.unfit.insert(rule.to_owned(), count),
        }
    }
}
