//! Finds what is in the lists of each source that is one wrapper, and of the last stored one.

use super::table_inputs::TableInputs;
use super::target::Target;
use crate::base::error::Result;
use crate::json::{Kind, ROOT, Tree, write_canonical};
use crate::reconcile::{Incoming, Stored, is_own_id, share_most_items};
use crate::rules::Path;
use crate::rules::document::identity::{natural_id, write_natural_id};
use crate::schema::survey::{FieldValues, Survey, hash_value};

/// The lists of objects in documents that are little else.
#[derive(Default)]
pub struct WrappedLists {
    pub paths: Vec<Path>,
    /// The one that holds most of the data, if any does.
    pub main: Option<Path>,
}

impl WrappedLists {
    pub fn of(survey: &Survey) -> Self {
        Self {
            paths: survey.wrapped_lists(),
            main: survey.wrapped_list(),
        }
    }

    pub fn add_items(
        &self,
        target: &Target,
        inputs: &TableInputs,
        incoming: &mut Incoming,
        stored: &mut Stored,
    ) -> Result<()> {
        let table = &target.root.name;
        let mut latest = Vec::new();
        for document in target.stored.latest(2)? {
            latest.push(self.items(&target.stored.text_of(document)?, table));
        }
        // Two such wrappers are stored only if the user has said to keep them all.
        if let [earlier, later] = &latest[..]
            && (earlier.iter().zip(later)).any(|(earlier, later)| share_most_items(earlier, later))
        {
            return Ok(());
        }
        stored.lists = latest.pop().unwrap_or_default();
        for source in incoming.sources.indices() {
            let mut arrivals = incoming.sources[source].ids();
            if let (Some(arrival), None) = (arrivals.next(), arrivals.next())
                && let Some(identity) = incoming.identity(arrival)
                && identity.natural().is_none()
            {
                let text = inputs.feed().text_of(incoming, arrival)?;
                incoming.sources[source].lists = self.items(&text, table);
            }
        }
        Ok(())
    }

    fn items(&self, text: &[u8], table: &str) -> Vec<Vec<u64>> {
        let mut tree = Tree::default();
        if tree.parse_document(text).is_err() || natural_id(&tree).is_some() {
            return Vec::new();
        }
        // An order has an id of its own, and is no new version of another that has the same goods in it.
        let is_id = |member| is_own_id(&Path::of_keys([tree.key(member)]), table);
        let has_id = tree.children(ROOT).any(is_id);
        let of_list = |list: &Path| {
            if has_id && Some(list) != self.main.as_ref() {
                return Vec::new();
            }
            items(&tree, list, table, !has_id)
        };
        self.paths.iter().map(of_list).collect()
    }
}

/// For each element a hash of its natural id, or else of the fields that are named as its id, or else of all of it.
fn items(tree: &Tree, list: &Path, table: &str, goes_by_own_ids: bool) -> Vec<u64> {
    let is_array = |&node: &_| tree.kind(node) == Kind::Array;
    let Some(list) = list.find(tree).filter(is_array) else {
        return Vec::new();
    };
    let mut element = Tree::default();
    let mut identity = Vec::new();
    let mut hashes = Vec::new();
    let mut values = FieldValues::default();
    for node in tree.children(list) {
        identity.clear();
        if element.parse(tree.raw(node)).is_ok() && !write_natural_id(&element, &mut identity) {
            write_canonical(&element, ROOT, &mut identity);
            values.observe(&element, 1);
        }
        hashes.push(hash_value(&identity));
    }
    let mut ids = values
        .identifying()
        .filter(|(field, _)| is_own_id(field, table))
        .peekable();
    if values.documents() == hashes.len() && ids.peek().is_some() && goes_by_own_ids {
        hashes.fill(0);
        for (_, id) in ids {
            for (hash, value) in hashes.iter_mut().zip(id) {
                *hash = hash.rotate_left(1) ^ value;
            }
        }
    }
    hashes
}
