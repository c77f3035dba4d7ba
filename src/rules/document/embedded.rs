//! Values that are held in strings, as JSON or as Python literals. Each function gives JSON text.

use crate::json::{Kind, ROOT, SyntaxError, Tree, python_to_json};

/// Any value. The error is the one that reading it as JSON gave.
pub fn value(text: &[u8]) -> Result<Vec<u8>, SyntaxError> {
    let mut tree = Tree::default();
    match tree.parse(text) {
        Ok(()) => Ok(tree.raw(ROOT).to_vec()),
        Err(error) => python_to_json(text).map_err(|_| error),
    }
}

/// An object or an array that is written as JSON.
pub fn json_container(text: &[u8]) -> Option<Vec<u8>> {
    let mut tree = Tree::default();
    let is_container = opens_container(text) && tree.parse(text).is_ok();
    is_container.then(|| tree.raw(ROOT).to_vec())
}

/// An object or an array, also if it has been made a string more than once.
pub fn container(text: &[u8]) -> Option<Vec<u8>> {
    if opens_container(text) {
        return value(text).ok();
    }
    let [b'"', b'{' | b'[' | b'\\', ..] = text else {
        return None;
    };
    let mut tree = Tree::default();
    tree.parse(text).ok()?;
    (tree.kind(ROOT) == Kind::String).then(|| container(tree.string(ROOT)))?
}

fn opens_container(text: &[u8]) -> bool {
    matches!(text.trim_ascii_start(), [b'{' | b'[', ..])
}
