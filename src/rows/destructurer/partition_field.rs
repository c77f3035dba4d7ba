//! Finds the field of a document that `--partition-by` names.

use crate::json::{Kind, ROOT, Tree, mongo};
use crate::rules::Path;

#[derive(Clone, Debug)]
pub struct PartitionField {
    /// `Null` if it is missing, and `Array` also if it is inside one.
    pub kind: Kind,
    /// A string's content, or the JSON of another scalar.
    pub text: Vec<u8>,
}

impl PartitionField {
    pub fn find(tree: &Tree, path: &Path) -> Self {
        let of = |kind, text: &[u8]| Self {
            kind,
            text: text.to_vec(),
        };
        let mut node = ROOT;
        for key in path.keys().unwrap_or_default() {
            match tree.get(node, key) {
                _ if tree.kind(node) == Kind::Array => break,
                Some(member) => node = member,
                None => return of(Kind::Null, b""),
            }
        }
        if tree.kind(node) == Kind::Object {
            if let Some(date) = mongo::sortable_date(tree, node) {
                return of(Kind::String, date.as_bytes());
            }
            node = mongo::member(tree, node).unwrap_or(node);
        }
        match tree.kind(node) {
            Kind::String => of(Kind::String, tree.string(node)),
            kind if kind.is_container() => of(kind, b""),
            kind => of(kind, tree.raw(node)),
        }
    }
}
