//! A value that is sometimes a list of such values.

use super::places::SurveyedPath;

/// `None` if there is nothing to decide, for lack of lists or of single values.
pub fn wants_list(place: &SurveyedPath) -> Option<bool> {
    let counts = place.node.counts;
    let elements = place.node.elements.as_ref()?.counts;
    let objects = counts.objects + counts.empty_objects;
    if place.path.steps.is_empty() || counts.scalars() + objects == 0 {
        return None;
    }
    // A name in one document and a list of objects in another are two fields that share a key.
    Some((counts.scalars() > 0 && elements.scalars() > 0) || (objects > 0 && elements.objects > 0))
}
