//! What tells a document from the others: its declared key, or its natural id.

use std::num::NonZeroI64;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::base::error::{Error, Result};
use crate::json::hash::{Digest, HashKind, digest};
use crate::json::{Kind, NodeId, ROOT, Tree, mongo, printing, string, write_canonical};
use crate::rules::path::Path;

/// The fields of a declared key, in canonical order.
#[derive(Clone, Debug)]
pub struct Key {
    fields: Vec<(Path, String)>,
    refuses_nan: bool,
    /// The fields in which the string `"NaN"` is refused too.
    text_cells: Vec<Path>,
}

impl Key {
    /// `None` if there are no paths.
    pub fn new(paths: &[Path]) -> Option<Self> {
        let mut fields: Vec<_> = paths
            .iter()
            .map(|path| (path.clone(), path.to_string()))
            .collect();
        fields.sort_by(|a, b| string::compare_utf16(a.1.as_bytes(), b.1.as_bytes()));
        (!fields.is_empty()).then_some(Self {
            fields,
            refuses_nan: false,
            text_cells: Vec::new(),
        })
    }

    /// For documents that are to get their ids. One that is stored under `NaN` must still give the id that it has.
    pub fn refusing_nan(self, has_text_cells: impl Fn(&Path) -> bool) -> Self {
        let paths = self.fields.iter().map(|(path, _)| path);
        Self {
            refuses_nan: true,
            text_cells: paths.filter(|path| has_text_cells(path)).cloned().collect(),
            ..self
        }
    }

    /// Appends `canon({"<key path>": value, ...})`.
    pub fn write(&self, tree: &Tree, text: &mut Vec<u8>) -> Result<()> {
        self.write_with(tree, text, |_, node, text| {
            write_canonical(tree, node, text)
        })
    }

    /// Like `write`, where `write_value` writes the value of each field.
    #[inline]
    pub fn write_with(
        &self,
        tree: &Tree,
        text: &mut Vec<u8>,
        mut write_value: impl FnMut(&Path, NodeId, &mut Vec<u8>),
    ) -> Result<()> {
        for (position, (path, name)) in self.fields.iter().enumerate() {
            let node = match path.find(tree) {
                Some(node) if !self.refuses_nan && is_nan(tree, node) => node,
                Some(node) if is_nan_text(tree, node) && self.text_cells.contains(path) => {
                    return Err(nan_error(path, "key"));
                }
                found => required(tree, found, path, "key")?,
            };
            text.push(if position == 0 { b'{' } else { b',' });
            string::write_quoted(name.as_bytes(), text);
            text.push(b':');
            write_value(path, node, text);
        }
        text.push(b'}');
        Ok(())
    }
}

/// Whether a value is `null`, or the `NaN` that pandas writes in its place.
#[inline]
pub fn is_missing(tree: &Tree, node: NodeId) -> bool {
    tree.kind(node) == Kind::Null || is_nan(tree, node)
}

#[inline]
fn is_nan(tree: &Tree, node: NodeId) -> bool {
    match tree.kind(node) {
        Kind::NonFinite => tree.raw(node) == b"NaN",
        Kind::Object => mongo::member(tree, node).is_some_and(|member| {
            tree.key(member).starts_with(b"$number") && tree.string(member) == b"NaN"
        }),
        _ => false,
    }
}

/// `NaN` as a cell of a text file gives it.
#[inline]
fn is_nan_text(tree: &Tree, node: NodeId) -> bool {
    tree.kind(node) == Kind::String && tree.string(node) == b"NaN"
}

fn nan_error(path: &Path, purpose: &str) -> Error {
    Error::input(format!(
        "the {purpose} {path} is NaN, which stands for a missing value"
    ))
}

/// The value of a field that every document must have. `found` is what is at its path.
pub(super) fn required(
    tree: &Tree,
    found: Option<NodeId>,
    path: &Path,
    purpose: &str,
) -> Result<NodeId> {
    match found {
        Some(node) if !is_missing(tree, node) => Ok(node),
        Some(node) if is_nan(tree, node) => Err(nan_error(path, purpose)),
        Some(_) => Err(Error::input(format!("the {purpose} {path} is null"))),
        None => {
            let error = Error::input(format!("the {purpose} {path} is missing"));
            let members = tree
                .children(ROOT)
                .filter(|_| tree.kind(ROOT) == Kind::Object)
                .take(200);
            let fields: Vec<Path> = members
                .map(|member| Path::of_keys([tree.key(member)]))
                .collect();
            Err(match path.nearest(&fields) {
                Some(nearest) => {
                    error.hint(format!("the nearest field of this document is {nearest}"))
                }
                None => error,
            })
        }
    }
}

/// The best first.
pub const NATURAL_NAMES: [&str; 4] = ["id", "_id", "uuid", "guid"];

/// The top-level field that serves as a natural id, with its name in lower case.
pub fn natural_id(tree: &Tree) -> Option<(&'static str, NodeId)> {
    if tree.kind(ROOT) != Kind::Object {
        return None;
    }
    let is_id = |node| !is_missing(tree, node) && !is_nan_text(tree, node);
    // No other name outranks it.
    if tree.subtree(ROOT).len() > 1 && tree.key(1) == b"id" && is_id(1) && !tree.is_shadowed(1) {
        return Some((NATURAL_NAMES[0], 1));
    }
    let candidates = tree.sorted_members(ROOT).filter_map(|member| {
        let key = Some(tree.key(member)).filter(|key| key.len() <= 4)?;
        let rank = NATURAL_NAMES
            .iter()
            .position(|name| name.as_bytes().eq_ignore_ascii_case(key))?;
        is_id(member).then_some(((rank, key != NATURAL_NAMES[rank].as_bytes()), member))
    });
    candidates
        .min_by_key(|&(order, _)| order)
        .map(|((rank, _), member)| (NATURAL_NAMES[rank], member))
}

/// Appends the natural id as `name=value`, and returns whether there is one.
pub fn write_natural_id(tree: &Tree, out: &mut Vec<u8>) -> bool {
    let Some((name, node)) = natural_id(tree) else {
        return false;
    };
    out.extend_from_slice(name.as_bytes());
    out.push(b'=');
    write_canonical(tree, node, out);
    true
}

/// A hash of a natural id. Under different seeds, one natural id belongs to different documents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NaturalHash(pub NonZeroI64);

impl NaturalHash {
    pub fn of(natural_id: &[u8], seed: Option<&str>) -> Self {
        let hash = xxh3_64_with_seed(natural_id, seed.map_or(0, |seed| xxh3_64(seed.as_bytes())));
        Self(NonZeroI64::new(hash as i64).unwrap_or(NonZeroI64::new(1).expect("1 is not 0")))
    }
}

/// Appends the lines that follow the first in the text that a root row's id is the hash of.
/// `keyed_table` is the root table's name, if it has a key.
pub fn write_root_tail(keyed_table: Option<&str>, seed: Option<&str>, out: &mut Vec<u8>) {
    for line in keyed_table.into_iter().chain(seed) {
        out.push(b'\n');
        string::write_quoted(line.as_bytes(), out);
    }
}

/// The id of the first of some equal documents that have no key.
pub fn first_copy_id(kind: HashKind, canonical: &[u8], seed: Option<&str>) -> Digest {
    let mut tail = Vec::new();
    write_root_tail(None, seed, &mut tail);
    digest(kind, &[canonical, &tail])
}

/// Appends the line that tells a value from the `repeat` equal ones before it.
pub fn write_repeat(repeat: u64, out: &mut Vec<u8>) {
    if repeat > 0 {
        out.push(b'\n');
        printing::write_integer(repeat as i64, out);
    }
}
