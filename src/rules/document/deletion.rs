//! `--deleted`: the documents that only say that their key is gone.

use super::identity::is_missing;
use crate::json::{Kind, ROOT, Tree, number};
use crate::rules::setting::Setting;

/// The spellings by which a mark with no value of its own says no.
const NO: [&[u8]; 6] = [b"", b"null", b"false", b"f", b"no", b"n"];

/// The `null` that follows a deletion in a Kafka topic. It has no key, and so deletes nothing.
pub fn is_tombstone(tree: &Tree) -> bool {
    tree.kind(ROOT) == Kind::Null
}

pub fn is_deletion(tree: &Tree, mark: &Setting) -> bool {
    let Some(node) = mark.path.find(tree) else {
        return is_tombstone(tree);
    };
    let text = match tree.kind(node) {
        Kind::String => tree.string(node),
        Kind::Array | Kind::Object if tree.subtree(node).len() == 1 => b"",
        _ => tree.raw(node),
    };
    if let Some(value) = &mark.value {
        return text == value.as_bytes();
    }
    let is_zero = number::kind_of(text).is_some() && number::compare(text, b"0").is_eq();
    let is_absent = is_missing(tree, node) || text == b"NaN";
    !is_zero && !is_absent && !NO.iter().any(|no| no.eq_ignore_ascii_case(text))
}
