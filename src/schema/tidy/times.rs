//! Timestamps that do not sort as text, since their offsets or their precisions differ.

use std::collections::BTreeMap;

use super::places::SurveyedPath;
use crate::rules::Path;
use crate::schema::survey::Bounds;

/// The spellings of the timestamps under each last key. Paths that end in one key may share a column.
pub struct TimestampSpellings(BTreeMap<Path, Bounds>);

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
    pub fn of(places: &[SurveyedPath]) -> Self {
        let mut by_key: BTreeMap<Path, Bounds> = BTreeMap::new();
        for place in places.iter().filter(|place| has_only_timestamps(place)) {
            let spellings = by_key.entry(place.path.last()).or_default();
            for node in place.node.through_arrays() {
                spellings.merge(node.clues().timestamp_spellings);
            }
        }
        Self(by_key)
    }

    /// `None` where the rule would have no effect.
    pub fn want_rule(&self, place: &SurveyedPath) -> Option<bool> {
        let has_scalars = place
            .node
            .through_arrays()
            .any(|node| node.counts.scalars() > 0);
        has_scalars.then(|| has_only_timestamps(place) && self.0[&place.path.last()].vary())
    }
}
