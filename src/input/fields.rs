//! Fields that join a document from outside it: from its path, its line, its wrapper, or the key that it stood under.

use super::reading::{Frame, Sink};
use crate::base::error::Result;
use crate::json::{Kind, NodeId, ROOT, Tree, string};
use crate::rules::free_name;

/// Writes `document` with fields in front of its own. One that is no object goes under `value`.
///
/// `write_value` gives the JSON of each field's value.
pub fn write_with_fields(
    fields: &[(impl AsRef<[u8]>, &[u8])],
    write_value: impl Fn(&[u8], &mut Vec<u8>),
    tree: &Tree,
    document: NodeId,
    out: &mut Vec<u8>,
) {
    let start = out.len();
    for (name, value) in fields {
        out.push(if out.len() == start { b'{' } else { b',' });
        string::write_quoted(name.as_ref(), out);
        out.push(b':');
        write_value(value, out);
    }
    let own = tree.raw(document);
    if out.len() == start {
        out.extend_from_slice(own);
    } else if tree.kind(document) == Kind::Object {
        out.extend(tree.children(document).next().map(|_| b','));
        out.extend_from_slice(&own[1..]);
    } else {
        out.extend_from_slice(br#","value":"#);
        out.extend_from_slice(own);
        out.push(b'}');
    }
}

/// The value that `write_with_fields` gives this name anyway.
pub fn own_field(tree: &Tree, document: NodeId, name: &[u8]) -> Option<NodeId> {
    match tree.kind(document) {
        Kind::Object => tree.get(document, name),
        _ => (name == b"value").then_some(document),
    }
}

/// `wanted`, with a number if the document or one of the `earlier` fields has that name.
pub fn free_field_name(wanted: &str, document: &Tree, earlier: &[(Vec<u8>, &[u8])]) -> Vec<u8> {
    free_name(wanted.as_bytes(), |name| {
        own_field(document, ROOT, name).is_some() || earlier.iter().any(|(taken, _)| taken == name)
    })
}

/// Passes frames on with more fields. Those are then part of the text, by which an unchanged document is known.
#[derive(Default)]
pub struct FieldAdder {
    tree: Tree,
    text: Vec<u8>,
}

impl FieldAdder {
    /// `write` gives the new text of each value.
    pub fn pass(
        &mut self,
        frame: Frame,
        sink: &mut Sink,
        write: &mut dyn FnMut(&Tree, &mut Vec<u8>),
    ) -> Result<()> {
        frame.each_value(&mut self.tree, sink, &mut |tree, value, sink| {
            self.text.clear();
            write(tree, &mut self.text);
            let text = &self.text;
            sink(Frame { text, ..value })
        })?;
        Ok(())
    }
}
