//! Firestore's REST API, which has each document's typed values under `fields`.

use super::places::{SurveyedPath, at};
use super::proposal::Proposal;
use super::typed::{typed_fields, unwrap_fields};
use crate::rules::Path;
use crate::rules::document::typed::is_firestore_tag;
use crate::schema::survey::Node;

pub fn recognise(place: &SurveyedPath) -> Option<Proposal> {
    let fields = typed_fields(place.objects()?, is_firestore_tag)?;
    (place.name().is("fields") || fields >= 2).then(|| unwrap_fields(place))
}

/// A document's `name` is its whole path in the database.
pub fn key(documents: &Node) -> Option<Path> {
    let has = |field: &&str| at(documents, &[field]).is_some();
    ["name", "fields", "createTime"]
        .iter()
        .all(has)
        .then(|| Path::of_keys(["name"]))
}
