//! The canonical text: RFC 8785, with numbers laid out from their exact digits.

use std::ops::Range;

use super::number;
use super::tree::{HAS_EXPONENT, HAS_VALUE, IS_CANONICAL, Kind, NodeId, ROOT, Tree, TreeNode};
use crate::base::error::{Error, Result};

/// Where each node of a document lies in its canonical text, so that the text is written once.
#[derive(Debug, Default)]
pub struct Canon {
    start: usize,
    /// From `start`.
    ranges: Vec<Range<u32>>,
}

impl Canon {
    /// Appends the document's canonical text to `out`.
    pub fn write(&mut self, tree: &Tree, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        self.start = start;
        self.ranges.resize(tree.node_count(), 0..0);
        write(tree, ROOT, out, &mut |node, range| {
            self.ranges[node] = (range.start - start) as u32..(range.end - start) as u32;
        });
        if out.len() - start > u32::MAX as usize {
            return Err(Error::input(
                "with its numbers written out, this document is larger than 4 GiB",
            ));
        }
        Ok(())
    }

    #[inline]
    pub fn range(&self, node: NodeId) -> Range<usize> {
        let range = &self.ranges[node];
        self.start + range.start as usize..self.start + range.end as usize
    }
}

/// The canonical text of one value.
pub fn canonical(tree: &Tree, node: NodeId) -> Vec<u8> {
    let mut out = Vec::new();
    write_canonical(tree, node, &mut out);
    out
}

pub fn write_canonical(tree: &Tree, node: NodeId, out: &mut Vec<u8>) {
    write(tree, node, out, &mut |_, _| {});
}

#[inline(always)]
fn write(
    tree: &Tree,
    node: NodeId,
    out: &mut Vec<u8>,
    written: &mut impl FnMut(NodeId, Range<usize>),
) {
    let start = out.len();
    match tree.kind(node) {
        Kind::Object | Kind::Array => write_container(tree, node, out, written),
        kind @ (Kind::Integer | Kind::Decimal) if !is_canonical_number(tree, node, kind) => {
            number::write_canonical(tree.raw(node), kind, out)
        }
        _ => tree.write_scalar(node, out),
    }
    written(node, start..out.len());
}

#[inline(always)]
fn is_canonical_number(tree: &Tree, node: NodeId, kind: Kind) -> bool {
    tree.nodes[node].flags & HAS_EXPONENT == 0
        && number::is_canonical_without_exponent(tree.raw(node), kind)
}

/// Where a member stands in the tree's text, from its key to the end of its value, if all that is canonical already.
#[inline(always)]
fn canonical_member(tree: &Tree, member: NodeId) -> Option<Range<usize>> {
    let TreeNode {
        kind,
        flags,
        key,
        raw,
        ..
    } = tree.nodes[member];
    let whole = (key.start as usize).wrapping_sub(1)..raw.end as usize;
    if flags & IS_CANONICAL != 0 {
        return Some(whole);
    }
    let is_canonical = match kind {
        Kind::Object | Kind::Array => false,
        Kind::Integer | Kind::Decimal => is_canonical_number(tree, member, kind),
        _ => true,
    };
    let has_no_space = raw.start == key.end + 2;
    (is_canonical && flags & !HAS_VALUE == 0 && has_no_space).then_some(whole)
}

fn write_container(
    tree: &Tree,
    node: NodeId,
    out: &mut Vec<u8>,
    written: &mut impl FnMut(NodeId, Range<usize>),
) {
    let closer = if tree.kind(node) == Kind::Object {
        out.push(b'{');
        for member in tree.sorted_members(node) {
            if let Some(text) = canonical_member(tree, member) {
                tree.copy_text(text, out);
                written(member, out.len() - tree.raw_range(member).len()..out.len());
            } else {
                tree.write_key(member, out);
                out.push(b':');
                write(tree, member, out, written);
            }
            out.push(b',');
        }
        b'}'
    } else {
        out.push(b'[');
        for element in tree.written_children(node) {
            write(tree, element, out, written);
            out.push(b',');
        }
        b']'
    };
    out.pop_if(|last| *last == b',');
    out.push(closer);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn documents_have_one_canonical_text() {
        for (text, expected) in [
            (
                r#" { "b" : [ 1.0, -0, {} , [] ], "a" : null } "#,
                r#"{"a":null,"b":[1,0,{},[]]}"#,
            ),
            (r#""\u0041\/\u000a\u001F\u007f""#, "\"A/\\n\\u001f\u{7f}\""),
            (r#"["\uD83C","\ud83c\udf31"]"#, r#"["\ud83c","🌱"]"#),
            (r#"{"a":1,"\u0061":2}"#, r#"{"a":2}"#),
            ("[NaN,-Infinity]", "[NaN,-Infinity]"),
            // UTF-16 puts a surrogate pair before U+FB33, where UTF-8 would put it after.
            (
                r#"{"\ufb33":1,"🌱":2,"é":3,"z":4,"":5}"#,
                "{\"\":5,\"z\":4,\"é\":3,\"🌱\":2,\"\u{fb33}\":1}",
            ),
            (
                r#"{"long_key_b":1,"long_key_a":2,"a\u0000":3,"a":4}"#,
                r#"{"a":4,"a\u0000":3,"long_key_a":2,"long_key_b":1}"#,
            ),
        ] {
            let mut tree = Tree::default();
            tree.parse(text.as_bytes()).unwrap();
            assert_eq!(String::from_utf8(canonical(&tree, ROOT)).unwrap(), expected);
        }
    }
}
