//! Stage 2: from a document's text to its value, its canonical text and what identifies it.

mod canon;
mod difference;
pub mod identity;
mod newest;
mod reshape;

pub use canon::{Canon, canonical};
pub use difference::differences;
pub use newest::Recency;
pub use reshape::{Reshaper, write_without};

use crate::json::{Kind, NodeId, ROOT, Tree};
use crate::rules::{Path, Step};

/// The values that a later use of the same key overrules, each with its path, as JSON text.
pub fn overruled_values(tree: &Tree) -> Vec<(Path, Vec<u8>)> {
    fn collect(tree: &Tree, node: NodeId, path: &mut Path, found: &mut Vec<(Path, Vec<u8>)>) {
        let is_object = tree.kind(node) == Kind::Object;
        for child in tree.written_children(node) {
            path.steps.extend(is_object.then(|| Step::Key(tree.key(child).to_vec())));
            if tree.is_shadowed(child) {
                found.push((path.clone(), tree.raw(child).to_vec()));
            } else {
                collect(tree, child, path, found);
            }
            path.steps.truncate(path.steps.len() - usize::from(is_object));
        }
    }
    let mut found = Vec::new();
    if tree.has_repeated_keys() {
        collect(tree, ROOT, &mut Path::default(), &mut found);
    }
    found
}

/// The path of the longest array of objects in a document that is little more than its wrapper.
pub fn wrapped_records(tree: &Tree) -> Option<Path> {
    let mut path = Path::default();
    let mut node = ROOT;
    while tree.kind(node) == Kind::Object {
        let holds_records = |&member: &NodeId| {
            tree.subtree(member).any(|inner| {
                tree.kind(inner) == Kind::Array
                    && tree.children(inner).next().is_some_and(|first| tree.kind(first) == Kind::Object)
            })
        };
        node = tree.children(node).filter(holds_records).max_by_key(|&member| tree.raw(member).len())?;
        path.steps.push(Step::Key(tree.key(node).to_vec()));
    }
    (node != ROOT && tree.raw(node).len() * 4 >= tree.raw(ROOT).len()).then_some(path)
}
