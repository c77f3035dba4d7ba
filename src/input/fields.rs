//! Fields that join a document from outside it: from its path, its line, its wrapper, or the key that it stood under.

use super::reading::{Frame, Sink};
use crate::base::error::Result;
use crate::json::{Kind, NodeId, ROOT, Tree, position_after, string};

/// Writes `document` with string fields in front of its own. One that is no object goes under `value`.
pub fn write_with_fields<'f>(
    fields: impl IntoIterator<Item = (&'f str, &'f [u8])>,
    tree: &Tree,
    document: NodeId,
    out: &mut Vec<u8>,
) {
    write_with_values(fields, string::write_quoted, tree, document, out);
}

/// The same, for fields of any type. `write_value` gives the JSON of each.
pub fn write_with_values<'f>(
    fields: impl IntoIterator<Item = (&'f str, &'f [u8])>,
    write_value: impl Fn(&[u8], &mut Vec<u8>),
    tree: &Tree,
    document: NodeId,
    out: &mut Vec<u8>,
) {
    let start = out.len();
    for (name, value) in fields {
        out.push(if out.len() == start { b'{' } else { b',' });
        string::write_quoted(name.as_bytes(), out);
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
pub fn own_field(tree: &Tree, document: NodeId, name: &str) -> Option<NodeId> {
    match tree.kind(document) {
        Kind::Object => tree.get(document, name.as_bytes()),
        _ => (name == "value").then_some(document),
    }
}

/// `name`, `name_2`, `name_3` and so on, without those that the document has.
pub fn free_names(name: &str, document: &Tree) -> impl Iterator<Item = String> {
    let numbered = (2..).map(move |number| format!("{name}_{number}"));
    std::iter::once(name.to_owned())
        .chain(numbered)
        .filter(|name| own_field(document, ROOT, name).is_none())
}

/// Passes frames on with more fields. Those are then part of the text, by which an unchanged document is known.
#[derive(Default)]
pub struct FieldAdder {
    tree: Tree,
    text: Vec<u8>,
}

impl FieldAdder {
    /// `write` gives the new text of each value. A bad frame goes on as it is, so that its error has its true place.
    pub fn pass(
        &mut self,
        frame: Frame,
        sink: &mut Sink,
        write: &mut dyn FnMut(&Tree, &mut Vec<u8>),
    ) -> Result<()> {
        if frame.fault.is_some() {
            return sink(frame);
        }
        if self.tree.parse_document(frame.text).is_ok() {
            self.text.clear();
            write(&self.tree, &mut self.text);
            return sink(Frame {
                text: &self.text,
                ..frame
            });
        }
        let Ok(values) = self.tree.split_sequence(frame.text) else {
            return sink(frame);
        };
        let mut place = (frame.line, frame.column.unwrap_or(1));
        let mut previous = 0;
        for value in values {
            place = position_after(&frame.text[previous..value.start], place.0, place.1);
            previous = value.start;
            let single = Frame {
                text: &frame.text[value],
                line: place.0,
                column: frame.column.map(|_| place.1),
                fault: None,
            };
            self.pass(single, sink, write)?;
        }
        Ok(())
    }
}
