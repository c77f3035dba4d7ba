//! Wikidata's claims, qualifiers and references: lists under the numbers of properties, such as `P106`.
//! A few entities have too few of those for map detection.

use super::places::{SurveyedPath, is_arrays};
use super::proposal::Proposal;

pub fn recognise(place: &SurveyedPath) -> Option<Proposal> {
    let map = place.objects()?;
    let is_property = |key: &[u8]| matches!(key, [b'P', number @ ..] if !number.is_empty() && number.iter().all(u8::is_ascii_digit));
    let has_statements = map.all_members().all(|list| {
        let elements = list.elements.as_ref();
        is_arrays(list) && elements.is_some_and(|elements| elements.counts.objects > 0)
    });
    let is_undetected = map.folded.is_none();
    (is_undetected && has_statements && map.key_uses().all(|(key, _)| is_property(key))).then(
        || {
            Proposal::new("make a row of each statement", |rules| {
                rules.map_of_lists.push(place.path.clone());
            })
        },
    )
}
