//! For composing JSON text in which every item is followed by a comma.

use crate::json::{NodeId, Tree, string};

/// Ends an array or an object.
pub fn close(closer: u8, out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(closer);
}

/// Appends a member whose value is this JSON text.
pub fn write_member(key: &[u8], value: &[u8], out: &mut Vec<u8>) {
    string::write_quoted(key, out);
    out.push(b':');
    out.extend_from_slice(value);
    out.push(b',');
}

/// Appends an object with this one member.
pub fn write_wrapped(key: &[u8], value: &[u8], out: &mut Vec<u8>) {
    out.push(b'{');
    write_member(key, value, out);
    close(b'}', out);
}

pub fn copy_member(tree: &Tree, member: NodeId, out: &mut Vec<u8>) {
    write_member(tree.key(member), tree.raw(member), out);
}

/// Whether an object repeats a key. A rule that takes it apart would lose the earlier value.
pub fn repeats_a_key(tree: &Tree, object: NodeId) -> bool {
    tree.has_repeated_keys()
        && tree
            .written_children(object)
            .any(|member| tree.is_shadowed(member))
}
