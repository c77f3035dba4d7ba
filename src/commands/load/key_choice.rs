//! The choice that declares a key, with how many documents that would replace.

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_128;

use super::comparisons::each_prepared;
use super::table_inputs::TableInputs;
use super::target::Target;
use crate::base::error::{Choice, Result};
use crate::json::{ROOT, Tree, canonical};
use crate::reconcile::{Incoming, Seen};
use crate::rules::Path;
use crate::rules::document::identity::{Key, write_root_tail};
use crate::store::catalog::{Documents, RootTables};

/// Reads all that is stored and incoming, since a key holds for every source of the table.
pub fn key_choice(
    target: &Target<impl RootTables>,
    inputs: &TableInputs,
    incoming: &Incoming,
    paths: &[Path],
    effect: String,
) -> Result<Choice> {
    let mut versions = VersionCount {
        key: Key::new(paths),
        ..VersionCount::default()
    };
    let Target {
        db, root, tables, ..
    } = target;
    if db.has_documents(root.id)? {
        let sources = db.sources_holding(root.id)?.into_iter();
        let seeds: HashMap<_, _> = sources.map(|source| (source.id, source.seed)).collect();
        db.read(
            root.id,
            tables.schema(),
            Documents::All,
            &mut |entry, reader| {
                reader.next(&entry)?;
                if let Some(tree) = reader.parsed() {
                    versions.add(tree, seeds.get(&entry.source).and_then(Option::as_deref));
                }
                Ok(())
            },
        )?;
    }
    for (source, job) in inputs.jobs.iter_enumerated() {
        let is_parsed = |arrival| matches!(incoming.seen[arrival], Seen::Parsed(_));
        each_prepared(inputs, incoming, source, &is_parsed, |_, tree| {
            versions.add(tree, job.seed.as_deref());
        })?;
    }
    let names = Vec::from_iter(paths.iter().map(Path::to_string));
    let replaced = versions.contents.len() - versions.keys.len();
    Ok(Choice::by_key(&names, effect).losing("replaces", replaced as u64))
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
        if self
            .key
            .as_ref()
            .is_some_and(|key| key.write(tree, &mut text).is_ok())
        {
            write_root_tail(None, seed, &mut text);
            self.keys.insert(xxh3_128(&text));
            text.extend(canonical(tree, ROOT));
            self.contents.insert(xxh3_128(&text));
        }
    }
}
