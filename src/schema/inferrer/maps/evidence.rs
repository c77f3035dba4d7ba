//! What a survey shows of the objects at one site. It is all sums and sets, so no order matters.

use foldhash::HashMap;

use super::keys::{is_name_of_a_thing, is_number_or_hash};
use crate::schema::survey::{KindCounts, Node};

/// What the values of a site's objects are, nulls aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Values {
    Scalars,
    Arrays,
    /// Objects that mostly share their keys, or are maps themselves.
    AlikeObjects,
    UnlikeObjects,
    Mixed,
}

pub struct KeyStatistics<'a> {
    /// The objects that have any key.
    pub objects: u64,
    /// How many of them have each key; of very many keys, a sample.
    pub uses: HashMap<&'a [u8], u64>,
    /// How many keys there are, at least.
    pub keys: usize,
    pub values: Values,
    /// How many fields nearly all the values have.
    pub common_fields: usize,
    /// Most of the keys have had a range of versions for a value.
    pub has_version_ranges: bool,
}

impl<'a> KeyStatistics<'a> {
    /// `nodes` are the paths that lead to the site.
    pub fn of(nodes: &[&'a Node]) -> Self {
        let members = Vec::from_iter(nodes.iter().flat_map(|node| node.all_members()));
        let mut counts = KindCounts::default();
        for member in &members {
            counts.add(&member.counts);
        }
        let uses = key_uses(nodes);
        let inner_uses = key_uses(&members);
        let ranges = members.iter().filter(|member| member.has_version_range);
        let is_sampled = nodes.iter().any(|node| node.folded.is_some());
        Self {
            objects: nodes.iter().map(|node| node.counts.objects).sum(),
            keys: if is_sampled {
                uses.len().max(Node::MOST_KEYS)
            } else {
                uses.len()
            },
            uses,
            values: values_of(&counts, &inner_uses),
            common_fields: inner_uses
                .values()
                .filter(|&&uses| uses * 10 >= counts.total() * 9)
                .count(),
            has_version_ranges: ranges.count() * 10 >= members.len() * 7,
        }
    }

    pub fn key_list(&self) -> Vec<&'a [u8]> {
        self.uses.keys().copied().collect()
    }

    /// The share of the keys that pass a test.
    pub fn share(&self, is_counted: impl Fn(&[u8]) -> bool) -> f64 {
        self.uses.keys().filter(|key| is_counted(key)).count() as f64
            / self.uses.len().max(1) as f64
    }

    fn share_by_uses(&self, is_counted: impl Fn(u64) -> bool) -> f64 {
        self.uses.values().filter(|&&uses| is_counted(uses)).count() as f64
            / self.uses.len().max(1) as f64
    }

    /// Most keys are in most of the objects, of which there are two or more.
    pub fn keys_come_again(&self) -> bool {
        self.objects >= 2 && self.share_by_uses(|uses| uses * 2 > self.objects) > 0.5
    }

    /// A record repeats its keys from one object to the next. Two objects may do so by chance.
    pub fn is_repeated(&self) -> bool {
        self.objects >= 3 && self.keys_come_again()
    }

    /// A map keeps bringing new keys.
    pub fn is_varied(&self) -> bool {
        let has_steady_key = self.uses.values().any(|&uses| uses * 10 > self.objects * 9);
        self.objects >= 3
            && !has_steady_key
            && self.share_by_uses(|uses| uses == 1 || uses * 500 <= self.objects) >= 0.4
    }
}

/// How often each key is used in the objects at these paths.
fn key_uses<'a>(nodes: &[&'a Node]) -> HashMap<&'a [u8], u64> {
    let mut uses: HashMap<&[u8], u64> = HashMap::default();
    for (key, count) in nodes.iter().flat_map(|node| node.key_uses()) {
        *uses.entry(key).or_default() += count;
    }
    uses
}

fn values_of(counts: &KindCounts, inner_uses: &HashMap<&[u8], u64>) -> Values {
    let objects = counts.objects + counts.empty_objects;
    let kinds = [
        objects,
        counts.arrays,
        counts.booleans,
        counts.strings + counts.wrappers,
        counts.integers + counts.reals,
    ];
    if kinds.iter().filter(|&&count| count > 0).count() != 1 {
        return Values::Mixed;
    }
    if objects == 0 {
        return if counts.arrays > 0 {
            Values::Arrays
        } else {
            Values::Scalars
        };
    }
    let has_common_key = inner_uses
        .values()
        .any(|&uses| uses * 10 >= counts.total() * 7);
    let are_maps = !inner_uses.is_empty()
        && inner_uses
            .keys()
            .all(|key| is_number_or_hash(key) || is_name_of_a_thing(key));
    if has_common_key || are_maps {
        Values::AlikeObjects
    } else {
        Values::UnlikeObjects
    }
}
