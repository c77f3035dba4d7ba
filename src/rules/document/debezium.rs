//! `--envelope debezium`: a change event becomes the row that it is about.

use super::writing::{close, copy_member};
use crate::json::{Kind, NodeId, ROOT, Tree};

/// The fields of `source` that give an event's place in the database's log, the most significant first.
/// Each connector has a few of them.
pub const LOG_POSITION: [&str; 12] = [
    "commit_lsn",
    "change_lsn",
    "event_serial_no",
    "lsn",
    "commit_scn",
    "scn",
    "rs_id",
    "ssn",
    "file",
    "pos",
    "row",
    "ts_ns",
];

/// Those fields of `LOG_POSITION` that a document has, if it is an event or the row that one has become.
pub fn log_position(tree: &Tree) -> impl Iterator<Item = (&'static str, NodeId)> {
    let event = event_in(tree, ROOT);
    let source = tree
        .get(event, b"op")
        .and_then(|_| tree.get(event, b"source"));
    LOG_POSITION
        .into_iter()
        .filter_map(move |name| Some((name, tree.get(source?, name.as_bytes())?)))
}

/// The event itself, which a message may wrap together with its schema.
pub fn event_in(tree: &Tree, message: NodeId) -> NodeId {
    let is_wrapper = |member| matches!(tree.key(member), b"schema" | b"payload");
    match tree.get(message, b"payload") {
        Some(payload) if tree.children(message).all(is_wrapper) => payload,
        _ => message,
    }
}

/// Writes the row's fields, and then the event's own, such as `op`. A field of the row that has the name of one
/// of those goes under `after`. A tombstone is written as `null`. `None` if it is no event with a row.
pub fn write_row(tree: &Tree, message: NodeId, out: &mut Vec<u8>) -> Option<()> {
    let event = event_in(tree, message);
    if tree.kind(event) == Kind::Null {
        out.extend_from_slice(b"null");
        return Some(());
    }
    let side: &[u8] = match tree.raw(tree.get(event, b"op")?) {
        br#""d""# => b"before",
        br#""c""# | br#""r""# | br#""u""# => b"after",
        _ => return None,
    };
    let row = tree.get(event, side)?;
    if tree.kind(row) != Kind::Object {
        return None;
    }
    let is_side = |member| matches!(tree.key(member), b"before" | b"after");
    let mut clashing = Vec::new();
    out.push(b'{');
    for field in tree.written_children(row) {
        if is_side(field) || tree.get(event, tree.key(field)).is_some() {
            copy_member(tree, field, &mut clashing);
        } else {
            copy_member(tree, field, out);
        }
    }
    if !clashing.is_empty() {
        out.extend_from_slice(br#""after":{"#);
        out.extend(clashing);
        close(b'}', out);
        out.push(b',');
    }
    for member in tree.written_children(event) {
        if !is_side(member) {
            copy_member(tree, member, out);
        }
    }
    close(b'}', out);
    Some(())
}
