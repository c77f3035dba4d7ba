//! Parallel arrays, as weather and price APIs give them: an object with a list for each column.
//!
//! Two lists may be equally long by chance, so the names must say that they are columns.

use super::look::Look;
use super::places::{SurveyedPath, element_count, is_arrays, is_numbers, is_objects};
use super::proposal::Proposal;
use crate::rules::{Name, Path};
use crate::schema::survey::Node;

const GAIN: &str = "turn its parallel arrays into rows";

/// The names of a column that the others are measured along.
const AXES: &str =
    "time times t ts timestamp timestamps date dates datetime day hour month year epoch step x";

/// A file that is one table, with at most a status beside its columns.
pub fn recognise_document(look: &Look) -> Option<Proposal> {
    let root = &look.survey.root;
    let others = root.members.values().filter(|member| !is_arrays(member));
    (look.has_whole_files() && is_objects(root) && others.count() <= 1 && are_columns(root))
        .then(|| Proposal::new(GAIN, |rules| rules.transpose.push(Path::default())))
}

/// An object inside the documents that has nothing but columns.
pub fn recognise(place: &SurveyedPath) -> Option<Proposal> {
    let object = place.objects()?;
    (!place.path.steps.is_empty() && object.members.values().all(is_arrays) && are_columns(object))
        .then(|| Proposal::new(GAIN, |rules| rules.transpose.push(place.path.clone())))
}

fn are_columns(object: &Node) -> bool {
    let mut columns = Vec::new();
    for (key, member) in &object.members {
        match member.elements.as_deref() {
            Some(cells) if cells.counts.containers() == 0 => {
                columns.push((Name::of(key), member, cells))
            }
            _ if member.counts.containers() > 0 => return false,
            _ => {}
        }
    }
    let [(_, first, _), _, ..] = columns[..] else {
        return false;
    };
    let cells = element_count(first);
    let are_equally_long = columns.iter().all(|(_, column, _)| {
        column.counts.arrays == object.counts.objects && element_count(column) == cells
    });
    let has_numbers = columns.iter().any(|(_, _, cells)| is_numbers(cells));
    let has_axis = columns.iter().any(|(name, ..)| name.is(AXES));
    let plurals = columns.iter().filter(|(name, ..)| name.is_plural()).count();
    let rows = cells / object.counts.objects.max(1);
    // A forecast may be for one day.
    let has_time = columns.iter().any(|(name, ..)| name.is("time"));
    let least_rows = if has_time { 1 } else { 2 };
    let are_named_as_fields = columns.len() >= 3 && (plurals * 3 < columns.len() || rows >= 20);
    let is_telling =
        (has_axis && (rows >= 3 || plurals == 0)) || (are_named_as_fields && rows >= 3);
    object.folded.is_none() && are_equally_long && has_numbers && rows >= least_rows && is_telling
}
