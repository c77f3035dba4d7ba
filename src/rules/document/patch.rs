//! A document that has only a part of its key's values, and how it goes on top of the version before it.

use indexmap::IndexMap;

use super::unavailable::is_placeholder;
use super::writing::close;
use crate::json::{Kind, NodeId, ROOT, Tree, mongo, string};
use crate::rules::choices::Envelope;
use crate::rules::set::Rules;

/// The field that names an Elasticsearch bulk action, where that is not to store the document.
pub const BULK_ACTION: &str = "_action";

/// Whether a document is Elasticsearch's `update`, which is a patch with no `--patch`.
#[inline]
pub fn is_bulk_update(rules: &Rules, tree: &Tree) -> bool {
    let action = || tree.get(ROOT, BULK_ACTION.as_bytes());
    rules.envelope == Some(Envelope::Elasticsearch)
        && !rules.key.is_empty()
        && action().is_some_and(|action| tree.raw(action) == br#""update""#)
}

/// What becomes of the fields that a version does not have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OtherFields {
    Stay,
    Go,
}

/// A value that versions are laid on. An object is taken apart only where one reaches into it, so each costs its own size.
#[derive(Default)]
pub enum Patched {
    #[default]
    Absent,
    Json(Vec<u8>),
    Members(PatchedMembers),
}

type PatchedMembers = IndexMap<Vec<u8>, Patched, foldhash::fast::RandomState>;

/// One version on its way onto a `Patched`.
pub struct Layer<'a> {
    pub tree: &'a Tree,
    pub others: OtherFields,
    /// Whether a value gives way to the one that is there, as Debezium's placeholder always does.
    pub yields: &'a dyn Fn(NodeId) -> bool,
    /// For taking objects apart.
    pub scratch: &'a mut Tree,
}

/// MongoDB's wrappers stand for one value.
fn has_fields(tree: &Tree, node: NodeId) -> bool {
    tree.kind(node) == Kind::Object
        && mongo::member(tree, node).is_none()
        && !is_placeholder(tree, node)
}

impl Layer<'_> {
    /// Objects merge, and any other value takes the place of what is there.
    pub fn lay(&mut self, node: NodeId, onto: &mut Patched) {
        let tree = self.tree;
        let is_absent = matches!(onto, Patched::Absent);
        if !is_absent && (is_placeholder(tree, node) || (self.yields)(node)) {
            return;
        }
        if is_absent || !has_fields(tree, node) {
            *onto = Patched::Json(tree.raw(node).to_vec());
            return;
        }
        let mut members = std::mem::take(onto).into_members(self.scratch);
        let mut earlier = PatchedMembers::default();
        if self.others == OtherFields::Go {
            earlier = std::mem::take(&mut members);
        }
        for member in tree.children(node) {
            let key = tree.key(member);
            let value = members.entry(key.to_vec());
            let value = value.or_insert_with(|| earlier.swap_remove(key).unwrap_or_default());
            self.lay(member, value);
        }
        *onto = Patched::Members(members);
    }
}

impl Patched {
    /// None, unless it is an object.
    fn into_members(self, tree: &mut Tree) -> PatchedMembers {
        match self {
            Self::Members(members) => members,
            Self::Json(text) if tree.parse(&text).is_ok() && has_fields(tree, ROOT) => {
                let copy = |member| {
                    (
                        tree.key(member).to_vec(),
                        Self::Json(tree.raw(member).to_vec()),
                    )
                };
                tree.children(ROOT).map(copy).collect()
            }
            _ => PatchedMembers::default(),
        }
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Absent => out.extend_from_slice(b"null"),
            Self::Json(text) => out.extend_from_slice(text),
            Self::Members(members) => {
                out.push(b'{');
                for (key, value) in members {
                    string::write_quoted(key, out);
                    out.push(b':');
                    value.write(out);
                    out.push(b',');
                }
                close(b'}', out);
            }
        }
    }
}
