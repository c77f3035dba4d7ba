//! DynamoDB's exports, scans and streams. Its tags are single letters, which real fields can be too.

use super::look::Look;
use super::places::{SurveyedPath, at, is_objects};
use super::proposal::Proposal;
use super::typed::{typed_fields, unwrap_fields};
use crate::rules::Path;
use crate::rules::document::typed::is_dynamodb_tag;

/// Where DynamoDB puts an item.
const HOLDERS: &str = "item items newimage oldimage keys key attributes lastevaluatedkey";

/// An export to S3 has a line `{"Item": …}` for each item.
pub fn recognise_export(look: &Look) -> Option<Proposal> {
    let root = &look.survey.root;
    let item = at(root, &["Item"]).filter(|item| is_objects(item))?;
    typed_fields(item, is_dynamodb_tag)?;
    (is_objects(root) && root.members.len() == 1).then(|| {
        Proposal::new("make its typed values plain", |rules| {
            rules.records = Some(Path::of_keys(["Item"]));
        })
    })
}

pub fn recognise(place: &SurveyedPath) -> Option<Proposal> {
    let fields = typed_fields(place.objects()?, is_dynamodb_tag)?;
    let least = match place.path.steps.len() {
        _ if place.name().is(HOLDERS) => 1,
        0 => 2,
        _ => 3,
    };
    (fields >= least).then(|| unwrap_fields(place))
}
