//! Tells maps, whose keys are data, from records, whose keys are field names.

use foldhash::HashMap;

use crate::survey::{KindCounts, Node};

/// Whether the objects of one site are maps. `nodes` are the paths that lead to it.
pub fn is_map(nodes: &[&Node], is_root: bool) -> bool {
    Evidence::of(nodes).is_map(is_root)
}

/// What the values of a site's objects are, nulls aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Values {
    Scalars,
    Arrays,
    /// Objects that mostly share their keys, or are maps themselves.
    AlikeObjects,
    UnlikeObjects,
    Mixed,
}

struct Evidence<'a> {
    /// The objects that have any key.
    objects: u64,
    /// How many of them have each key; of very many keys, a sample.
    uses: HashMap<&'a [u8], u64>,
    /// How many keys there are, at least.
    keys: usize,
    values: Values,
}

/// How often each key is used in the objects at these paths.
fn key_uses<'a>(nodes: &[&'a Node]) -> HashMap<&'a [u8], u64> {
    let mut uses: HashMap<&[u8], u64> = HashMap::default();
    for node in nodes {
        let members = node.members.iter().map(|(key, member)| (&**key, member.counts.total()));
        for (key, count) in members.chain(node.folded.iter().flat_map(|folded| folded.sampled_keys())) {
            *uses.entry(key).or_default() += count;
        }
    }
    uses
}

impl<'a> Evidence<'a> {
    fn of(nodes: &[&'a Node]) -> Self {
        let mut members = Vec::new();
        for node in nodes {
            members.extend(node.members.values());
            members.extend(node.folded.as_ref().map(|folded| &folded.entries));
        }
        let uses = key_uses(nodes);
        let is_sampled = nodes.iter().any(|node| node.folded.is_some());
        Self {
            objects: nodes.iter().map(|node| node.counts.objects).sum(),
            keys: if is_sampled { uses.len().max(Node::MOST_KEYS) } else { uses.len() },
            uses,
            values: values_of(&members),
        }
    }

    fn share(&self, is_counted: impl Fn(&[u8], u64) -> bool) -> f64 {
        self.uses.iter().filter(|&(key, &uses)| is_counted(key, uses)).count() as f64 / self.uses.len().max(1) as f64
    }

    fn is_map(&self, is_root: bool) -> bool {
        let Self { keys, objects, .. } = *self;
        // A record repeats its keys from one object to the next; a map keeps bringing new ones.
        let is_repeated = objects >= 3 && self.share(|_, uses| uses * 2 > objects) > 0.5;
        let has_steady_key = self.uses.values().any(|&uses| uses * 10 > objects * 9);
        let is_varied =
            objects >= 3 && !has_steady_key && self.share(|_, uses| uses == 1 || uses * 500 <= objects) >= 0.4;
        // Fields can be named like `group/question` or `B01001_001E`, but then they come again, or differ in type.
        let trusts_names = !is_repeated && self.values != Values::Mixed;
        let data_share = self.share(|key, _| is_number_or_hash(key) || (trusts_names && is_name_of_a_thing(key)));
        let unrepeated_keys = if is_repeated { 0 } else { keys };
        if is_root {
            let has_id = self.uses.iter().any(|(key, &uses)| uses == objects && matches!(*key, b"id" | b"_id"));
            let least = match self.values {
                _ if data_share == 1.0 => 8,
                Values::AlikeObjects => 30,
                Values::Arrays => 100,
                _ => usize::MAX,
            };
            return !has_id && unrepeated_keys >= least;
        }
        if data_share >= 0.8 && (keys >= 2 || self.uses.keys().all(|key| key.len() >= 5 || digits(key) == 4)) {
            return true;
        }
        let digit_share = |least: usize| self.share(|key, _| digits(key) >= least);
        // The keys that it takes: if they vary between objects, if they do not repeat, and if some are plainly data.
        let (if_varied, if_unrepeated, if_data) = match self.values {
            Values::AlikeObjects if keys >= 50 => return true,
            Values::AlikeObjects => (4, if digit_share(3) >= 0.8 { 3 } else { 20 }, 4),
            Values::Arrays => (30, 40, 4),
            Values::UnlikeObjects => (30, 60, 4),
            Values::Scalars => (24, if digit_share(1) >= 0.5 { 1000 } else { 150 }, 8),
            Values::Mixed => (200, usize::MAX, 200),
        };
        (is_varied && keys >= if_varied) || unrepeated_keys >= if_unrepeated || (data_share >= 0.2 && keys >= if_data)
    }
}

fn values_of(members: &[&Node]) -> Values {
    let mut counts = KindCounts::default();
    for member in members {
        counts.add(&member.counts);
    }
    let objects = counts.objects + counts.empty_objects;
    let kinds =
        [objects, counts.arrays, counts.booleans, counts.strings + counts.wrappers, counts.integers + counts.reals];
    if kinds.iter().filter(|&&count| count > 0).count() != 1 {
        return Values::Mixed;
    }
    if objects == 0 {
        return if counts.arrays > 0 { Values::Arrays } else { Values::Scalars };
    }
    let uses = key_uses(members);
    let has_common_key = uses.values().any(|&uses| uses * 10 >= counts.total() * 7);
    let are_maps = !uses.is_empty() && uses.keys().all(|key| is_number_or_hash(key) || is_name_of_a_thing(key));
    if has_common_key || are_maps { Values::AlikeObjects } else { Values::UnlikeObjects }
}

fn digits(key: &[u8]) -> usize {
    key.iter().filter(|byte| byte.is_ascii_digit()).count()
}

/// A number, date, version, hash or UUID: nobody names a field so.
fn is_number_or_hash(key: &[u8]) -> bool {
    let is_numeric = key.iter().all(|byte| byte.is_ascii_digit() || b"-+.:_ TZ".contains(byte));
    let is_hash = key.len() >= 12 && key.iter().all(|byte| byte.is_ascii_hexdigit() || b"-:".contains(byte));
    digits(key) > 0 && (is_numeric || is_hash)
}

/// A path, URL, address or long code.
fn is_name_of_a_thing(key: &[u8]) -> bool {
    let is_email = key.iter().skip(1).any(|&byte| byte == b'@') && key.contains(&b'.');
    (!key.contains(&b' ') && (key.contains(&b'/') || is_email)) || digits(key) >= 6
}
