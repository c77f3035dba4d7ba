//! Which elements of two lists are versions of each other: by their own id, or else by content and position.

use foldhash::HashMap;
use indexmap::IndexSet;
use xxhash_rust::xxh3::xxh3_64;

use super::alignment::align;
use super::pairing::{NEW, OLD};
use crate::json::{Kind, NodeId, Tree, canonical, write_canonical};
use crate::rules::Path;
use crate::rules::document::identity::is_missing;
use crate::schema::survey::KeyName;

/// How many objects of each list propose fields for its id, and how many of those fields are tried.
const SAMPLE_SIZE: usize = 4;
const MOST_FIELDS_TRIED: usize = 4;

pub struct Element {
    pub node: NodeId,
    /// The member that tells it from the other elements.
    pub id: Option<NodeId>,
    /// The position of its other version.
    pub partner: Option<usize>,
}

/// The elements of the old list, and of the new one.
pub fn match_elements(trees: [&Tree; 2], lists: [NodeId; 2]) -> [Vec<Element>; 2] {
    let element = |node| Element {
        node,
        id: None,
        partner: None,
    };
    let mut elements =
        [OLD, NEW].map(|side| Vec::from_iter(trees[side].children(lists[side]).map(element)));
    for field in likely_ids(trees, &elements) {
        if match_by_id(trees, field, &mut elements) {
            break;
        }
    }
    match_by_content(trees, &mut elements);
    elements
}

fn link(elements: &mut [Vec<Element>; 2], old: usize, new: usize) {
    elements[OLD][old].partner = Some(new);
    elements[NEW][new].partner = Some(old);
}

/// Such a field is an element's own id by its name alone, where `product_id` may just refer to something.
fn is_own_id(field: &[u8]) -> bool {
    let is_it = |name: &&str| field.eq_ignore_ascii_case(name.as_bytes());
    ["id", "_id", "uuid", "guid"].iter().any(is_it)
}

/// The fields that are named like ids, the likeliest first.
fn likely_ids<'t>(trees: [&'t Tree; 2], elements: &[Vec<Element>; 2]) -> Vec<&'t [u8]> {
    let mut fields = IndexSet::new();
    for (tree, list) in trees.into_iter().zip(elements) {
        let nodes = list.iter().map(|element| element.node);
        let objects = nodes.filter(|&node| tree.kind(node) == Kind::Object);
        for object in objects.take(SAMPLE_SIZE) {
            fields.extend(tree.children(object).map(|member| tree.key(member)));
        }
    }
    let named = |field| (KeyName::of(&Path::of_keys([field])), field);
    let mut likely = Vec::from_iter(fields.into_iter().map(named));
    likely.retain(|&(name, _)| name <= KeyName::Code);
    likely.sort_by_key(|&(name, field)| (!is_own_id(field), name));
    let likeliest = likely.into_iter().take(MOST_FIELDS_TRIED);
    likeliest.map(|(_, field)| field).collect()
}

/// Returns whether the field serves. One that is only named like an id must be unique, and have a value in both lists.
fn match_by_id(trees: [&Tree; 2], field: &[u8], elements: &mut [Vec<Element>; 2]) -> bool {
    #[derive(Default)]
    struct Bearers {
        positions: [Option<usize>; 2],
        is_repeated: bool,
    }
    let mut by_value: HashMap<Vec<u8>, Bearers> = HashMap::default();
    for (side, tree) in trees.into_iter().enumerate() {
        for (position, element) in elements[side].iter().enumerate() {
            if let Some(id) = tree.get(element.node, field)
                && !is_missing(tree, id)
            {
                let bearers = by_value.entry(canonical(tree, id)).or_default();
                bearers.is_repeated |= bearers.positions[side].replace(position).is_some();
            }
        }
    }
    let count = by_value.len();
    by_value.retain(|_, bearers| !bearers.is_repeated);
    let is_in_both = |bearers: &Bearers| !bearers.positions.contains(&None);
    let is_proven = by_value.len() == count && by_value.values().any(is_in_both);
    if by_value.is_empty() || !(is_proven || is_own_id(field)) {
        return false;
    }
    for Bearers { positions, .. } in by_value.into_values() {
        for (side, position) in positions.into_iter().enumerate() {
            if let Some(position) = position {
                let element = &mut elements[side][position];
                element.id = trees[side].get(element.node, field);
            }
        }
        if let [Some(old), Some(new)] = positions {
            link(elements, old, new);
        }
    }
    true
}

/// For the elements that have no id.
fn match_by_content(trees: [&Tree; 2], elements: &mut [Vec<Element>; 2]) {
    let mut text = Vec::new();
    let mut hashes = [Vec::new(), Vec::new()];
    let mut positions = [Vec::new(), Vec::new()];
    for (side, tree) in trees.into_iter().enumerate() {
        for (position, element) in elements[side].iter().enumerate() {
            if element.id.is_none() {
                text.clear();
                write_canonical(tree, element.node, &mut text);
                hashes[side].push(xxh3_64(&text));
                positions[side].push(position);
            }
        }
    }
    let [old, new] = &hashes;
    for [old, new] in as_permutation(old, new).unwrap_or_else(|| align(old, new)) {
        link(elements, positions[OLD][old], positions[NEW][new]);
    }
}

/// The equal elements of two lists that differ in nothing but their order.
fn as_permutation(old: &[u64], new: &[u64]) -> Option<Vec<[usize; 2]>> {
    if old.len() != new.len() {
        return None;
    }
    let [old, new] = [old, new].map(|hashes| {
        let mut sorted = Vec::from_iter(hashes.iter().copied().zip(0..));
        sorted.sort_unstable();
        sorted
    });
    let link = |((old, from), (new, to))| (old == new).then_some([from, to]);
    old.into_iter().zip(new).map(link).collect()
}
