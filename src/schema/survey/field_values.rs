//! The fields that could be the key of some documents.

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use crate::json::{Kind, NodeId, ROOT, Tree, mongo, write_canonical};
use crate::rules::document::identity::is_missing;
use crate::rules::{Path, Step};
use crate::schema::plan::IsoSpelling;

const MOST_CANDIDATES: usize = 24;
const LONGEST_VALUE: usize = 100;
/// Past this many documents only the fields that are named like keys are followed, to bound memory.
const OPEN_SEARCH: usize = 100_000;

/// How much a field's name sounds like that of a key. The likelier sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeyName {
    /// `order_id` or `sku`: it names a thing.
    Id,
    /// `code` or `number`: it may name one.
    Code,
    /// `email` or `name`: it describes one, and is often unique.
    Label,
    Other,
}

impl KeyName {
    pub fn of(path: &Path) -> Self {
        let name = path.joined("_");
        let lower = name.to_ascii_lowercase();
        let ends_in = |endings: &[&str]| endings.iter().any(|ending| lower.ends_with(ending));
        // `paid` and `valid` end in "id" too.
        let is_id = lower == "id" || name.ends_with("Id") || name.ends_with("ID");
        if is_id || ends_in(&["_id", "-id", " id", "uuid", "guid", "sku", "isbn"]) {
            Self::Id
        } else if ends_in(&["key", "code", "slug", "number", "_no", "serial", "ref"]) {
            Self::Code
        } else if ends_in(&["email", "url", "login", "name"]) {
            Self::Label
        } else {
            Self::Other
        }
    }
}

/// The hash by which values are compared, of their canonical text. A column may have a timestamp in another spelling
/// than its document, so that goes by its moment.
pub fn hash_value(canonical: &[u8]) -> u64 {
    if let [b'"', text @ .., b'"'] = canonical
        && let Some((moment, _)) = IsoSpelling::read(text)
    {
        return xxh3_64(&moment.as_nanoseconds().to_le_bytes());
    }
    xxh3_64(canonical)
}

/// For each field that every document has had, with a short string or a whole number, the hashes of its
/// values in the order of the documents. A field is dropped once two different documents are seen to share a value.
#[derive(Clone, Debug, Default)]
pub struct FieldValues {
    fields: Vec<(Path, Vec<u64>)>,
    /// A hash of each document's text, while any field is left.
    texts: Vec<u64>,
    documents: usize,
    /// How many documents there were at the last search for repeats.
    checked: usize,
    text: Vec<u8>,
}

impl FieldValues {
    /// `depth` is how many keys a field's path may have.
    pub fn observe(&mut self, tree: &Tree, depth: usize) {
        if self.documents == 0 {
            let mut paths = Vec::new();
            list_fields(tree, ROOT, &Path::default(), depth, &mut paths);
            paths.sort_by_cached_key(rank);
            self.fields = paths
                .into_iter()
                .take(MOST_CANDIDATES)
                .map(|path| (path, Vec::new()))
                .collect();
        }
        self.fields.retain_mut(|(path, values)| {
            let Some(node) = path.find(tree).filter(|&node| could_be_key(tree, node)) else {
                return false;
            };
            self.text.clear();
            write_canonical(tree, node, &mut self.text);
            values.push(hash_value(&self.text));
            true
        });
        if !self.fields.is_empty() {
            self.texts.push(xxh3_64(tree.raw(ROOT)));
        }
        self.documents += 1;
        if self.documents == 16 {
            self.drop_repeating();
        }
    }

    /// Adds the documents that came next.
    pub fn append(&mut self, next: Self) {
        if self.documents == 0 {
            *self = next;
            return;
        }
        if next.documents == 0 {
            return;
        }
        self.documents += next.documents;
        self.fields.retain_mut(|(path, values)| {
            let Some((_, more)) = next.fields.iter().find(|(known, _)| known == path) else {
                return false;
            };
            values.extend(more);
            self.documents <= OPEN_SEARCH || KeyName::of(path) != KeyName::Other
        });
        if !self.fields.is_empty() {
            self.texts.extend(next.texts);
        }
        if self.documents >= 16 * self.checked && self.documents <= OPEN_SEARCH {
            self.drop_repeating();
        }
    }

    fn drop_repeating(&mut self) {
        self.fields
            .retain(|(_, values)| identifies(values, &self.texts));
        self.checked = self.documents;
    }

    pub fn documents(&self) -> usize {
        self.documents
    }

    /// The fields that are not yet known to repeat, the likeliest key first.
    pub fn candidates(&self) -> &[(Path, Vec<u64>)] {
        &self.fields
    }

    /// The fields that tell all the documents apart, the likeliest key first.
    pub fn unique(&self) -> impl Iterator<Item = &(Path, Vec<u64>)> {
        self.fields.iter().filter(|(_, values)| is_unique(values))
    }

    /// The same, where a few whole documents may be repeated.
    pub fn identifying(&self) -> impl Iterator<Item = &(Path, Vec<u64>)> {
        self.fields
            .iter()
            .filter(|(_, values)| identifies(values, &self.texts))
    }
}

fn rank(path: &Path) -> (bool, usize, KeyName, Path) {
    let name = KeyName::of(path);
    (name == KeyName::Other, path.steps.len(), name, path.clone())
}

fn is_unique(values: &[u64]) -> bool {
    let mut seen = HashSet::default();
    values.iter().all(|value| seen.insert(value))
}

/// Whether only equal texts share a value, and most texts come once.
fn identifies(values: &[u64], texts: &[u64]) -> bool {
    let mut owners = HashMap::default();
    let mut pairs = values.iter().zip(texts);
    pairs.all(|(&value, &text)| *owners.entry(value).or_insert(text) == text)
        && owners.len() * 2 > values.len()
}

fn could_be_key(tree: &Tree, node: NodeId) -> bool {
    let is_scalar = match tree.kind(node) {
        Kind::String | Kind::Integer => true,
        Kind::Object => mongo::member(tree, node).is_some() && !is_missing(tree, node),
        _ => false,
    };
    is_scalar && tree.raw(node).len() <= LONGEST_VALUE
}

fn list_fields(tree: &Tree, node: NodeId, path: &Path, depth: usize, found: &mut Vec<Path>) {
    if tree.kind(node) != Kind::Object || depth == 0 {
        return;
    }
    for member in tree.children(node).take(200) {
        let path = path.with(Step::Key(tree.key(member).to_vec()));
        if could_be_key(tree, member) {
            found.push(path);
        } else if found.len() < 1000 {
            list_fields(tree, member, &path, depth - 1, found);
        }
    }
}
