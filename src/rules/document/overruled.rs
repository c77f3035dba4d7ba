//! The earlier values of a key that one object repeats.

use crate::json::{Kind, NodeId, ROOT, Tree};
use crate::rules::path::{Path, Step};

/// The values that a later use of the same key overrules, each with its path, as JSON text.
pub type Overruled = Vec<(Path, Vec<u8>)>;

pub fn overruled_values(tree: &Tree) -> Overruled {
    fn collect(tree: &Tree, node: NodeId, path: &mut Path, found: &mut Overruled) {
        let is_object = tree.kind(node) == Kind::Object;
        for child in tree.written_children(node) {
            path.steps
                .extend(is_object.then(|| Step::Key(tree.key(child).to_vec())));
            if tree.is_shadowed(child) {
                found.push((path.clone(), tree.raw(child).to_vec()));
            } else {
                collect(tree, child, path, found);
            }
            path.steps
                .truncate(path.steps.len() - usize::from(is_object));
        }
    }
    let mut found = Vec::new();
    if tree.has_repeated_keys() {
        collect(tree, ROOT, &mut Path::default(), &mut found);
    }
    found
}
