//! The choice that declares a key, with how many documents that would replace.

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_128;

use super::comparisons::each_prepared;
use super::table_inputs::TableInputs;
use super::target::Target;
use crate::base::error::{Choice, Result};
use crate::json::{ROOT, Tree, canonical};
use crate::reconcile::{Incoming, Seen};
use crate::rules::Path;
use crate::rules::document::identity::{Key, write_root_tail};

/// Reads all that is stored and incoming, since a key holds for every source of the table.
pub fn key_choice(
    target: &Target,
    inputs: &TableInputs,
    incoming: &Incoming,
    paths: &[Path],
    effect: String,
) -> Result<Choice> {
    let mut versions = VersionCount {
        key: Key::new(paths),
        ..VersionCount::default()
    };
    target.stored.each_parsed(|entry, tree| {
        let source = target.stored.db.source(entry.source);
        versions.add(tree, source.and_then(|source| source.seed.as_deref()));
    })?;
    for (source, job) in inputs.jobs.iter_enumerated() {
        let is_parsed = |arrival| matches!(incoming.seen[arrival], Seen::Parsed(_));
        each_prepared(inputs, incoming, source, &is_parsed, |_, tree| {
            versions.add(tree, job.seed.as_deref());
        })?;
    }
    let replaced = versions.contents.len() - versions.keys.len();
    Ok(Choice::by_key(&spelled(paths), effect).losing("replaces", replaced as u64))
}

/// As a flag takes them.
pub fn spelled(paths: &[Path]) -> Vec<String> {
    paths.iter().map(Path::to_string).collect()
}

/// As a sentence names them.
pub fn listed(paths: &[Path]) -> String {
    spelled(paths).join(" and ")
}

#[derive(Default)]
struct VersionCount {
    key: Option<Key>,
    keys: HashSet<u128>,
    contents: HashSet<u128>,
}

impl VersionCount {
    /// A document without the key would fail the load, and so is not counted.
    fn add(&mut self, tree: &Tree, seed: Option<&str>) {
        let mut text = Vec::new();
        if let Some(key) = &self.key
            && key.write(tree, &mut text).is_ok()
        {
            write_root_tail(None, seed, &mut text);
            self.keys.insert(xxh3_128(&text));
            text.extend(canonical(tree, ROOT));
            self.contents.insert(xxh3_128(&text));
        }
    }
}
