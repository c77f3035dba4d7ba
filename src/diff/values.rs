//! What differs between two versions of a document. The order of keys and the spelling of a value do not count.

use indexmap::IndexMap;

use super::change::ValueChange;
use super::elements::{Element, match_elements};
use super::pairing::{NEW, OLD};
use crate::json::{Kind, NodeId, ROOT, Tree, canonical, string};
use crate::rules::Path;

/// Empty only if the two have the same canonical text.
pub fn compare(old: &Tree, new: &Tree) -> Vec<ValueChange> {
    let mut walk = ValueWalk {
        trees: [old, new],
        path: String::new(),
        changes: Vec::new(),
    };
    walk.compare([Some(ROOT); 2]);
    walk.changes
}

pub fn json_text(tree: &Tree, node: NodeId) -> String {
    let mut text = Vec::with_capacity(tree.raw(node).len());
    tree.write_compact(node, &mut text);
    String::from_utf8(text).unwrap_or_else(|odd| string::readable(odd.as_bytes()).into_owned())
}

/// As in a rule's path, and in quotes if it could be taken for a place in a list.
pub fn key_text(key: &[u8]) -> String {
    if key.iter().any(|byte| b"[]=".contains(byte)) {
        return string::quoted(key);
    }
    Path::of_keys([key]).to_string()
}

/// A value's node in each version that has it.
type NodePair = [Option<NodeId>; 2];

struct ValueWalk<'t> {
    trees: [&'t Tree; 2],
    /// Where the walk is.
    path: String,
    changes: Vec<ValueChange>,
}

impl ValueWalk<'_> {
    fn compare(&mut self, nodes: NodePair) {
        let [old_tree, new_tree] = self.trees;
        if let [Some(old), Some(new)] = nodes {
            match [old_tree.kind(old), new_tree.kind(new)] {
                [Kind::Object, Kind::Object] => return self.compare_objects([old, new]),
                [Kind::Array, Kind::Array] => return self.compare_lists([old, new]),
                _ if canonical(old_tree, old) == canonical(new_tree, new) => return,
                _ => {}
            }
        }
        self.record_values(nodes);
    }

    /// Most values are written alike in both versions, so their path is not made.
    fn descend(&mut self, nodes: NodePair, step: impl FnOnce(&mut String)) {
        let [old, new] = [OLD, NEW].map(|side| nodes[side].map(|node| self.trees[side].raw(node)));
        if old != new {
            let length = self.path.len();
            step(&mut self.path);
            self.compare(nodes);
            self.path.truncate(length);
        }
    }

    fn record_values(&mut self, nodes: NodePair) {
        let texts = [OLD, NEW].map(|side| Some(json_text(self.trees[side], nodes[side]?)));
        self.record("", texts);
    }

    fn record(&mut self, path_end: &str, [old, new]: [Option<String>; 2]) {
        let mut path = [&self.path, path_end].concat();
        if path.is_empty() {
            path.push('.');
        }
        let path = Some(path);
        self.changes.push(ValueChange { path, old, new });
    }

    fn compare_objects(&mut self, objects: [NodeId; 2]) {
        let trees = self.trees;
        let [mut old, mut new] =
            [OLD, NEW].map(|side| trees[side].children(objects[side]).peekable());
        // The keys are mostly in the same order, and then need no look-up.
        while let (Some(&before), Some(&after)) = (old.peek(), new.peek())
            && trees[OLD].key(before) == trees[NEW].key(after)
        {
            self.compare_members(trees[OLD].key(before), [old.next(), new.next()]);
        }
        let mut others: IndexMap<&[u8], NodePair, foldhash::fast::RandomState> =
            IndexMap::default();
        for (side, members) in [old, new].into_iter().enumerate() {
            for member in members {
                others.entry(trees[side].key(member)).or_default()[side] = Some(member);
            }
        }
        for (key, members) in others {
            self.compare_members(key, members);
        }
    }

    fn compare_members(&mut self, key: &[u8], members: NodePair) {
        self.descend(members, |path| {
            if !path.is_empty() {
                path.push('.');
            }
            path.push_str(&key_text(key));
        });
    }

    fn compare_lists(&mut self, lists: [NodeId; 2]) {
        let elements = match_elements(self.trees, lists);
        let [old_tree, new_tree] = self.trees;
        for (position, old) in elements[OLD].iter().enumerate() {
            if old.partner.is_none() {
                let step = |path: &mut String| add_place(old_tree, old, position, path);
                self.descend([Some(old.node), None], step);
            }
        }
        for (position, new) in elements[NEW].iter().enumerate() {
            let old = new.partner.map(|partner| elements[OLD][partner].node);
            let step = |path: &mut String| add_place(new_tree, new, position, path);
            self.descend([old, Some(new.node)], step);
        }
        if !elements[NEW]
            .iter()
            .filter_map(|new| new.partner)
            .is_sorted()
        {
            self.record_order(lists, &elements);
        }
    }

    /// A new order is one change: of the ids of the elements that stay, or else of the whole list.
    fn record_order(&mut self, lists: [NodeId; 2], elements: &[Vec<Element>; 2]) {
        let ids = elements.each_ref().map(|list| {
            let staying = list.iter().filter(|element| element.partner.is_some());
            staying
                .map(|element| element.id)
                .collect::<Option<Vec<_>>>()
        });
        let [Some(old), Some(new)] = ids else {
            return self.record_values(lists.map(Some));
        };
        let field = key_text(self.trees[NEW].key(new[0]));
        let texts = [(OLD, old), (NEW, new)].map(|(side, ids)| {
            let texts = Vec::from_iter(ids.into_iter().map(|id| json_text(self.trees[side], id)));
            Some(format!("[{}]", texts.join(",")))
        });
        self.record(&format!("[*].{field}"), texts);
    }
}

fn add_place(tree: &Tree, element: &Element, position: usize, path: &mut String) {
    let place = match element.id {
        Some(id) => format!("[{}={}]", key_text(tree.key(id)), json_text(tree, id)),
        None => format!("[{position}]"),
    };
    path.push_str(&place);
}
