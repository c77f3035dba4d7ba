//! A change event that has been completed from other versions. Those have been through the rules, and a digest must
//! not be masked again, so it goes on in a wrapper that the rules only take off.

use super::writing::write_wrapped;
use crate::json::{NodeId, ROOT, Tree};

/// No connector writes it.
const KEY: &[u8] = b"\0row";

pub fn wrap(document: &[u8]) -> Vec<u8> {
    let mut wrapped = Vec::new();
    write_wrapped(KEY, document, &mut wrapped);
    wrapped
}

pub fn inside(tree: &Tree) -> Option<NodeId> {
    tree.get(ROOT, KEY)
}
