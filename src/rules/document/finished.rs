//! A document that has been completed from other versions. Those have been through the rules, and a digest must
//! not be masked again, so it goes on in a wrapper that the rules only take off.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use super::writing::write_wrapped;
use crate::json::{NodeId, ROOT, Tree};

/// It is random, so that no input can get past the rules with it.
static KEY: LazyLock<String> =
    LazyLock::new(|| format!("patched-{:x}", RandomState::new().hash_one(0)));

pub fn wrap(document: &[u8]) -> Vec<u8> {
    let mut wrapped = Vec::new();
    write_wrapped(KEY.as_bytes(), document, &mut wrapped);
    wrapped
}

/// The document of a text that may have the wrapper, for a message.
pub fn without_wrapper(text: &[u8]) -> &[u8] {
    let opening = format!("{{\"{}\":", *KEY);
    let rest = text.strip_prefix(opening.as_bytes());
    rest.and_then(|rest| rest.strip_suffix(b"}"))
        .unwrap_or(text)
}

#[inline]
pub fn inside(tree: &Tree) -> Option<NodeId> {
    let first = tree.children(ROOT).next();
    first.filter(|&member| tree.key(member) == KEY.as_bytes())
}
