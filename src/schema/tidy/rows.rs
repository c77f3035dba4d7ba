//! Tables whose rows are arrays: with the names beside them (pandas' `split`, Socrata, ClickHouse, InfluxDB), or
//! in a first row (the US Census, Google Sheets).

use super::look::Look;
use super::places::{SurveyedPath, at, element_count, is_arrays, places};
use super::proposal::Proposal;
use super::wrapper::Wrapper;
use crate::rules::{Path, Rules, Setting, Step};
use crate::schema::survey::Node;

const GAIN: &str = "name the cells of its rows";

/// Where the names are, from the object that holds the rows.
const NAMES: [&[&str]; 15] = [
    &["columns"],
    &["Columns"],
    &["cols"],
    &["fields"],
    &["header"],
    &["headers"],
    &["column_names"],
    &["columnNames"],
    &["columnHeaders"],
    &["names"],
    &["meta"],
    &["meta", "view", "columns"],
    &["meta", "columns"],
    &["metadata", "columns"],
    &["schema", "fields"],
];

/// What these formats have beside their rows, other than data.
const BESIDE: [&str; 6] = [
    "index",
    "rows",
    "statistics",
    "rows_before_limit_at_least",
    "range",
    "majorDimension",
];

/// The documents are the rows, and the first of each source is a header.
pub fn recognise_documents(look: &Look) -> Option<Proposal> {
    has_header(&look.survey.root, look.sources)
        .then(|| Proposal::new(GAIN, |rules| rules.header.push(Path::default().into())))
}

/// The rows are all that the documents hold.
pub fn recognise_records(look: &Look) -> Option<Proposal> {
    let places = places(&look.survey.root, &Rules::default());
    let header = places.iter().find_map(header_in)?;
    let wrapper = Wrapper::at(look, header.path.clone())?;
    let mut used = BESIDE.to_vec();
    used.retain(|&key| {
        at(wrapper.holder, &[key]).is_none_or(|node| key == "index" || node.elements.is_none())
    });
    if let Some(names) = &header.value {
        used.extend(names.split('.').next());
    }
    let mut proposal = wrapper.proposal(look, &used, GAIN)?;
    proposal.rules.header.push(Setting {
        path: Path::default(),
        value: header.value.clone(),
    });
    Some(proposal)
}

/// The rows are a part of each document.
pub fn recognise(place: &SurveyedPath) -> Option<Proposal> {
    let header = header_in(place)?;
    Some(Proposal::new(GAIN, |rules| rules.header.push(header)))
}

/// The rule for a table among the members of the objects at a place.
fn header_in(place: &SurveyedPath) -> Option<Setting> {
    let holder = place.objects()?;
    for (step, list) in holder.steps_below() {
        let rows = list.elements.as_deref().filter(|_| step != Step::AnyKey);
        let Some(rows) = rows.filter(|rows| is_arrays(rows)) else {
            continue;
        };
        let path = place.path.with(step);
        let fits =
            |keys: &&&[&str]| at(holder, keys).is_some_and(|names| are_names_of(names, rows));
        if let Some(names) = NAMES.iter().find(fits) {
            return Some(Setting::new(path, names.join(".")));
        }
        if has_header(rows, list.counts.arrays) {
            return Some(path.into());
        }
    }
    None
}

/// Whether the lists could name the cells. The trial shows whether each has the right length.
fn are_names_of(names: &Node, rows: &Node) -> bool {
    let Some(columns) = names.elements.as_ref().filter(|_| is_arrays(names)) else {
        return false;
    };
    let is_same_width =
        element_count(names) * rows.counts.arrays == element_count(rows) * names.counts.arrays;
    columns.counts.arrays == 0 && (is_same_width || names.clues().lengths.vary())
}

/// Whether each of so many tables has one row of names, and the others are plainly not names.
fn has_header(rows: &Node, tables: u64) -> bool {
    let Some(cells) = rows.elements.as_ref().filter(|_| is_arrays(rows)) else {
        return false;
    };
    let numbers = cells.counts.integers + cells.counts.reals + cells.clues().numerals;
    let data_rows = rows.counts.arrays.saturating_sub(tables);
    let (shortest, longest) = rows.clues().lengths.0.unwrap_or_default();
    rows.clues().name_lists == tables
        && data_rows >= 2 * tables
        && numbers * 2 >= data_rows
        && shortest * 2 >= longest
}
