//! A trie of paths, with a count for each kind of value. Merging two gives the same in any order.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::clues::Clues;
use crate::base::value::is_same;
use crate::rules::{Path, Step};
use crate::schema::plan::Census;

const SAMPLED_KEYS: usize = 256;

pub type MemberKey = Box<[u8]>;

/// Which members may be merged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Folding {
    /// The keys that a rule names, which may therefore be treated unlike their siblings.
    pub named_keys: BTreeSet<MemberKey>,
    /// Set once an object with too many keys has turned out to be a record.
    pub keeps_every_key: bool,
    /// In a survey with positions, all the elements of the lists there, and on the way there, count as the first.
    pub unwound: Option<Path>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KindCounts {
    pub nulls: u64,
    pub booleans: u64,
    pub integers: u64,
    pub reals: u64,
    pub strings: u64,
    /// MongoDB's wrappers, such as `{"$oid": …}`.
    pub wrappers: u64,
    pub arrays: u64,
    pub empty_objects: u64,
    /// The objects that have a key.
    pub objects: u64,
}

impl KindCounts {
    /// The scalars other than null.
    pub fn scalars(&self) -> u64 {
        self.booleans + self.integers + self.reals + self.strings + self.wrappers
    }

    pub fn containers(&self) -> u64 {
        self.arrays + self.empty_objects + self.objects
    }

    pub fn total(&self) -> u64 {
        self.nulls + self.scalars() + self.containers()
    }

    pub fn add(&mut self, other: &Self) {
        self.nulls += other.nulls;
        self.booleans += other.booleans;
        self.integers += other.integers;
        self.reals += other.reals;
        self.strings += other.strings;
        self.wrappers += other.wrappers;
        self.arrays += other.arrays;
        self.empty_objects += other.empty_objects;
        self.objects += other.objects;
    }
}

/// What only `inspect`, `flatten` and `--tidy` need.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NodeDetails {
    /// The documents that have the path, and those that have something other than null there.
    pub documents: u64,
    pub filled_documents: u64,
    /// The first scalar, with the position of its document and its own in that.
    pub example: Option<((u64, usize), String)>,
    /// The position of the first document that has the path, and that of the value in it.
    pub first_seen: Option<(u64, usize)>,
    pub(super) clues: Clues,
    pub(super) last_document: Option<u64>,
    pub(super) last_filled: Option<u64>,
}

/// The members of a node that had too many keys.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Folded {
    pub entries: Node,
    /// The keys with the lowest hashes, each with its uses. That choice does not depend on their order.
    sample: BTreeMap<u64, (MemberKey, u64)>,
}

impl Folded {
    fn count_key(&mut self, key: &[u8], uses: u64) {
        let hash = xxh3_64(key);
        let is_full = self.sample.len() == SAMPLED_KEYS;
        if is_full
            && self
                .sample
                .last_key_value()
                .is_some_and(|(&highest, _)| hash > highest)
        {
            return;
        }
        self.sample.entry(hash).or_insert_with(|| (key.into(), 0)).1 += uses;
        if self.sample.len() > SAMPLED_KEYS {
            self.sample.pop_last();
        }
    }
}

/// The values at one path.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub counts: KindCounts,
    /// The kinds of the scalars, as they are stored by default.
    pub census: Census,
    /// A column cannot give one of the scalars back.
    pub is_inexact: bool,
    /// One of them is `NaN` or an infinity.
    pub has_non_finite: bool,
    /// One of them is a string such as `^1.2.0`, which says that its key names a package.
    pub has_version_range: bool,
    /// The key of one of these values has a lone surrogate.
    pub has_inexact_key: bool,
    /// The greatest position that the key has had in its object. By that, a field comes after the optional
    /// ones that can stand before it.
    pub position: u32,
    /// How many of the arrays are short enough for `--spread`, their elements, and the most that one has.
    pub short_arrays: u64,
    pub short_elements: u64,
    pub short_length: u8,
    /// The text of the arrays and objects.
    pub bytes: u64,
    #[serde(with = "indexmap::map::serde_seq")]
    pub members: IndexMap<MemberKey, Node, RandomState>,
    pub elements: Option<Box<Node>>,
    pub folded: Option<Box<Folded>>,
    pub details: Option<Box<NodeDetails>>,
}

impl Node {
    /// Past this many keys, a node's members are merged into one, so that a map takes bounded memory.
    pub const MOST_KEYS: usize = 1024;

    /// The members of its objects, the merged ones included.
    pub fn all_members(&self) -> impl Iterator<Item = &Node> {
        let merged = self.folded.as_ref().map(|folded| &folded.entries);
        self.members.values().chain(merged)
    }

    /// The members and the elements.
    pub fn children(&self) -> impl Iterator<Item = &Node> {
        self.all_members().chain(self.elements.as_deref())
    }

    /// The keys of its objects, each with its uses. Of merged members there is only a sample.
    pub fn key_uses(&self) -> impl Iterator<Item = (&[u8], u64)> {
        let members = self.members.iter();
        let sample = self.folded.iter().flat_map(|folded| folded.sample.values());
        members
            .map(|(key, member)| (&**key, member.counts.total()))
            .chain(sample.map(|(key, uses)| (&**key, *uses)))
    }

    /// The members as they stand in their objects, and then the merged ones.
    pub fn steps_below(&self) -> Vec<(Step, &Node)> {
        let mut steps = Vec::new();
        for (key, member) in &self.members {
            steps.push((Step::Key(key.to_vec()), member));
        }
        steps.sort_by(|a, b| (a.1.position, &a.0).cmp(&(b.1.position, &b.0)));
        if let Some(folded) = &self.folded {
            steps.push((Step::AnyKey, &folded.entries));
        }
        steps
    }

    /// Whether this node, or one below it, passes a test.
    pub fn any(&self, test: &impl Fn(&Node) -> bool) -> bool {
        test(self) || self.children().any(|child| child.any(test))
    }

    /// This node and the elements of its arrays at any depth, which all have one path.
    pub fn through_arrays(&self) -> impl Iterator<Item = &Node> {
        std::iter::successors(Some(self), |node| node.elements.as_deref())
    }

    /// Sorts the nodes of a survey with details by where the input first has them.
    pub fn first_seen(&self) -> Option<(u64, usize)> {
        self.details.as_ref()?.first_seen
    }

    /// The clues for `--tidy`; empty unless the survey has details.
    pub fn clues(&self) -> Clues {
        self.details
            .as_ref()
            .map(|details| details.clues)
            .unwrap_or_default()
    }

    /// The node for one use of a key. `likely` is tried first, since most objects keep their keys in order.
    #[inline]
    pub(super) fn member(
        &mut self,
        key: &[u8],
        likely: &mut usize,
        folding: &Folding,
    ) -> &mut Node {
        let index = match self.members.get_index(*likely) {
            Some((known, _)) if is_same(known, key) => *likely,
            _ => match self.members.get_index_of(key) {
                Some(index) => index,
                None => return self.new_member(key, 1, folding),
            },
        };
        *likely = index + 1;
        &mut self.members[index]
    }

    fn new_member(&mut self, key: &[u8], uses: u64, folding: &Folding) -> &mut Node {
        if self.members.len() >= Self::MOST_KEYS
            && self.folded.is_none()
            && !folding.keeps_every_key
        {
            self.fold(folding);
        }
        match &mut self.folded {
            Some(folded) if !folding.named_keys.contains(key) => {
                folded.count_key(key, uses);
                &mut folded.entries
            }
            _ => self.members.entry(key.into()).or_default(),
        }
    }

    /// Merges the members into one, from now on.
    pub(super) fn fold(&mut self, folding: &Folding) {
        self.folded.get_or_insert_default();
        for (key, member) in std::mem::take(&mut self.members) {
            self.new_member(&key, member.counts.total(), folding)
                .merge(member, folding);
        }
    }

    pub(super) fn merge(&mut self, other: Node, folding: &Folding) {
        self.counts.add(&other.counts);
        self.census.merge(&other.census);
        self.is_inexact |= other.is_inexact;
        self.has_non_finite |= other.has_non_finite;
        self.has_version_range |= other.has_version_range;
        self.has_inexact_key |= other.has_inexact_key;
        self.position = self.position.max(other.position);
        self.short_arrays += other.short_arrays;
        self.short_elements += other.short_elements;
        self.short_length = self.short_length.max(other.short_length);
        self.bytes += other.bytes;
        if let Some(elements) = other.elements {
            self.elements
                .get_or_insert_default()
                .merge(*elements, folding);
        }
        if let Some(theirs) = other.folded {
            self.fold(folding);
            let ours = self.folded.get_or_insert_default();
            for (key, uses) in theirs.sample.values() {
                ours.count_key(key, *uses);
            }
            ours.entries.merge(theirs.entries, folding);
        }
        for (key, member) in other.members {
            match self.members.get_mut(&key) {
                Some(ours) => ours.merge(member, folding),
                None => self
                    .new_member(&key, member.counts.total(), folding)
                    .merge(member, folding),
            }
        }
        if let Some(theirs) = other.details {
            let ours = self.details.get_or_insert_default();
            ours.clues.merge(theirs.clues);
            ours.documents += theirs.documents;
            ours.filled_documents += theirs.filled_documents;
            ours.first_seen = ours.first_seen.into_iter().chain(theirs.first_seen).min();
            ours.example = ours.example.take().into_iter().chain(theirs.example).min();
        }
    }

    /// Makes one node again of the elements that a survey with positions kept apart.
    pub(super) fn merge_positions(&mut self, folding: &Folding) {
        let merged = self.folded.as_mut().map(|folded| &mut folded.entries);
        for member in self.members.values_mut().chain(merged) {
            member.merge_positions(folding);
        }
        if let Some(mut positions) = self.elements.take() {
            positions.merge_positions(folding);
            let elements = self.elements.insert(Box::default());
            let merged = positions.folded.map(|folded| folded.entries);
            for element in positions.members.into_values().chain(merged) {
                elements.merge(element, folding);
            }
        }
    }

    /// The same paths, merged in the same places, with nothing counted.
    pub(super) fn emptied(&self) -> Node {
        let mut empty = Node::default();
        for (key, member) in &self.members {
            empty.members.insert(key.clone(), member.emptied());
        }
        if let Some(elements) = &self.elements {
            empty.elements = Some(Box::new(elements.emptied()));
        }
        if let Some(folded) = &self.folded {
            empty.folded.get_or_insert_default().entries = folded.entries.emptied();
        }
        empty
    }
}
