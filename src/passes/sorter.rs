//! One thread of dealing: finds the table of each frame in a chunk.

use std::cell::RefCell;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use xxhash_rust::xxh3::xxh3_64;

use super::chunk::DocumentChunk;
use super::version_facts::VersionFacts;
use super::whole_input::{FrameOrigin, WholeInput};
use crate::base::error::Error;
use crate::input::{Frame, FrameBuffer};
use crate::json::{Kind, ROOT, Tree, canonical, string};
use crate::rules::document::deletion::{is_deletion, is_tombstone};
use crate::rules::document::identity::{Key, is_missing, write_natural_id};
use crate::rules::document::{Reshaper, RuleHits};
use crate::rules::{FamilyRole, Path, Rules};

/// For the key of each document whose type has changed, the table of its last version.
pub type LastTypes = HashMap<Vec<u8>, FamilyRole>;

/// Of a longer type the catalog keeps the start and a hash.
const LONGEST_TYPE: usize = 200;

/// The frames of one source in a chunk that go to one table.
#[derive(Default)]
pub struct Pile {
    pub frames: FrameBuffer,
    pub first_line: u64,
    /// A hash of each one's key or natural id.
    pub ids: Vec<u64>,
}

/// A frame that is bad or a tombstone, and so belongs to no table.
pub struct StrayFrame {
    pub source: usize,
    pub text: Vec<u8>,
    /// All but its text.
    pub frame: Frame<'static>,
}

#[derive(Default)]
pub struct SortedChunk {
    /// By the source's position, and the table.
    pub piles: IndexMap<(usize, FamilyRole), Pile, RandomState>,
    pub strays: Vec<StrayFrame>,
    /// How many documents have a later version of another type, and so are in no pile.
    pub superseded: u64,
}

pub struct Sorter<'a> {
    rules: &'a Rules,
    labels: Vec<&'a str>,
    last_types: &'a LastTypes,
    lists: Vec<Path>,
    key: Option<Key>,
    reshaper: Reshaper,
    reshaped: Tree,
    id: Vec<u8>,
}

impl<'a> Sorter<'a> {
    pub fn new(input: &WholeInput<'a, '_>, last_types: &'a LastTypes) -> Self {
        let rules = input.reading.rules;
        // These never touch the type, and a mask would take time and its key.
        let mut opening = rules.clone();
        opening.exclude.clear();
        opening.mask.clear();
        opening.only.clear();
        Self {
            rules,
            labels: input.sources.iter().map(|own| &*own.label).collect(),
            last_types,
            lists: rules.record_lists(),
            key: Key::new(&rules.key),
            reshaper: Reshaper::new(&opening),
            reshaped: Tree::default(),
            id: Vec::new(),
        }
    }

    pub fn sort(&mut self, chunk: &DocumentChunk<FrameOrigin>) -> SortedChunk {
        let sorted = RefCell::new(SortedChunk::default());
        let mut tree = Tree::default();
        for (origin, frame) in chunk.frames() {
            let Some(field) = &self.rules.table_by else {
                let role = FamilyRole::List(self.lists[origin.list].clone());
                let role = frame.fault.is_none().then_some(role);
                sorted.borrow_mut().add(origin.source, role, frame, None);
                continue;
            };
            let mut add_bad = |frame: Frame| {
                sorted.borrow_mut().add(origin.source, None, frame, None);
                Ok(())
            };
            // Neither closure fails.
            let _ = frame.each_value(&mut tree, &mut add_bad, &mut |tree, mut frame, _| {
                let role = self.role_of(tree, field).unwrap_or_else(|error| {
                    let label = self.labels[origin.source];
                    frame.fault = Some(error.at(label, frame.line, frame.column));
                    None
                });
                if role
                    .as_ref()
                    .is_some_and(|role| self.is_superseded(tree, role))
                {
                    sorted.borrow_mut().superseded += 1;
                    return Ok(());
                }
                let id = (!self.id.is_empty()).then(|| xxh3_64(&self.id));
                sorted.borrow_mut().add(origin.source, role, frame, id);
                Ok(())
            });
        }
        sorted.into_inner()
    }

    /// The documents with one of these ids, each with its key and its table.
    pub fn versions(
        &mut self,
        chunk: &DocumentChunk<FrameOrigin>,
        ids: &HashSet<u64>,
    ) -> Vec<(Vec<u8>, FamilyRole, VersionFacts)> {
        let mut versions = Vec::new();
        let mut tree = Tree::default();
        let Some(field) = &self.rules.table_by else {
            return versions;
        };
        for (_, frame) in chunk.frames() {
            // Neither closure fails, and `sort` has seen to the bad frames.
            let _ = frame.each_value(&mut tree, &mut |_| Ok(()), &mut |tree, _, _| {
                if let Ok(Some(role)) = self.role_of(tree, field)
                    && ids.contains(&xxh3_64(&self.id))
                    && !self.is_deletion(tree)
                {
                    let facts = VersionFacts::of(self.document(tree), self.rules);
                    versions.push((self.id.clone(), role, facts));
                }
                Ok(())
            });
        }
        versions
    }

    /// What the rules have made of the `tree` that `role_of` was last given.
    fn document<'t>(&'t self, tree: &'t Tree) -> &'t Tree {
        match self.reshaper.is_idle() {
            true => tree,
            false => &self.reshaped,
        }
    }

    fn is_deletion(&self, tree: &Tree) -> bool {
        let mark = self.rules.deleted.as_ref();
        mark.is_some_and(|mark| is_deletion(self.document(tree), mark))
    }

    /// A deletion never is, since its table may have the document from an earlier load.
    fn is_superseded(&self, tree: &Tree, role: &FamilyRole) -> bool {
        let last = self.last_types.get(&self.id);
        last.is_some_and(|last| last != role) && !self.is_deletion(tree)
    }

    /// Leaves the document's key or natural id in `id`. `None` if it belongs to no table.
    fn role_of(&mut self, tree: &Tree, field: &Path) -> Result<Option<FamilyRole>, Error> {
        self.id.clear();
        let mut document = tree;
        if !self.reshaper.is_idle() {
            let mut text = Vec::new();
            let hits = &mut RuleHits::default();
            // Pass 1 meets the same fault, and says it without what the rules withhold.
            if self.reshaper.write(tree, hits, &mut text).is_err()
                || self.reshaped.parse(&text).is_err()
            {
                return Ok(None);
            }
            document = &self.reshaped;
        }
        let value = type_of(document, field);
        if value.is_none() && self.is_deletion(tree) {
            let cause = format!("this deletion has no {field}, which --table-by needs to find it");
            return match is_tombstone(document) {
                true => Ok(None),
                false => Err(Error::input(cause)),
            };
        }
        match &self.key {
            Some(key) if key.write(document, &mut self.id).is_err() => self.id.clear(),
            Some(_) => {}
            None => _ = write_natural_id(document, &mut self.id),
        }
        Ok(Some(value.map_or(FamilyRole::Plain, FamilyRole::Type)))
    }
}

/// The text of a string that is not empty, of a number or of a boolean.
fn type_of(document: &Tree, field: &Path) -> Option<String> {
    let node = field.find(document).filter(|&node| node != ROOT)?;
    let text = match document.kind(node) {
        kind if kind.is_container() || is_missing(document, node) => return None,
        Kind::String => document.string(node).to_vec(),
        _ => canonical(document, node),
    };
    let mut value = string::readable(&text).into_owned();
    if value.len() > LONGEST_TYPE {
        value = value.chars().take(LONGEST_TYPE / 4).collect();
        value += &format!("… {:016x}", xxh3_64(&text));
    }
    (!value.is_empty()).then_some(value)
}

impl SortedChunk {
    fn add(&mut self, source: usize, role: Option<FamilyRole>, frame: Frame, id: Option<u64>) {
        let Some(role) = role else {
            return self.strays.push(StrayFrame {
                source,
                text: frame.text.to_vec(),
                frame: Frame { text: &[], ..frame },
            });
        };
        let pile = self.piles.entry((source, role)).or_insert_with(|| Pile {
            first_line: frame.line,
            ..Pile::default()
        });
        pile.frames.push(&frame, None);
        pile.ids.extend(id);
    }
}
