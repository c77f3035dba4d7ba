//! A parsed value as one flat, reusable buffer of nodes.

use std::ops::Range;

use super::known_keys::KnownKeys;
use super::limits::SHORT_NUMBER;
use super::span::Span;
use super::string;
use crate::base::value::append_range;

/// A node's position in its tree. A container is followed by its descendants, in the order written.
pub type NodeId = usize;

/// The whole value.
pub const ROOT: NodeId = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    False,
    True,
    /// A number with no fraction and no exponent.
    Integer,
    Decimal,
    /// `NaN`, `Infinity` or `-Infinity`.
    NonFinite,
    String,
    Array,
    Object,
}

impl Kind {
    #[inline]
    pub fn is_container(self) -> bool {
        matches!(self, Kind::Array | Kind::Object)
    }
}

/// The key is written with escapes, so it needs escaping again.
pub(super) const ESCAPED_KEY: u8 = 1;
/// The string is written with an escape that its canonical form spells otherwise.
pub(super) const RESPELLED: u8 = 2;
pub(super) const LONE_SURROGATE: u8 = 4;
/// A later member of the same object has this key.
pub(super) const SHADOWED: u8 = 8;
/// Each member of the object is one node, and its content is their positions in `known_keys`.
pub(super) const HAS_KNOWN_ORDER: u8 = 16;
pub(super) const HAS_EXPONENT: u8 = 32;
/// The number was written from an `i64`, or is the shortest text of a double. Those bits are its content.
pub(super) const HAS_VALUE: u8 = 64;
/// The scalar is known to stand in its canonical text, and so is its key, with only a colon between them.
pub(super) const IS_CANONICAL: u8 = 128;

#[derive(Clone, Copy, Debug)]
pub(super) struct TreeNode {
    pub kind: Kind,
    pub flags: u8,
    pub key: Span,
    pub raw: Span,
    /// A string's decoded bytes in `text`, or an object's members in `sorted`.
    pub content: Span,
    /// The first node that is not this one or a descendant.
    pub end: u32,
}

/// One JSON value. Keys and strings are WTF-8: UTF-8 that may hold lone surrogates.
#[derive(Debug, Default)]
pub struct Tree {
    /// The source text, then every string that had to be decoded.
    pub(super) text: Vec<u8>,
    pub(super) decoded: Vec<u8>,
    pub(super) nodes: Vec<TreeNode>,
    pub(super) sorted: Vec<u32>,
    /// The members of the object that is being put in order.
    pub(super) written_members: Vec<u32>,
    /// The members being sorted, each with the first bytes of its key.
    pub(super) sorting: Vec<(u64, u32)>,
    pub(super) known_keys: KnownKeys,
    pub(super) has_repeated_keys: bool,
    /// Spares the check that a text is UTF-8, for one that has passed it before. No unsafe code depends on that.
    pub trusts_encoding: bool,
}

impl Tree {
    #[inline]
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    #[inline]
    pub fn kind(&self, node: NodeId) -> Kind {
        self.nodes[node].kind
    }

    /// The buffer that `raw_range`, `key_range` and `string_range` point into.
    #[inline]
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    #[inline]
    pub fn raw_range(&self, node: NodeId) -> Range<usize> {
        self.nodes[node].raw.range()
    }

    #[inline]
    pub fn key_range(&self, node: NodeId) -> Range<usize> {
        self.nodes[node].key.range()
    }

    #[inline]
    pub fn string_range(&self, node: NodeId) -> Range<usize> {
        self.nodes[node].content.range()
    }

    /// The value as it was written.
    #[inline]
    pub fn raw(&self, node: NodeId) -> &[u8] {
        &self.text[self.raw_range(node)]
    }

    /// The key of an object's member.
    #[inline]
    pub fn key(&self, node: NodeId) -> &[u8] {
        &self.text[self.key_range(node)]
    }

    /// The content of a string.
    #[inline]
    pub fn string(&self, node: NodeId) -> &[u8] {
        &self.text[self.string_range(node)]
    }

    #[inline]
    pub fn has_lone_surrogate(&self, node: NodeId) -> bool {
        self.nodes[node].flags & LONE_SURROGATE != 0
    }

    /// Whether a number has no exponent, and so few digits that a double gives it back.
    #[inline]
    pub fn is_short_number(&self, node: NodeId) -> bool {
        self.nodes[node].flags & HAS_EXPONENT == 0 && self.raw_range(node).len() <= SHORT_NUMBER
    }

    /// The double that a `Decimal` was written from, if that is known.
    #[inline(always)]
    pub fn double(&self, node: NodeId) -> Option<f64> {
        self.known_bits(node).map(f64::from_bits)
    }

    /// The value that an `Integer` was written from, if that is known.
    #[inline(always)]
    pub fn integer(&self, node: NodeId) -> Option<i64> {
        self.known_bits(node).map(|bits| bits as i64)
    }

    #[inline(always)]
    fn known_bits(&self, node: NodeId) -> Option<u64> {
        let TreeNode { flags, content, .. } = self.nodes[node];
        (flags & HAS_VALUE != 0).then(|| content.to_bits())
    }

    #[inline]
    pub fn key_has_lone_surrogate(&self, member: NodeId) -> bool {
        self.nodes[member].flags & ESCAPED_KEY != 0 && str::from_utf8(self.key(member)).is_err()
    }

    #[inline]
    pub fn has_repeated_keys(&self) -> bool {
        self.has_repeated_keys
    }

    /// Whether a later member of the same object has the same key.
    #[inline]
    pub fn is_shadowed(&self, node: NodeId) -> bool {
        self.nodes[node].flags & SHADOWED != 0
    }

    /// The node itself and everything nested in it.
    #[inline]
    pub fn subtree(&self, node: NodeId) -> Range<NodeId> {
        node..self.nodes[node].end as usize
    }

    /// Elements or members as written, the earlier values of a repeated key included.
    #[inline]
    pub fn written_children(&self, node: NodeId) -> impl Iterator<Item = NodeId> + Clone + '_ {
        let Range { mut start, end } = self.subtree(node);
        start += 1;
        std::iter::from_fn(move || {
            (start < end).then(|| {
                let child = start;
                start = self.nodes[child].end as usize;
                child
            })
        })
    }

    /// The elements or members that count, in the order written.
    #[inline]
    pub fn children(&self, node: NodeId) -> impl Iterator<Item = NodeId> + Clone + '_ {
        self.written_children(node)
            .filter(|&child| !self.is_shadowed(child))
    }

    /// An object's members in the order of RFC 8785.
    #[inline]
    pub fn sorted_members(&self, object: NodeId) -> impl ExactSizeIterator<Item = NodeId> + '_ {
        let TreeNode { content, flags, .. } = self.nodes[object];
        let (first, members) = match flags & HAS_KNOWN_ORDER {
            0 => (0, &self.sorted[content.range()]),
            _ => (object + 1, self.known_keys.positions(content)),
        };
        members.iter().map(move |&member| first + member as usize)
    }

    /// The member with this key, if the node is an object that has one.
    pub fn get(&self, node: NodeId, key: &[u8]) -> Option<NodeId> {
        (self.kind(node) == Kind::Object)
            .then(|| self.children(node).find(|&member| self.key(member) == key))?
    }

    /// Appends a stretch of `text`.
    #[inline(always)]
    pub fn copy_text(&self, range: Range<usize>, out: &mut Vec<u8>) {
        append_range(out, &self.text, range);
    }

    /// Writes a member's key as a canonical JSON string.
    #[inline(always)]
    pub fn write_key(&self, node: NodeId, out: &mut Vec<u8>) {
        let TreeNode { key, flags, .. } = self.nodes[node];
        if flags & ESCAPED_KEY == 0 {
            self.copy_text(key.start as usize - 1..key.end as usize + 1, out);
        } else {
            string::write_quoted(self.key(node), out);
        }
    }

    /// Writes a string in its canonical spelling, and any other scalar as it was written.
    #[inline(always)]
    pub fn write_scalar(&self, node: NodeId, out: &mut Vec<u8>) {
        if self.nodes[node].flags & RESPELLED == 0 {
            self.copy_text(self.raw_range(node), out);
        } else {
            string::write_quoted(self.string(node), out);
        }
    }

    /// Writes a value without white space, keeping the order of keys and the digits of numbers.
    pub fn write_compact(&self, node: NodeId, out: &mut Vec<u8>) {
        self.write_with(node, out, &|scalar, out| self.write_scalar(scalar, out));
    }

    /// Like `write_compact`, but in the strict JSON that SQLite's functions read.
    /// Returns false if a `NaN` or an infinity had to be spelled otherwise.
    pub fn write_strict(&self, node: NodeId, out: &mut Vec<u8>) -> bool {
        self.write_with(node, out, &|scalar, out| match self.raw(scalar) {
            b"NaN" => out.extend_from_slice(b"null"),
            b"Infinity" => out.extend_from_slice(b"9e999"),
            b"-Infinity" => out.extend_from_slice(b"-9e999"),
            _ => self.write_scalar(scalar, out),
        });
        self.subtree(node)
            .all(|inner| self.kind(inner) != Kind::NonFinite)
    }

    pub(super) fn write_with(
        &self,
        node: NodeId,
        out: &mut Vec<u8>,
        scalar: &dyn Fn(NodeId, &mut Vec<u8>),
    ) {
        if !self.kind(node).is_container() {
            return scalar(node, out);
        }
        let is_object = self.kind(node) == Kind::Object;
        out.push(if is_object { b'{' } else { b'[' });
        for (position, child) in self.children(node).enumerate() {
            if position > 0 {
                out.push(b',');
            }
            if is_object {
                self.write_key(child, out);
                out.push(b':');
            }
            self.write_with(child, out, scalar);
        }
        out.push(if is_object { b'}' } else { b']' });
    }
}
