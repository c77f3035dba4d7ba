//! An object that differs in nearly every kind of document, such as the `requestParameters` of CloudTrail's events.
//! As columns it would be almost all NULL, and each of its lists a table with a few rows.

use super::places::{SurveyedPath, has_rule_inside};
use super::proposal::Proposal;
use crate::rules::Rules;
use crate::schema::survey::Node;

/// The payloads of all kinds of GitHub event have fewer between them, and their lists are worth a table.
const LEAST_FIELDS: u64 = 40;
/// An object has at most one in so many of the fields.
const SPARSENESS: u64 = 10;

pub fn recognise(place: &SurveyedPath, rules: &Rules) -> Option<Proposal> {
    if place.path.steps.is_empty() || !is_varied(place.node) {
        return None;
    }
    let is_pivoted = rules.pivot.iter().any(|pivot| pivot.path == place.path);
    let is_wanted =
        is_pivoted || rules.flatten.contains(&place.path) || has_rule_inside(&place.path, rules);
    (!is_wanted).then(|| {
        Proposal::new(
            "keep as JSON what differs in every kind of document",
            |rules| {
                rules.keep_json.push(place.path.clone());
            },
        )
    })
}

fn is_varied(node: &Node) -> bool {
    let objects = node.counts.objects;
    let is_word = |key: &[u8]| {
        key.iter()
            .all(|&byte| byte.is_ascii_alphabetic() || byte == b'_')
    };
    let fields = node.key_uses().count() as u64;
    let words = node.key_uses().filter(|(key, _)| is_word(key)).count() as u64;
    let uses: u64 = node.key_uses().map(|(_, uses)| uses).sum();
    let has_steady_field = node.key_uses().any(|(_, uses)| uses * 3 > objects * 2);
    // Scalars alone make one table, and so do the like values of a map.
    let has_scalars = node.all_members().any(|field| field.counts.scalars() > 0);
    let has_objects = |field: &Node| field.through_arrays().any(|inner| inner.counts.objects > 0);
    node.counts.arrays == 0
        && fields >= LEAST_FIELDS
        && words * 4 >= fields * 3
        && uses * SPARSENESS <= fields * objects
        && !has_steady_field
        && has_scalars
        && node.all_members().any(has_objects)
}
