//! Numbers that are sometimes written as strings.

use super::places::SurveyedPath;
use super::proposal::Proposal;

/// One string with a leading zero or long digits shows that these are codes, and so does a name such as `zip`.
pub fn recognise(place: &SurveyedPath) -> Option<Proposal> {
    let mut numbers = 0;
    let mut strings = 0;
    let mut numerals = 0;
    for node in place.node.through_arrays() {
        numbers += node.counts.integers + node.counts.reals;
        strings += node.counts.strings - node.clues().empty_strings;
        numerals += node.clues().numerals;
    }
    // The cells of an unnamed row are of many columns.
    let is_one_column = place.node.through_arrays().count() <= 2 && !place.path.steps.is_empty();
    (numbers > 0 && strings > 0 && numerals == strings && is_one_column && !place.name().is_code())
        .then(|| {
            Proposal::new("make numbers of its numeric strings", |rules| {
                rules.as_number.push(place.path.clone());
            })
        })
}
