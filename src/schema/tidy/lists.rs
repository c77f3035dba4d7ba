//! Lists that need no rows of their own, and values that are sometimes a list.

use std::collections::BTreeSet;

use super::arrays::{ArrayUse, use_of};
use super::places::{SurveyedPath, has_rule_inside};
use crate::rules::{Path, Rules, Step};

/// `None` if there is nothing to decide, for lack of lists or of single values.
pub fn wants_list(place: &SurveyedPath) -> Option<bool> {
    let counts = place.node.counts;
    let elements = place.node.elements.as_ref()?.counts;
    let objects = counts.objects + counts.empty_objects;
    if !is_field(place) || counts.scalars() + objects == 0 {
        return None;
    }
    // A name in one document and a list of objects in another are two fields that share a key.
    Some((counts.scalars() > 0 && elements.scalars() > 0) || (objects > 0 && elements.objects > 0))
}

/// The paths of the lists that always have one element. Each is named in full, so that a longer list in a later
/// load costs no other its columns.
pub fn lists_of_one(places: &[SurveyedPath], rules: &Rules) -> Vec<Path> {
    // The levels of a tree share their tables, so a count there would miss one level's columns.
    let in_trees = places.iter().filter(|place| place.is_recursive);
    let in_trees = BTreeSet::from_iter(in_trees.map(|place| place.path.last()));
    let is_wanted = |place: &&SurveyedPath| {
        always_has_one(place)
            && use_of(place) == Some(ArrayUse::List)
            && !in_trees.contains(&place.path.last())
            && !place.is_ruled
            && !has_rule_inside(&place.path, rules)
    };
    let wanted = places.iter().filter(is_wanted);
    wanted.map(|place| place.path.clone()).collect()
}

/// Whether every value is a list of one element, and they are too many for that to be chance.
fn always_has_one(place: &SurveyedPath) -> bool {
    let counts = place.node.counts;
    is_field(place)
        && place.node.clues().lengths.0 == Some((1, 1))
        && place.node.through_arrays().count() == 2
        && counts.arrays + counts.nulls == counts.total()
        && counts.arrays
            >= if place.name().has_plural_word() {
                20
            } else {
                3
            }
}

/// Whether the objects are maps with lists for values. `None` if there are no objects.
pub fn wants_keyed_lists(place: &SurveyedPath, rules: &Rules) -> Option<bool> {
    let mut objects = place
        .node
        .through_arrays()
        .filter(|node| node.counts.objects > 0)
        .peekable();
    objects.peek()?;
    // A later document may repeat a name, which then has a list.
    let is_pivoted = rules.pivot.iter().any(|pivot| pivot.path == place.path);
    Some(objects.all(|map| {
        let Some(folded) = &map.folded else {
            return false;
        };
        let entries = SurveyedPath {
            path: place.path.with(Step::AnyKey),
            node: &folded.entries,
            ..*place
        };
        is_pivoted || use_of(&entries) == Some(ArrayUse::List)
    }))
}

/// It is neither the document nor a map's entry.
fn is_field(place: &SurveyedPath) -> bool {
    matches!(place.path.steps.last(), Some(Step::Key(_)))
}
