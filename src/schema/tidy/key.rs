//! What identifies the documents that have come out of a wrapper or an envelope.
//!
//! Other documents get no key: an `id` already updates them within their source, and between sources a load asks.

use super::look::Look;
use super::places::at;
use super::{debezium, elasticsearch, firestore};
use crate::base::error::Result;
use crate::rules::document::patch::BULK_ACTION;
use crate::rules::{Envelope, Name, Path, Rules};

pub fn choose_identity(look: &Look, given: Rules, table: &str) -> Result<Rules> {
    let documents = &look.survey.root;
    let mut chosen = Rules::default();
    match given.envelope {
        Some(Envelope::Debezium) => chosen = debezium::identity(documents, &given)?,
        Some(Envelope::Elasticsearch) => chosen = elasticsearch::identity(documents, &given),
        None if given.key.is_empty() => {
            chosen.key = evident_key(look, &given, table).unwrap_or_default();
            chosen.marks.guessed_key = true;
        }
        Some(Envelope::Singer) | None => {}
    }
    Ok(given.merged(&chosen))
}

/// Whether the rules leave no update or deletion of a change feed as a row of its own.
pub fn is_applied(look: &Look, rules: &Rules) -> bool {
    let has_changes = at(&look.survey.root, &[BULK_ACTION]).is_some();
    rules.envelope.is_some() && (!rules.key.is_empty() || !has_changes)
}

/// A field that is unique, and is named as the id of the records themselves.
fn evident_key(look: &Look, rules: &Rules, table: &str) -> Option<Vec<Path>> {
    let records = rules.records.as_ref()?;
    if look.survey.documents() < 2 {
        return None;
    }
    let mut names = vec!["id".to_owned(), "uuid".to_owned(), "guid".to_owned()];
    for things in [records.last().joined(""), table.to_owned()] {
        let things = Name::of(things.as_bytes()).joined();
        names.extend(things.strip_suffix('s').map(|thing| format!("{thing}id")));
    }
    let documents = &look.survey.root;
    let mut candidates = Vec::from_iter(firestore::key(documents));
    for name in names {
        let is_so_named = |field: &&Path| Name::of(field.joined("").as_bytes()).is(&name);
        candidates.extend(look.unique_fields.iter().filter(is_so_named).cloned());
    }
    candidates.retain(|field| look.unique_fields.contains(field));
    let mut key = vec![candidates.first()?.clone()];
    // The hits of a search have ids that are unique only within their index.
    if at(documents, &["_index"])
        .is_some_and(|index| index.counts.strings == documents.counts.objects)
    {
        key.push(Path::of_keys(["_index"]));
    }
    Some(key)
}
