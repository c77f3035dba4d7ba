//! What Debezium writes in place of a large value that an update has left unchanged.

use crate::json::{Kind, NodeId, ROOT, Tree, number};
use crate::rules::choices::Envelope;
use crate::rules::set::Rules;

const PLACEHOLDER: &str = "__debezium_unavailable_value";

/// As text, as bytes in base64 and in hex, as the UUID that is named after it, and as an `hstore` in JSON.
const STRINGS: [&str; 5] = [
    PLACEHOLDER,
    "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==",
    "5f5f646562657a69756d5f756e617661696c61626c655f76616c7565",
    "b68a35a7-17ad-35b3-af2a-ae46edb4545a",
    r#"{"__debezium_unavailable_value":"__debezium_unavailable_value"}"#,
];

/// Whether a table's documents are change events, with the envelope or taken out of it by the connector.
pub fn is_change_feed(rules: &Rules) -> bool {
    let has_order_or_deletions = rules.newest.is_some() || rules.deleted.is_some();
    !rules.key.is_empty() && (rules.envelope == Some(Envelope::Debezium) || has_order_or_deletions)
}

/// Whether a value is the placeholder, in the form that it takes for any type of column.
pub fn is_placeholder(tree: &Tree, node: NodeId) -> bool {
    let is_string_form = |node| {
        tree.kind(node) == Kind::String
            && STRINGS
                .iter()
                .any(|form| form.as_bytes() == tree.string(node))
    };
    let is_byte = |(element, byte): (NodeId, u8)| {
        matches!(tree.kind(element), Kind::Integer | Kind::Decimal)
            && number::to_whole(tree.raw(element)) == Some(byte.into())
    };
    match (tree.kind(node), tree.subtree(node).len() - 1) {
        (Kind::Array, 1) => is_string_form(node + 1),
        (Kind::Array, length) if length == PLACEHOLDER.len() => {
            tree.children(node).zip(PLACEHOLDER.bytes()).all(is_byte)
        }
        (Kind::Object, 1) => tree.key(node + 1) == PLACEHOLDER.as_bytes(),
        _ => is_string_form(node),
    }
}

/// Some of a row's fields, or all, may be under `after`.
pub fn row_fields(tree: &Tree) -> impl Iterator<Item = NodeId> {
    let objects = [ROOT].into_iter().chain(tree.get(ROOT, b"after"));
    objects
        .filter(|&node| tree.kind(node) == Kind::Object)
        .flat_map(|object| tree.children(object))
}

pub fn has_placeholder(tree: &Tree) -> bool {
    row_fields(tree).any(|field| is_placeholder(tree, field))
}
