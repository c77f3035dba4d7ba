//! `--require`: the fields that every document must have.

use super::identity::is_missing;
use crate::json::{Kind, NodeId, ROOT, Tree};
use crate::rules::path::{Path, Step};

/// What is wrong with a required field, if anything. Where its path passes through an array, each element needs it.
pub fn violation(tree: &Tree, path: &Path) -> Option<String> {
    let lack = lack(tree, ROOT, &path.steps)?;
    Some(format!("the required field {path} is {lack}"))
}

fn lack(tree: &Tree, node: NodeId, steps: &[Step]) -> Option<&'static str> {
    let [Step::Key(key), rest @ ..] = steps else {
        return is_missing(tree, node).then_some("null");
    };
    if tree.kind(node) == Kind::Array {
        return tree.children(node).find_map(|item| lack(tree, item, steps));
    }
    match tree.get(node, key) {
        Some(member) => lack(tree, member, rest),
        None => Some("missing"),
    }
}
