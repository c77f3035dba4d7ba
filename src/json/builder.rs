//! Writes a value's text together with the nodes that parsing it would give, for a writer that knows them anyway.

use std::ops::Range;

use super::diagnose::SyntaxError;
use super::fixed_members::{FixedMembers, KEY_BLOCK};
use super::limits::{MAX_DEPTH, MAX_DOCUMENT};
use super::span::Span;
use super::specials::plain_length;
use super::tree::{HAS_EXPONENT, HAS_VALUE, IS_CANONICAL, Kind, Tree, TreeNode};
use super::{number, printing, string};
use crate::base::value::append_block;

/// The text of a document, and its nodes if they are known.
pub struct DocumentText<'a> {
    pub text: &'a [u8],
    outline: Option<&'a mut Outline>,
}

#[cfg(test)]
impl DocumentText<'_> {
    pub fn has_nodes(&self) -> bool {
        self.outline.is_some()
    }
}

impl<'a, T: AsRef<[u8]> + ?Sized> From<&'a T> for DocumentText<'a> {
    fn from(text: &'a T) -> Self {
        let text = text.as_ref();
        Self {
            text,
            outline: None,
        }
    }
}

/// What a tree has beside its source text.
#[derive(Default)]
struct Outline {
    nodes: Vec<TreeNode>,
    sorted: Vec<u32>,
    /// The content of the strings that have escapes, and their nodes.
    decoded: Vec<u8>,
    escaped: Vec<u32>,
}

/// Its writing methods each add one value.
#[derive(Default)]
pub struct TreeBuilder {
    text: Vec<u8>,
    outline: Outline,
    depth: usize,
    /// The nodes are not those of the text.
    needs_parsing: bool,
    checker: Tree,
}

impl TreeBuilder {
    pub fn clear(&mut self) {
        self.text.clear();
        self.outline.nodes.clear();
        self.outline.sorted.clear();
        self.outline.decoded.clear();
        self.outline.escaped.clear();
        self.needs_parsing = false;
    }

    /// The value since `clear`. Its nodes are given only once, since a tree takes them away.
    pub fn written(&mut self) -> DocumentText<'_> {
        let is_whole = !self.needs_parsing && self.text.len() <= MAX_DOCUMENT;
        self.needs_parsing = true;
        DocumentText {
            text: &self.text,
            outline: is_whole.then_some(&mut self.outline),
        }
    }

    pub fn into_text(self) -> Vec<u8> {
        self.text
    }

    /// For a value that is written as text alone. The whole document is then parsed.
    pub fn unparsed(&mut self) -> &mut Vec<u8> {
        self.needs_parsing = true;
        &mut self.text
    }

    /// Like `unparsed`, with a tree in which to try the value first.
    pub fn unparsed_and_checker(&mut self) -> (&mut Vec<u8>, &mut Tree) {
        self.needs_parsing = true;
        (&mut self.text, &mut self.checker)
    }

    #[inline(always)]
    pub fn null(&mut self) {
        let start = self.text.len();
        self.text.extend_from_slice(b"null");
        self.add_node(Kind::Null, IS_CANONICAL, start..start + 4, Span::default());
    }

    #[inline(always)]
    pub fn boolean(&mut self, value: bool) {
        // With no branch, since the processor cannot foresee which it is.
        let (kind, word) =
            [(Kind::False, b"false   "), (Kind::True, b"true    ")][usize::from(value)];
        let (start, length) = (self.text.len(), 5 - usize::from(value));
        append_block(&mut self.text, word, length);
        self.add_node(kind, IS_CANONICAL, start..start + length, Span::default());
    }

    #[inline(always)]
    pub fn integer(&mut self, value: i64) {
        let start = self.text.len();
        printing::write_integer(value, &mut self.text);
        let (flags, content) = (HAS_VALUE | IS_CANONICAL, Span::from_bits(value as u64));
        self.add_node(Kind::Integer, flags, start..self.text.len(), content);
    }

    #[inline(always)]
    pub fn real(&mut self, value: f64) {
        let start = self.text.len();
        let mut flags = HAS_VALUE;
        if !printing::write_short_real(value, &mut self.text) {
            if !value.is_finite() {
                return self.number(|text| printing::write_real(value, text));
            }
            printing::write_real(value, &mut self.text);
            flags |= if printing::has_exponent(value) {
                HAS_EXPONENT
            } else {
                0
            };
        }
        let content = Span::from_bits(value.to_bits());
        self.add_node(Kind::Decimal, flags, start..self.text.len(), content);
    }

    /// `write` appends a JSON number, `NaN` or an infinity.
    #[inline(always)]
    pub fn number(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.text.len();
        write(&mut self.text);
        let (kind, flags) = match number::scan_with_exponent(&self.text[start..]) {
            Some((kind, _, has_exponent)) => (kind, if has_exponent { HAS_EXPONENT } else { 0 }),
            None => (Kind::NonFinite, 0),
        };
        self.add_node(kind, flags, start..self.text.len(), Span::default());
    }

    /// `write` appends a content that needs no escape.
    #[inline(always)]
    pub fn plain_string(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.text.len();
        self.text.push(b'"');
        write(&mut self.text);
        let content = Span::new(start + 1, self.text.len());
        self.text.push(b'"');
        self.add_node(Kind::String, IS_CANONICAL, start..self.text.len(), content);
    }

    /// The string at `range`. It is written sooner if other bytes follow it.
    #[inline(always)]
    pub fn string(&mut self, bytes: &[u8], range: Range<usize>) {
        let length = range.end - range.start;
        let rest = &bytes[range.start..];
        if let Some(block) = rest.first_chunk::<32>()
            && length <= plain_length(block)
        {
            self.short_string(block, length)
        } else if let Some(block) = rest.first_chunk::<64>()
            && length <= plain_length(block)
        {
            self.short_string(block, length)
        } else {
            self.any_string(&bytes[range])
        }
    }

    /// The first `length` bytes of the block, which need no escape.
    #[inline(always)]
    fn short_string<const N: usize>(&mut self, block: &[u8; N], length: usize) {
        let start = self.text.len();
        let end = start + length + 2;
        assert!(length <= N);
        self.text.reserve(N + 2);
        // SAFETY: there is room for the block between two quotes, and all up to the second of these is written.
        unsafe {
            let room = self.text.as_mut_ptr().add(start);
            room.write(b'"');
            room.add(1).cast::<[u8; N]>().write(*block);
            room.add(1 + length).write(b'"');
            self.text.set_len(end);
        }
        let content = Span::new(start + 1, end - 1);
        self.add_node(Kind::String, IS_CANONICAL, start..end, content);
    }

    #[inline(never)]
    fn any_string(&mut self, content: &[u8]) {
        let start = self.text.len();
        self.plain_string(|text| string::write_escaped(content, text));
        if self.text.len() - start != content.len() + 2 {
            let (node, start) = (self.outline.nodes.len() - 1, self.outline.decoded.len());
            self.outline.decoded.extend_from_slice(content);
            self.outline.nodes[node].content = Span::new(start, self.outline.decoded.len());
            self.outline.escaped.push(node as u32);
        }
    }

    #[inline(always)]
    pub fn array(&mut self, elements: Range<usize>, write: impl Fn(usize, &mut Self)) {
        let node = self.open(Kind::Array, Span::default());
        // Taking back the last comma needs no branch on the length, which the processor cannot foresee.
        let last_commas = usize::from(!elements.is_empty());
        self.text.push(b'[');
        for element in elements {
            write(element, self);
            self.text.push(b',');
        }
        self.text.truncate(self.text.len() - last_commas);
        self.close(node, b']');
    }

    #[inline(always)]
    pub fn object<V>(&mut self, fixed: &FixedMembers<V>, write: impl Fn(&V, &mut Self)) {
        let first = self.outline.sorted.len();
        self.outline.sorted.resize(first + fixed.members.len(), 0);
        let node = self.open(Kind::Object, Span::new(first, self.outline.sorted.len()));
        self.needs_parsing |= !fixed.are_plain;
        for member in &fixed.members {
            let start = self.text.len();
            let end = start + member.start.len();
            if member.start.len() <= KEY_BLOCK {
                append_block(&mut self.text, &member.block, member.start.len());
            } else {
                self.text.extend_from_slice(&member.start);
            }
            let value = self.outline.nodes.len();
            self.outline.sorted[first + member.rank] = value as u32;
            write(&member.value, self);
            // A value that is only text has no node.
            if let Some(value) = self.outline.nodes.get_mut(value) {
                value.key = Span::new(start + 2, end - 2);
            }
        }
        if fixed.members.is_empty() {
            self.text.push(b'{');
        }
        self.close(node, b'}');
    }

    #[inline(always)]
    fn open(&mut self, kind: Kind, content: Span) -> usize {
        self.needs_parsing |= self.depth == MAX_DEPTH;
        self.depth += 1;
        self.add_node(kind, 0, self.text.len()..0, content);
        self.outline.nodes.len() - 1
    }

    #[inline(always)]
    fn close(&mut self, node: usize, closer: u8) {
        self.depth -= 1;
        self.text.push(closer);
        let end = self.outline.nodes.len() as u32;
        let node = &mut self.outline.nodes[node];
        node.raw.end = self.text.len() as u32;
        node.end = end;
    }

    #[inline(always)]
    fn add_node(&mut self, kind: Kind, flags: u8, raw: Range<usize>, content: Span) {
        self.outline.nodes.push(TreeNode {
            kind,
            flags,
            key: Span::default(),
            raw: Span::new(raw.start, raw.end),
            content,
            end: self.outline.nodes.len() as u32 + 1,
        });
    }
}

impl Tree {
    /// Like `parse_document`, but takes the nodes that are known.
    #[inline]
    pub fn read(
        &mut self,
        DocumentText { text, outline }: DocumentText,
    ) -> Result<(), SyntaxError> {
        let is_utf8 = || self.trusts_encoding || simdutf8::basic::from_utf8(text).is_ok();
        let Some(outline) = outline.filter(|_| is_utf8()) else {
            return self.parse_document(text);
        };
        self.has_repeated_keys = false;
        std::mem::swap(&mut self.nodes, &mut outline.nodes);
        std::mem::swap(&mut self.sorted, &mut outline.sorted);
        self.text.clear();
        self.text.extend_from_slice(text);
        self.text.extend_from_slice(&outline.decoded);
        for &node in &outline.escaped {
            let content = &mut self.nodes[node as usize].content;
            content.start += text.len() as u32;
            content.end += text.len() as u32;
        }
        Ok(())
    }
}
