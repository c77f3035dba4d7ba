//! Arrays of numbers that are one value, and no list of things: points, vectors and shapes.

use super::places::{SurveyedPath, element_count, is_numbers};
use crate::schema::survey::Node;

/// The last words of the names of points, which also name shapes.
const POINTS: &str = "coordinates coordinate coords coord location loc position pos point bbox box bounds center \
                      centre centroid latlng lnglat latlon lonlat xy xyz";
/// The same for shapes alone.
const SHAPES: &str = "polygon polygons arcs paths rings geometry segmentation";

const LONGEST_POINT: u64 = 4;
const SHORTEST_VECTOR: u64 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ArrayUse {
    /// A column for each element.
    Point,
    /// One JSON value.
    Vector,
    List,
}

/// `None` if there are no arrays with anything in them.
pub fn use_of(place: &SurveyedPath) -> Option<ArrayUse> {
    place.node.elements.as_ref()?;
    let nodes: Vec<&Node> = place.node.through_arrays().collect();
    let has_other = |node: &&Node| {
        let counts = node.counts;
        counts.objects + counts.empty_objects + counts.strings + counts.booleans > 0
    };
    let [.., arrays, numbers] = nodes[..] else {
        return None;
    };
    let name = place.name();
    if nodes.iter().any(has_other) || !is_numbers(numbers) || place.path.steps.is_empty() {
        return Some(ArrayUse::List);
    }
    let is_geometry = name.ends_in(POINTS);
    let is_nested = nodes.len() > 2;
    let is_shape = is_geometry && (is_nested || arrays.short_arrays < arrays.counts.arrays);
    if is_shape || name.ends_in(SHAPES) {
        return Some(ArrayUse::Vector);
    }
    if name.is_code() || place.node.counts.scalars() > 0 {
        return Some(ArrayUse::List);
    }
    let cells = element_count(arrays);
    let count = arrays.counts.arrays;
    let longest = u64::from(arrays.short_length);
    let is_fixed_and_short = arrays.short_arrays == count && cells == longest * count;
    let has_fractions = numbers.counts.reals > 0;
    // A few lists of scores may well be equally long.
    let telling_count = if name.is_plural() && !is_nested {
        20
    } else {
        3
    };
    let is_point =
        is_fixed_and_short && (2..=LONGEST_POINT).contains(&longest) && count >= telling_count;
    // Rows of a few numbers, such as a time and a price, are a table.
    let is_row = nodes.len() == 3 && is_fixed_and_short && longest >= 2 && count >= telling_count;
    let is_fixed = count >= 3 && cells.is_multiple_of(count) && !arrays.clues().lengths.vary();
    let is_long = cells >= SHORTEST_VECTOR * count && (has_fractions || is_fixed);
    if (is_geometry && longest >= 2) || (is_point && !is_nested) || is_row {
        Some(ArrayUse::Point)
    } else if (is_long && count >= 2) || nodes.len() > 3 || name.has_word("embedding vector") {
        Some(ArrayUse::Vector)
    } else {
        Some(ArrayUse::List)
    }
}
