//! What tells a document from the others: its declared key, or its natural id.

use super::Canon;
use crate::error::{Error, Result};
use crate::json::{Kind, NodeId, ROOT, Tree, string};
use crate::rules::Path;

/// The fields of a declared key, in canonical order.
#[derive(Clone, Debug)]
pub struct Key(Vec<(Path, String)>);

impl Key {
    /// `None` if there are no paths.
    pub fn new(paths: &[Path]) -> Option<Self> {
        let mut fields: Vec<_> = paths.iter().map(|path| (path.clone(), path.to_string())).collect();
        fields.sort_by(|a, b| string::compare_utf16(a.1.as_bytes(), b.1.as_bytes()));
        (!fields.is_empty()).then_some(Self(fields))
    }

    /// Appends `canon({"<key path>": value, ...})` to the buffer that holds the document's canonical text.
    pub fn write(&self, tree: &Tree, canon: &Canon, text: &mut Vec<u8>) -> Result<()> {
        for (position, (path, name)) in self.0.iter().enumerate() {
            let node = required(tree, path, "key")?;
            text.push(if position == 0 { b'{' } else { b',' });
            string::write_quoted(name.as_bytes(), text);
            text.push(b':');
            text.extend_from_within(canon.range(node));
        }
        text.push(b'}');
        Ok(())
    }
}

/// The value of a field that every document must have.
pub(super) fn required(tree: &Tree, path: &Path, purpose: &str) -> Result<NodeId> {
    match path.find(tree) {
        Some(node) if tree.kind(node) != Kind::Null => Ok(node),
        Some(_) => Err(Error::input(format!("the {purpose} {path} is null"))),
        None => {
            let error = Error::input(format!("the {purpose} {path} is missing"));
            let members = tree.children(ROOT).filter(|_| tree.kind(ROOT) == Kind::Object).take(200);
            let fields: Vec<Path> = members.map(|member| Path::of_keys([tree.key(member)])).collect();
            Err(match path.nearest(&fields) {
                Some(nearest) => error.hint(format!("the nearest field of this document is {nearest}")),
                None => error,
            })
        }
    }
}

/// The top-level field that serves as a natural id, with its name in lower case.
pub fn natural_id(tree: &Tree) -> Option<(&'static str, NodeId)> {
    const NAMES: [&str; 4] = ["id", "_id", "uuid", "guid"];
    if tree.kind(ROOT) != Kind::Object {
        return None;
    }
    let candidates = tree.sorted_members(ROOT).filter_map(|member| {
        let key = Some(tree.key(member)).filter(|key| key.len() <= 4 && tree.kind(member) != Kind::Null)?;
        let rank = NAMES.iter().position(|name| name.as_bytes().eq_ignore_ascii_case(key))?;
        Some(((rank, key != NAMES[rank].as_bytes()), member))
    });
    candidates.min_by_key(|&(order, _)| order).map(|((rank, _), member)| (NAMES[rank], member))
}
