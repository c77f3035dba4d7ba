//! A field that names each document's type, where the types have few fields in common. Each is then worth a table.

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::input::SingerMessage;
use crate::json::{Kind, NodeId, ROOT, Tree};
use crate::rules::{Envelope, Name, Path, Rules, SINGER_STREAM};

/// The names of such fields, the likeliest first.
const NAMES: [&str; 8] = [
    "resourcetype",
    "typename",
    "type",
    "kind",
    "object",
    "recordtype",
    "eventtype",
    "event",
];
/// With more, the list of tables is harder to read than one wide table.
const MOST_TYPES: usize = 50;
/// One table with fewer columns is easy to read, however empty.
const FEWEST_FIELDS: usize = 16;
const DEPTH: usize = 3;
/// Field names that are data must not fill the memory.
const MOST_PATHS: usize = 4096;

fn string_at<'t>(tree: &'t Tree, object: NodeId, name: &[u8]) -> Option<&'t [u8]> {
    let node = tree.get(object, name)?;
    (tree.kind(node) == Kind::String).then(|| tree.string(node))
}

/// The rules for the output of a Singer tap, if these first documents are that.
pub fn singer_rules(sample: &[Tree]) -> Option<Rules> {
    let messages: Vec<_> = sample
        .iter()
        .map(SingerMessage::of)
        .collect::<Option<_>>()?;
    let names_stream = |message: &SingerMessage| !matches!(message, SingerMessage::Bookkeeping);
    messages.iter().any(names_stream).then(|| Rules {
        envelope: Some(Envelope::Singer),
        table_by: Some(Path::of_keys([SINGER_STREAM])),
        ..Rules::default()
    })
}

/// The rules that take FHIR's resources out of their bundles, if these first documents are bundles.
pub fn bundle_rules(sample: &[Tree]) -> Option<Rules> {
    let is_bundle = |tree: &Tree| {
        string_at(tree, ROOT, b"resourceType") == Some(b"Bundle")
            && tree.get(ROOT, b"entry").is_some()
    };
    let mut rules = Rules {
        records: Some(Path::of_keys(["entry", "resource"])),
        ..Rules::default()
    };
    rules.marks.guessed_documents = true;
    (!sample.is_empty() && sample.iter().all(is_bundle)).then_some(rules)
}

/// The fields of an object that are named like a type and hold a string, each with the rank of its name.
fn type_fields(tree: &Tree, object: NodeId) -> impl Iterator<Item = (usize, NodeId)> {
    let members = tree.children(object);
    let strings = members.filter(move |&member| {
        tree.kind(object) == Kind::Object && tree.kind(member) == Kind::String
    });
    strings.filter_map(|member| {
        let name = Name::of(tree.key(member)).joined();
        Some((NAMES.iter().position(|known| *known == name)?, member))
    })
}

/// Whether a document has a list near its top whose first elements are of several types, and so may be their wrapper.
pub fn may_wrap_types(tree: &Tree) -> bool {
    let mut values = vec![ROOT];
    for _ in 0..DEPTH {
        values.retain(|&value| tree.kind(value) == Kind::Object);
        values = values.iter().flat_map(|&own| tree.children(own)).collect();
        let mut lists = values.iter().filter(|&&own| tree.kind(own) == Kind::Array);
        if lists.any(|&list| has_several_types(tree, list)) {
            return true;
        }
    }
    false
}

fn has_several_types(tree: &Tree, list: NodeId) -> bool {
    let first = tree.children(list).next();
    let mut fields = first.into_iter().flat_map(|first| type_fields(tree, first));
    fields.any(|(_, field)| {
        let mut types = tree
            .children(list)
            .map(|own| string_at(tree, own, tree.key(field)));
        types.any(|own| own.is_some_and(|own| own != tree.string(field)))
    })
}

/// How many documents there are of one type, and how many of them have each path.
#[derive(Clone, Default)]
struct FieldsOfType {
    documents: u64,
    paths: HashMap<u64, u64>,
}

type FieldsByType = HashMap<Vec<u8>, FieldsOfType>;

/// For each field that could name the type, what the documents with each of its values have.
#[derive(Clone, Default)]
pub struct TypeTally {
    documents: u64,
    candidates: Vec<(Vec<u8>, FieldsByType)>,
}

impl TypeTally {
    /// For the fields that most of these first documents have. `None` if there is no such field.
    pub fn for_fields_of(sample: &[Tree]) -> Option<Self> {
        let mut counts: HashMap<(usize, &[u8]), usize> = HashMap::default();
        for tree in sample {
            for (rank, field) in type_fields(tree, ROOT) {
                *counts.entry((rank, tree.key(field))).or_default() += 1;
            }
            // CloudTrail's `eventType` says who has acted. Its fields go by the `eventName`, of which there are thousands.
            if tree.get(ROOT, b"eventName").is_some() {
                return None;
            }
        }
        counts.retain(|_, count| *count * 2 > sample.len());
        let mut names = Vec::from_iter(counts.into_keys());
        names.sort_unstable();
        let empty = |(_, name): (usize, &[u8])| (name.to_vec(), HashMap::default());
        let candidates = Vec::from_iter(names.into_iter().map(empty));
        (!candidates.is_empty()).then_some(Self {
            documents: 0,
            candidates,
        })
    }

    pub fn observe(&mut self, tree: &Tree) {
        self.documents += 1;
        let mut paths = Vec::new();
        add_paths(tree, ROOT, 0, DEPTH, &mut paths);
        for (name, types) in &mut self.candidates {
            let value = string_at(tree, ROOT, name).filter(|_| types.len() <= MOST_TYPES);
            if let Some(value) = value {
                let own = types.entry(value.to_vec()).or_default();
                own.add(1, paths.iter().map(|&path| (path, 1)));
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.documents += other.documents;
        for ((_, ours), (_, theirs)) in self.candidates.iter_mut().zip(other.candidates) {
            for (value, fields) in theirs {
                let own = ours.entry(value).or_default();
                own.add(fields.documents, fields.paths.into_iter());
            }
        }
    }

    /// The first field that nearly all documents have, and whose types differ widely.
    pub fn choose(&self) -> Option<Path> {
        let (name, _) = self.candidates.iter().find(|(_, types)| {
            let typed: u64 = types.values().map(|own| own.documents).sum();
            (2..=MOST_TYPES).contains(&types.len())
                && typed * 10 >= self.documents * 9
                && typed >= 2 * types.len() as u64
                && differ_widely(&Vec::from_iter(types.values()), typed)
        })?;
        Some(Path::of_keys([name]))
    }
}

impl FieldsOfType {
    fn add(&mut self, documents: u64, paths: impl Iterator<Item = (u64, u64)>) {
        self.documents += documents;
        for (path, count) in paths {
            if self.paths.len() < MOST_PATHS || self.paths.contains_key(&path) {
                *self.paths.entry(path).or_default() += count;
            }
        }
    }

    /// The paths that at least half of its documents have.
    fn usual_paths(&self) -> impl Iterator<Item = u64> {
        let usual = |(&path, &count): (&u64, &u64)| (count * 2 >= self.documents).then_some(path);
        self.paths.iter().filter_map(usual)
    }
}

/// Whether few of the types' usual fields are common to all, and one table of them would be largely empty.
fn differ_widely(types: &[&FieldsOfType], documents: u64) -> bool {
    let usual = Vec::from_iter(
        types
            .iter()
            .map(|own| HashSet::from_iter(own.usual_paths())),
    );
    let all: HashSet<u64> = usual.iter().flatten().copied().collect();
    let is_common = |path: &&u64| usual.iter().all(|own| own.contains(*path));
    let common = all.iter().filter(is_common).count();
    let cells = types.iter().zip(&usual);
    let filled: u64 = cells
        .map(|(own, paths)| own.documents * paths.len() as u64)
        .sum();
    all.len() >= FEWEST_FIELDS
        && common * 4 <= all.len()
        && filled * 3 <= documents * all.len() as u64 * 2
}

/// A hash of the path of each value other than null. A list is one value, and so is an object at the last level.
fn add_paths(tree: &Tree, node: NodeId, path: u64, levels: usize, paths: &mut Vec<u64>) {
    match tree.kind(node) {
        Kind::Null => {}
        Kind::Object if levels > 0 => {
            for member in tree.children(node) {
                let inner = xxh3_64_with_seed(tree.key(member), path);
                add_paths(tree, member, inner, levels - 1, paths);
            }
        }
        _ => paths.push(path),
    }
}
