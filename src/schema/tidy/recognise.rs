//! All the recognisers whose rules change the documents.

use super::look::Look;
use super::places::{SurveyedPath, places};
use super::proposal::Proposal;
use super::{
    columns, debezium, dynamodb, elasticsearch, embedded, firestore, numbers, pairs, pandas, rows,
    varied, wikidata, wrapper, xml,
};
use crate::rules::{Path, Rules, Step};

/// How much the rules may change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// What the documents of a file are.
    Documents,
    /// Only the values in them.
    Values,
}

/// Ways to find the documents of a file, the likeliest first. At most one of them is right.
pub fn recognise_documents(look: &Look, rules: &Rules) -> Vec<Proposal> {
    if !rules.document_flags().is_empty() {
        return Vec::new();
    }
    let mut proposals = Vec::new();
    proposals.extend(debezium::recognise(look, rules));
    proposals.extend(elasticsearch::recognise(look));
    proposals.extend(pandas::recognise(look));
    proposals.extend(columns::recognise_document(look));
    proposals.extend(rows::recognise_documents(look));
    if !names_the_wrapper(look, rules) {
        proposals.extend(dynamodb::recognise_export(look));
        proposals.extend(rows::recognise_records(look));
        proposals.extend(wrapper::recognise(look));
    }
    proposals
}

/// Whether a rule of the user's is about the top-level values, and would miss once the records took their place.
fn names_the_wrapper(look: &Look, rules: &Rules) -> bool {
    let names_it = |path: &Path| match path.steps.first() {
        Some(Step::Key(key)) => look.survey.root.members.contains_key(key.as_slice()),
        Some(Step::AnyKey) => path.steps.len() > 1,
        Some(Step::AnyDepth) | None => false,
    };
    // A key may join a field of the wrapper to one of its records.
    let has_its_key = !rules.key.is_empty() && rules.key.iter().all(names_it);
    has_its_key || rules.by_path().iter().any(|(path, _)| names_it(path))
}

/// New rules for the values in the documents. What is inside a value that one takes apart waits for the next look.
pub fn recognise_values(
    look: &Look,
    rules: &Rules,
    is_new: impl Fn(&Proposal) -> bool,
) -> Vec<Proposal> {
    let recognisers = [
        dynamodb::recognise,
        firestore::recognise,
        pairs::recognise_body,
        rows::recognise,
        columns::recognise,
        embedded::recognise,
        numbers::recognise,
        xml::recognise,
        wikidata::recognise,
    ];
    let mut proposals = Vec::new();
    let mut taken_apart: Option<SurveyedPath> = None;
    for place in places(&look.folded.root, rules) {
        let is_waiting = taken_apart.as_ref().is_some_and(|outer| place.is_in(outer));
        if is_waiting || place.is_ruled || place.is_recursive {
            continue;
        }
        let of_whole = varied::recognise(&place, rules).or_else(|| pairs::recognise(&place, rules));
        let others = recognisers.iter().filter_map(|recognise| recognise(&place));
        let mut found = of_whole.into_iter().chain(others);
        let Some(proposal) = found.find(&is_new) else {
            continue;
        };
        if proposal.moves_paths() {
            taken_apart = Some(place);
        }
        proposals.push(proposal);
    }
    proposals
}
