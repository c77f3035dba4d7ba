//! What a root table's exclusions leave of all that the catalog has kept beside its documents.

use std::collections::BTreeSet;

use super::state::Catalog;
use crate::json::{Tree, strict};
use crate::reconcile::records::Root;
use crate::rules::document::writing::{close, write_member};
use crate::rules::{Matcher, Path};
use crate::schema::plan::{Redactor, Schema, without_found_word};

pub struct Purge<'a> {
    db: &'a Catalog<'a>,
    pub root: &'a Root,
    redactor: Redactor,
    /// The loads that brought unnamed streams to other roots.
    foreign_streams: BTreeSet<i64>,
}

impl<'a> Purge<'a> {
    /// `None` if the root excludes nothing.
    pub fn new(db: &'a Catalog<'a>, root: &'a Root) -> Option<Self> {
        let sources = db.state.sources.iter();
        let streams = sources.filter(|source| source.root != root.id && source.name.is_none());
        Some(Self {
            db,
            root,
            redactor: Redactor::new(&root.rules)?,
            foreign_streams: streams.map(|source| source.last_load).collect(),
        })
    }

    /// A reject names no root, so it counts as this one's unless its source is known to be another's.
    pub fn has_rejects_of(&self, source: &str, load: i64) -> bool {
        let named = self.db.sources_named(source);
        if named.is_empty() {
            return source != "-" || !self.foreign_streams.contains(&load);
        }
        named.iter().any(|source| source.root == self.root.id)
    }

    /// The error and the text that a reject is to have.
    pub fn reject(&mut self, error: &str, text: &[u8]) -> (String, Vec<u8>) {
        let error = match error.rsplit_once(" will not convert") {
            Some((_, to)) => format!("a value will not convert{to}"),
            None => without_found_word(error).unwrap_or_else(|| error.to_owned()),
        };
        (error, self.redactor.source_text(text).unwrap_or_default())
    }

    /// What is left of an old version, in the form in which it is kept. `None` if that is all of it.
    pub fn version(&mut self, json: &[u8]) -> Option<Vec<u8>> {
        let rest = self.redactor.stored_text(json)?;
        Some(strict::encode(&rest).into_owned())
    }

    /// What is left of the earlier value of a repeated key, if anything.
    pub fn overruled(&mut self, path: &str, value: &[u8]) -> Option<Vec<u8>> {
        let path: Path = path.parse().ok()?;
        let mut document = strict::decode(value).into_owned();
        for key in path.keys()?.into_iter().rev() {
            let mut holder = vec![b'{'];
            write_member(key, &document, &mut holder);
            close(b'}', &mut holder);
            document = holder;
        }
        let Some(rest) = self.redactor.stored_text(&document) else {
            return Some(value.to_vec());
        };
        let mut tree = Tree::default();
        tree.parse(&rest).ok()?;
        Some(strict::encode(tree.raw(path.find(&tree)?)).into_owned())
    }

    /// The keys inside excluded values that the `earlier` schema made columns or tables of, and no root has any more.
    /// They may be data, as addresses are, and the log names them. The key of an excluded map is among them, since
    /// it stands for the columns that it may once have had.
    pub fn excluded_names(&self, earlier: &Schema) -> Vec<String> {
        let excluded = self.root.rules.exclude.iter();
        let exclusions = Matcher::new(excluded.map(|path| (path.clone(), ())));
        let mut names = BTreeSet::new();
        for path in earlier.known_paths() {
            let mut at = exclusions.start();
            let mut is_inside = false;
            for key in path.keys().unwrap_or_default() {
                at = exclusions.step(&at, key);
                let is_data = |(exclusion, ()): &(Path, ())| {
                    !exclusion.ends_in_key() || earlier.has_map_at(&path)
                };
                if is_inside || exclusions.matches(&at).any(is_data) {
                    names.insert(Path::of_keys([key]).joined(""));
                }
                is_inside |= exclusions.matches(&at).next().is_some();
            }
        }
        for schema in self.db.state.schemas.values() {
            names.remove(&schema.root);
            for path in schema.known_paths() {
                names.remove(&path.last().joined(""));
            }
        }
        names.remove("");
        names.into_iter().collect()
    }
}
