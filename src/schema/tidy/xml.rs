//! JSON that was XML: an element is its text alone, unless it has attributes, and then the text is a member.

use super::places::{SurveyedPath, at};
use super::proposal::Proposal;
use crate::rules::Setting;

/// Where the common converters put the text.
const TEXT_KEYS: [&str; 7] = ["#text", "__text", "_text", "$t", "#value", "_", "$"];

pub fn recognise(place: &SurveyedPath) -> Option<Proposal> {
    let nodes = || place.node.through_arrays();
    let has_text = |key: &&str| {
        nodes().any(|node| at(node, &[key]).is_some_and(|text| text.counts.scalars() > 0))
    };
    let key = TEXT_KEYS.into_iter().find(has_text)?;
    nodes().any(|node| node.counts.scalars() > 0).then(|| {
        Proposal::new("put the text of each element in one column", |rules| {
            rules.as_object.push(Setting::new(place.path.clone(), key));
        })
    })
}
