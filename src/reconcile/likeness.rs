//! Whether documents that share an id are versions of one another, judged by their other values.

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::changes::Outcome;
use super::incoming::{IncomingId, SourceIndex};
use super::policy::{KeyKind, Mode};
use super::stored::StoredSource;
use crate::json::{Kind, NodeId, ROOT, Tree, canonical};

/// Fewer values may all change in one edit.
const LEAST_VALUES: usize = 3;

/// The hash of each value of a document, by the hash of its path. An array is one value.
#[derive(Clone, Debug, Default)]
pub struct FieldHashes(HashMap<u64, u64>);

impl FieldHashes {
    /// Leaves out what identifies the document, and nulls and empty lists, which unrelated documents share.
    pub fn of(tree: &Tree, identifying: &[NodeId]) -> Self {
        let mut hashes = HashMap::default();
        let mut waiting = vec![(ROOT, 0)];
        while let Some((node, path)) = waiting.pop() {
            match tree.kind(node) {
                _ if identifying.contains(&node) => {}
                Kind::Object => waiting.extend(
                    tree.children(node)
                        .map(|member| (member, xxh3_64_with_seed(tree.key(member), path))),
                ),
                Kind::Null => {}
                Kind::Array if tree.children(node).next().is_none() => {}
                _ => _ = hashes.insert(path, xxh3_64(&canonical(tree, node))),
            }
        }
        Self(hashes)
    }

    /// The paths and values that both have.
    fn kept_in<'a>(&'a self, new: &'a Self) -> impl Iterator<Item = (&'a u64, &'a u64)> {
        let values = self.0.iter();
        values.filter(|(path, value)| new.0.get(path) == Some(value))
    }
}

/// For each pair, whether the new document keeps all the values of the old one, or most of those that tell it from the
/// other old ones. Unrelated documents often share the rest, such as `"active": true`.
pub fn keep_most_values(pairs: &[(FieldHashes, FieldHashes)]) -> Vec<bool> {
    let varying = varying_paths(pairs);
    let is_telling = |(path, _): &(&u64, &u64)| pairs.len() == 1 || varying.contains(path);
    let keeps_most = |(old, new): &(FieldHashes, FieldHashes)| {
        let keeps_all = !old.0.is_empty() && old.kept_in(new).count() == old.0.len();
        let kept = old.kept_in(new).filter(is_telling).count();
        keeps_all || kept * 2 > old.0.iter().filter(is_telling).count()
    };
    pairs.iter().map(keeps_most).collect()
}

/// The paths at which the old documents have more than one value.
fn varying_paths(pairs: &[(FieldHashes, FieldHashes)]) -> HashSet<u64> {
    let mut first_values: HashMap<u64, u64> = HashMap::default();
    let mut varying = HashSet::default();
    for (&path, &value) in pairs.iter().flat_map(|(old, _)| &old.0) {
        if *first_values.entry(path).or_insert(value) != value {
            varying.insert(path);
        }
    }
    varying
}

/// Whether most new documents keep none of the several values of the old ones.
pub fn are_unrelated(pairs: &[(FieldHashes, FieldHashes)]) -> bool {
    let is_unrelated = |(old, new): &&(FieldHashes, FieldHashes)| {
        old.0.len() >= LEAST_VALUES && old.kept_in(new).next().is_none()
    };
    pairs.iter().filter(is_unrelated).count() * 2 > pairs.len()
}

/// Whether most new documents keep half the values of the old ones. What all of those share, such as the time of
/// their export, says nothing either way.
pub fn are_versions(pairs: &[(FieldHashes, FieldHashes)]) -> bool {
    let varying = varying_paths(pairs);
    let is_version = |(old, new): &&(FieldHashes, FieldHashes)| {
        let is_telling = |(path, _): &(&u64, &u64)| varying.contains(path);
        let telling = old.kept_in(new).filter(is_telling).count();
        let changed = old.0.iter().filter(is_telling).count() - telling;
        telling > 0 && telling >= changed
    };
    pairs.iter().filter(is_version).count() * 3 > pairs.len() * 2
}

/// The updates of each source in which no declared key or mode vouches for them, and few documents are unchanged.
pub fn mass_updates(outcome: Outcome) -> Vec<(SourceIndex, Vec<IncomingId>)> {
    let stored = outcome.stored;
    let incoming = outcome.incoming;
    let policy = outcome.policy;
    let changes = outcome.changes;
    let mut found = Vec::new();
    if changes.counts.updated == 0 || !matches!(policy.key, None | Some(KeyKind::Guessed)) {
        return found;
    }
    for source in incoming.sources.indices() {
        if policy.mode_of(source) != Mode::Merge || policy.allows_removal_by(source) {
            continue;
        }
        let is_update = |&arrival: &IncomingId| {
            let fate = changes.fates[arrival];
            fate.is_update() && !stored.is_damaged(fate.document)
        };
        let updates = Vec::from_iter(incoming.good(source).filter(is_update));
        let is_unchanged = |&arrival: &IncomingId| !changes.fates[arrival].is_written();
        // One document that is rewritten among others says nothing about their ids.
        let is_telling = updates.len() > 1 || stored.sources[source].held.len() == 1;
        if is_telling && updates.len() > incoming.good(source).filter(is_unchanged).count() {
            found.push((source, updates));
        }
    }
    found
}

/// Whether most ids of a source are also those of earlier documents, which `--append` has kept.
pub fn has_restarted_before(source: &StoredSource) -> bool {
    let kept = source.departed().filter(|held| held.is_kept);
    let earlier: HashSet<_> = kept.filter_map(|holding| holding.natural).collect();
    let again = source.current().filter_map(|holding| holding.natural);
    again.filter(|id| earlier.contains(id)).count() * 2
        > source.current().count().min(earlier.len())
}
