//! Elasticsearch's bulk files, in which lines such as `{"index": {"_id": …}}` stand between the documents.

use super::look::Look;
use super::places::at;
use super::proposal::Proposal;
use crate::input::{UPDATE_EXTRAS, is_bulk_action};
use crate::rules::document::patch::BULK_ACTION;
use crate::rules::{Envelope, Path, Rules, Setting};
use crate::schema::survey::Node;

/// The trial shows whether every document follows an action.
pub fn recognise(look: &Look) -> Option<Proposal> {
    let root = &look.survey.root;
    let mut actions = 0;
    for (key, action) in &root.members {
        let names_target = ["_index", "_id", "_type"]
            .iter()
            .any(|field| at(action, &[field]).is_some());
        if is_bulk_action(key) {
            actions += action.counts.empty_objects;
            if names_target {
                actions += action.counts.objects;
            }
        }
    }
    let documents = look.survey.documents();
    let has_own_lines = root.members.keys().any(|key| !is_bulk_action(key));
    let is_bulk =
        actions > 0 && actions * 2 >= documents && (actions < documents || !has_own_lines);
    is_bulk.then(|| {
        Proposal::new("join each bulk action to its document", |rules| {
            rules.envelope = Some(Envelope::Elasticsearch);
        })
    })
}

/// The rules by which a later action replaces, patches or deletes a document. A script does none of these, so a
/// file that has one stays a list of actions.
pub fn identity(documents: &Node, given: &Rules) -> Rules {
    let count = |field: &str| at(documents, &[field]).map_or(0, |field| field.counts.total());
    let has_scripts =
        count(BULK_ACTION) > 0 && UPDATE_EXTRAS.into_iter().any(|field| count(field) > 0);
    let mut rules = Rules::default();
    if given.key.is_empty() {
        // An id is unique only within its index, and an action that names none may mean any.
        let lacks_index = (1..documents.counts.objects).contains(&count("_index"));
        if has_scripts || lacks_index || count("_id") < documents.counts.objects {
            return rules;
        }
        for field in ["_id", "_index", "_type"] {
            if count(field) == documents.counts.objects {
                rules.key.push(Path::of_keys([field]));
            }
        }
    }
    if given.deleted.is_none() {
        rules.deleted = Some(Setting::new(Path::of_keys([BULK_ACTION]), "delete"));
    }
    rules
}
