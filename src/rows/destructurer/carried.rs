//! Finds the fields of a document that the `carry` rules copy.

use crate::json::{Kind, NodeId, ROOT, Tree};
use crate::rules::Step;
use crate::schema::plan::Plan;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct CarriedField {
    /// The value whose child rows get the copy: the element of the last array on the path, or else the document.
    pub scope: NodeId,
    /// The rule's position.
    pub rule: usize,
    pub node: NodeId,
}

/// Leaves the carried fields of a document in `found`, in order.
pub fn find_carried(plan: &Plan, tree: &Tree, found: &mut Vec<CarriedField>) {
    found.clear();
    for (rule, path) in plan.rules.carry.iter().enumerate() {
        let start = CarriedField {
            scope: ROOT,
            rule,
            node: ROOT,
        };
        follow(tree, &path.steps, start, found);
    }
    found.retain(|field| field.scope == ROOT || !plan.carries_only_from_documents);
    found.sort_unstable();
}

fn follow(tree: &Tree, steps: &[Step], at: CarriedField, found: &mut Vec<CarriedField>) {
    let [Step::Key(key), rest @ ..] = steps else {
        return found.push(at);
    };
    if tree.kind(at.node) == Kind::Array {
        for node in tree.children(at.node) {
            let element = CarriedField {
                scope: node,
                node,
                ..at
            };
            follow(tree, steps, element, found);
        }
    } else if let Some(node) = tree.get(at.node, key) {
        follow(tree, rest, CarriedField { node, ..at }, found);
    }
}
