//! Timestamps that do not sort as text, since their offsets or their precisions differ.

use std::collections::BTreeMap;

use super::places::SurveyedPath;
use crate::rules::{Matcher, Path, PathRule, Rules, Step};
use crate::schema::plan::NO_KEY;
use crate::schema::survey::Bounds;

pub struct TimestampSpellings {
    /// Paths that end in one key may share a column, so their timestamps count together.
    by_key: BTreeMap<Path, Bounds>,
    user_types: Matcher<PathRule>,
}

/// Whether the scalars there are timestamps with an offset, or else empty strings.
fn has_only_timestamps(place: &SurveyedPath) -> bool {
    let mut scalars = 0;
    let mut timestamps = 0;
    for node in place.node.through_arrays() {
        scalars += node.counts.scalars() - node.clues().empty_strings;
        timestamps += node.clues().timestamps;
    }
    timestamps > 0 && timestamps == scalars
}

impl TimestampSpellings {
    pub fn of(places: &[SurveyedPath], given: &Rules) -> Self {
        let mut by_key: BTreeMap<Path, Bounds> = BTreeMap::new();
        for place in places.iter().filter(|place| has_only_timestamps(place)) {
            let spellings = by_key.entry(place.path.last()).or_default();
            for node in place.node.through_arrays() {
                spellings.merge(node.clues().timestamp_spellings);
            }
        }
        let user_types = given.matcher(|action| matches!(action, PathRule::Type(_)));
        Self { by_key, user_types }
    }

    fn is_typed(&self, path: &Path) -> bool {
        let mut at = self.user_types.start();
        for step in &path.steps {
            let key = if let Step::Key(key) = step {
                key
            } else {
                NO_KEY
            };
            at = self.user_types.step(&at, key);
        }
        self.user_types.matches(&at).next().is_some()
    }

    /// `None` where the rule would have no effect.
    pub fn want_rule(&self, place: &SurveyedPath) -> Option<bool> {
        let has_scalars = place
            .node
            .through_arrays()
            .any(|node| node.counts.scalars() > 0);
        has_scalars.then(|| {
            !self.is_typed(&place.path)
                && has_only_timestamps(place)
                && self.by_key[&place.path.last()].vary()
        })
    }
}
