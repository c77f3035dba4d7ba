//! What a root table's exclusions, masks and `--only` leave of all that the catalog has kept beside its documents.

use std::collections::BTreeSet;

use super::commit::RootCommit;
use super::set_aside::concealed;
use super::state::Catalog;
use crate::base::error::Result;
use crate::json::{Tree, strict};
use crate::reconcile::records::Root;
use crate::rules::document::writing::{close, write_member};
use crate::rules::document::{MaskKey, Selector};
use crate::rules::{Matcher, Path};
use crate::schema::plan::{Redactor, Schema, VersionRedactor, without_found_word};

pub struct Purge<'a> {
    db: &'a Catalog<'a>,
    pub root: &'a Root,
    redactor: Redactor,
    versions: VersionRedactor,
    /// Set if there may be clear values to mask.
    mask_key: Option<MaskKey>,
    had_no_mask: bool,
    /// The loads that brought unnamed streams to other roots.
    foreign_streams: BTreeSet<i64>,
}

impl<'a> Purge<'a> {
    /// `None` if the root withholds nothing.
    pub fn new(db: &'a Catalog<'a>, commit: &'a RootCommit) -> Result<Option<Self>> {
        let root = &commit.root;
        let earlier = &commit.earlier_rules;
        let Some(redactor) = Redactor::new(&root.rules) else {
            return Ok(None);
        };
        let mut mask_key = None;
        if root.rules.masks_more_than(earlier) {
            mask_key = MaskKey::of(&root.rules)?;
        }
        let earlier_masks = mask_key.as_ref().map(|_| earlier.mask_patterns());
        let sources = db.state.sources.iter();
        let streams = sources.filter(|source| source.root != root.id && source.name.is_none());
        Ok(Some(Self {
            db,
            root,
            redactor,
            versions: VersionRedactor::new(&root.rules, earlier_masks.as_deref()),
            mask_key,
            had_no_mask: earlier.mask.is_empty(),
            foreign_streams: streams.map(|source| source.last_load).collect(),
        }))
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

    /// The hash that a reject is to have. Those of the present load have been concealed already.
    pub fn reject_hash(&self, hash: u128, load: i64) -> u128 {
        let is_plain = self.had_no_mask && load <= self.db.state.last_load;
        concealed(hash, self.mask_key.as_ref().filter(|_| is_plain))
    }

    /// What is to stand for the id of an old version that has been masked now, if that is a hash.
    pub fn version_id(&self, id: &str) -> Option<String> {
        let key = self.mask_key.as_ref().filter(|_| id.len() >= 32)?;
        let mut concealed = hex::encode(key.conceal::<32>(id.as_bytes()));
        concealed.truncate(id.len());
        Some(concealed)
    }

    /// What is left of an old version, in the form in which it is kept. `None` if that is all of it.
    pub fn version(&mut self, json: &[u8]) -> Option<Vec<u8>> {
        let rest = self.versions.stored_text(json)?;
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
        let Some(rest) = self.versions.stored_text(&document) else {
            return Some(value.to_vec());
        };
        let mut tree = Tree::default();
        tree.parse(&rest).ok()?;
        Some(strict::encode(tree.raw(path.find(&tree)?)).into_owned())
    }

    /// The keys inside withheld values that the `earlier` schema made columns or tables of, and no root has any more.
    /// They may be data, as addresses are, and the log names them. The key of an excluded map is among them, since
    /// it stands for the columns that it may once have had.
    pub fn excluded_names(&self, earlier: &Schema) -> Vec<String> {
        let exclusions = Matcher::of_paths(&self.root.rules.private_paths());
        let selector = Selector::new(&self.root.rules);
        let mut names = BTreeSet::new();
        for path in earlier.known_paths() {
            if selector
                .as_ref()
                .is_some_and(|selector| !selector.keeps(&path))
            {
                names.insert(path.last().joined(""));
            }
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
