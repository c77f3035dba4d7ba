//! Strings that hold JSON or Python literals.

use super::places::SurveyedPath;
use super::proposal::Proposal;

/// A log has plain lines among its JSON. But a few messages that quote some JSON are text, and so is `[1]`.
pub fn recognise(place: &SurveyedPath) -> Option<Proposal> {
    let mut strings = 0;
    let mut objects = 0;
    let mut lists = 0;
    for node in place.node.through_arrays() {
        let clues = node.clues();
        strings += node.counts.strings - clues.empty_strings;
        objects += clues.embedded_objects;
        lists += clues.embedded_lists;
    }
    let has_objects = objects > 0 && (objects + lists) * 10 >= strings;
    let has_lists = lists > 0 && (objects + lists) * 10 >= strings * 9;
    (has_objects || has_lists).then(|| {
        Proposal::new("unpack the JSON in its strings", |rules| {
            rules.try_parse.push(place.path.clone());
        })
    })
}
