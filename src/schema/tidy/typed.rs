//! Objects whose every member is a typed value, in either format.

use super::places::{SurveyedPath, is_objects};
use super::proposal::Proposal;
use crate::rules::Step;
use crate::schema::survey::Node;

/// How many different fields the objects have, if each is an object with one key, and that is a tag.
pub fn typed_fields(objects: &Node, is_tag: fn(&[u8]) -> bool) -> Option<usize> {
    let is_typed = |field: &Node| {
        let tags: u64 = field
            .members
            .values()
            .map(|value| value.counts.total())
            .sum();
        is_objects(field)
            && tags == field.counts.objects
            && field.members.keys().all(|key| is_tag(key))
    };
    let count = objects.key_uses().count();
    (count > 0 && objects.all_members().all(is_typed)).then_some(count)
}

pub fn unwrap_fields(place: &SurveyedPath) -> Proposal {
    Proposal::new("make its typed values plain", |rules| {
        rules.unwrap.push(place.path.with(Step::AnyKey));
    })
}
