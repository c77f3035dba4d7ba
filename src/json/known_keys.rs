//! Remembers the keys of the objects parsed so far, as a trie. Most objects have the keys of an earlier one, and then
//! these need be neither scanned nor sorted.

use std::ops::Range;

use foldhash::HashMap;

/// The longest key that is remembered, with its quotes.
const LONGEST: usize = 32;
/// Keys that are data would make the trie grow with the input.
const MOST_STEPS: usize = 1 << 13;
const MOST_POSITIONS: usize = 1 << 17;
/// A tree that parses only a few objects learns nothing, since that would not pay.
const OBJECTS_BEFORE_LEARNING: usize = 32;

/// Stands for the keys that an object has had so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KeysSoFar(u32);

impl KeysSoFar {
    /// Also what a document comes after.
    pub const UNKNOWN: Self = Self(u32::MAX);
    /// Where the objects start that come after unknown keys.
    const FIRST: Self = Self(0);
}

/// A key with its quotes, padded with zeros.
type Padded = [u8; LONGEST];

#[derive(Debug)]
struct KeyStep {
    key: Padded,
    length: u32,
    /// The step that was last taken from here.
    next: KeysSoFar,
    /// Where the objects in this key's value start.
    inner: KeysSoFar,
    /// For an object that ends here, its stretch of `KnownKeys::positions`. Empty until one has.
    order: Range<u32>,
}

#[derive(Debug, Default)]
pub struct KnownKeys {
    steps: Vec<KeyStep>,
    by_key: HashMap<(KeysSoFar, Padded), KeysSoFar>,
    /// The positions of objects' members, in sorted order.
    positions: Vec<u32>,
    early_objects: usize,
}

impl KnownKeys {
    /// Begins an object in the value of the last of `outer`.
    #[inline(always)]
    pub fn begin(&mut self, outer: KeysSoFar) -> KeysSoFar {
        match self.steps.get(outer.0 as usize) {
            Some(step) if step.inner != KeysSoFar::UNKNOWN => step.inner,
            None if !self.steps.is_empty() => KeysSoFar::FIRST,
            _ => self.begin_new(outer),
        }
    }

    #[cold]
    fn begin_new(&mut self, outer: KeysSoFar) -> KeysSoFar {
        if self.early_objects < OBJECTS_BEFORE_LEARNING {
            self.early_objects += 1;
            return KeysSoFar::UNKNOWN;
        }
        let start = self.add_step([0; LONGEST], 0).unwrap_or(KeysSoFar::FIRST);
        if let Some(step) = self.steps.get_mut(outer.0 as usize) {
            step.inner = start;
        }
        start
    }

    /// If `text` starts with the key that came next the last time: the keys with that one, and its length.
    #[inline(always)]
    pub fn expected(&self, keys: KeysSoFar, text: &[u8]) -> Option<(KeysSoFar, usize)> {
        let next = self.steps.get(keys.0 as usize)?.next;
        let step = self.steps.get(next.0 as usize)?;
        let length = step.length as usize;
        let is_there = match text.first_chunk() {
            Some(head) => starts_alike(head, &step.key, length),
            None => text.starts_with(&step.key[..length]),
        };
        is_there.then_some((next, length))
    }

    /// The keys with one that was not expected. It has its quotes, and no escapes.
    pub fn follow(&mut self, keys: KeysSoFar, quoted: &[u8]) -> KeysSoFar {
        if keys == KeysSoFar::UNKNOWN || quoted.len() > LONGEST {
            return KeysSoFar::UNKNOWN;
        }
        let mut key = [0; LONGEST];
        key[..quoted.len()].copy_from_slice(quoted);
        let mut next = self.by_key.get(&(keys, key)).copied();
        if next.is_none() {
            next = self.add_step(key, quoted.len());
            self.by_key.extend(next.map(|next| ((keys, key), next)));
        }
        let Some(next) = next else {
            return KeysSoFar::UNKNOWN;
        };
        self.steps[keys.0 as usize].next = next;
        next
    }

    /// For an object with just these keys, the positions of its members in sorted order.
    #[inline(always)]
    pub fn order(&self, keys: KeysSoFar) -> Option<&[u32]> {
        let order = self.steps.get(keys.0 as usize)?.order.clone();
        (!order.is_empty()).then(|| &self.positions[order.start as usize..order.end as usize])
    }

    /// None of the keys may be repeated.
    pub fn learn_order(&mut self, keys: KeysSoFar, positions: impl Iterator<Item = u32>) {
        if let Some(step) = self.steps.get_mut(keys.0 as usize)
            && self.positions.len() < MOST_POSITIONS
        {
            let start = self.positions.len();
            self.positions.extend(positions);
            step.order = start as u32..self.positions.len() as u32;
        }
    }

    fn add_step(&mut self, key: Padded, length: usize) -> Option<KeysSoFar> {
        let number = self.steps.len();
        (number < MOST_STEPS).then(|| {
            self.steps.push(KeyStep {
                key,
                length: length as u32,
                next: KeysSoFar::UNKNOWN,
                inner: KeysSoFar::UNKNOWN,
                order: 0..0,
            });
            KeysSoFar(number as u32)
        })
    }
}

/// Whether the first `length` bytes are equal. It compiles to a few vector instructions, with no call and no loop.
#[inline(always)]
fn starts_alike(left: &Padded, right: &Padded, length: usize) -> bool {
    static ONES_THEN_ZEROS: [Padded; 2] = [[0xFF; LONGEST], [0; LONGEST]];
    let mask = &ONES_THEN_ZEROS.as_flattened()[LONGEST - length.min(LONGEST)..][..LONGEST];
    let masked: Padded = std::array::from_fn(|at| left[at] & mask[at]);
    masked == *right
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::json::{ROOT, Tree, canonical};

    const KEYS: [&str; 9] = [
        "",
        "a",
        "ab",
        r"\u0061",
        r#"a\""#,
        "é",
        "thirty_bytes_are_the_very_most",
        "thirty_bytes_are_the_very_mosT",
        "thirty_bytes_are_the_very_most!",
    ];

    fn random_value(random: &mut Rng, depth: usize) -> String {
        let member = |random: &mut Rng| {
            let key = match random.u8(..12) {
                0 => random.u16(..).to_string(),
                _ => random.choice(KEYS).unwrap().to_owned(),
            };
            format!("\"{key}\":{}", random_value(random, depth - 1))
        };
        match random.u8(..4) {
            _ if depth == 0 => random.u8(..).to_string(),
            0 => format!("[{}]", random_value(random, depth - 1)),
            count => format!(
                "{{{}}}",
                Vec::from_iter((0..count).map(|_| member(random))).join(",")
            ),
        }
    }

    /// These documents have too few objects for a new tree to learn anything.
    #[test]
    fn a_tree_that_has_learnt_keys_parses_as_a_new_one_does() {
        let random = &mut Rng::with_seed(1);
        let parse = |tree: &mut Tree, text: &[u8]| {
            tree.parse(text)
                .map(|()| (canonical(tree, ROOT), tree.has_repeated_keys()))
        };
        let mut learning = Tree::default();
        for _ in 0..12_000 {
            let depth = random.usize(1..4);
            let text = random_value(random, depth).into_bytes();
            for text in [&text, &text[..random.usize(..text.len())]] {
                assert_eq!(
                    parse(&mut learning, text),
                    parse(&mut Tree::default(), text)
                );
            }
        }
        assert_eq!(learning.known_keys.steps.len(), MOST_STEPS);
    }
}
