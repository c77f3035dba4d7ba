//! Remembers the keys of the objects parsed so far, as a trie. Most objects have the keys of an earlier one, and then
//! these need be neither scanned nor sorted.

use foldhash::HashMap;

use super::span::Span;

/// The longest key that is remembered, with its quotes and its colon.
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

/// A key with its quotes and its colon, padded with zeros.
type Padded = [u8; LONGEST];

#[derive(Debug)]
#[repr(align(16))]
struct KeyStep {
    /// The step that was last taken from here, with its key, and ones where that has its bytes.
    next: KeysSoFar,
    next_key: Padded,
    next_mask: Padded,
    next_length: u32,
    /// Where the objects in this key's value start.
    inner: KeysSoFar,
    /// For an object that ends here, its stretch of `KnownKeys::positions`. Empty until one has.
    order: Span,
}

impl KeyStep {
    /// It compiles to a few vector instructions, with no call and no loop.
    #[inline(always)]
    fn expects(&self, head: &[u8]) -> bool {
        let masked: Padded = std::array::from_fn(|at| head[at] & self.next_mask[at]);
        masked == self.next_key
    }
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
        let start = self.add_step().unwrap_or(KeysSoFar::FIRST);
        if let Some(step) = self.steps.get_mut(outer.0 as usize) {
            step.inner = start;
        }
        start
    }

    /// If the key at `start` is the one that came next the last time: the keys with that one, and its length.
    #[inline(always)]
    pub fn expected(
        &self,
        keys: KeysSoFar,
        text: &[u8],
        start: usize,
    ) -> Option<(KeysSoFar, usize)> {
        let step = self.steps.get(keys.0 as usize)?;
        let length = step.next_length as usize;
        let is_there = match text.get(start..start + LONGEST) {
            Some(head) => step.expects(head),
            None => length > 0 && text[start..].starts_with(&step.next_key[..length]),
        };
        is_there.then_some((step.next, length))
    }

    /// The keys with one that was not expected. It has its quotes, and no escapes.
    pub fn follow(&mut self, keys: KeysSoFar, quoted: &[u8]) -> KeysSoFar {
        if keys == KeysSoFar::UNKNOWN || quoted.len() >= LONGEST {
            return KeysSoFar::UNKNOWN;
        }
        let mut key = [0; LONGEST];
        key[..quoted.len()].copy_from_slice(quoted);
        key[quoted.len()] = b':';
        let mut next = self.by_key.get(&(keys, key)).copied();
        if next.is_none() {
            next = self.add_step();
            self.by_key.extend(next.map(|next| ((keys, key), next)));
        }
        let Some(next) = next else {
            return KeysSoFar::UNKNOWN;
        };
        let step = &mut self.steps[keys.0 as usize];
        step.next = next;
        step.next_key = key;
        step.next_mask = key.map(|byte| if byte == 0 { 0 } else { 0xFF });
        step.next_length = quoted.len() as u32 + 1;
        next
    }

    /// For an object with just these keys, where the `positions` of its members are. Empty if they are not known.
    #[inline(always)]
    pub fn order(&self, keys: KeysSoFar) -> Span {
        let step = self.steps.get(keys.0 as usize);
        step.map_or(Span::default(), |step| step.order)
    }

    /// The positions of an object's members, in sorted order.
    #[inline(always)]
    pub fn positions(&self, order: Span) -> &[u32] {
        &self.positions[order.range()]
    }

    /// None of the keys may be repeated.
    pub fn learn_order(&mut self, keys: KeysSoFar, positions: impl Iterator<Item = u32>) {
        if let Some(step) = self.steps.get_mut(keys.0 as usize)
            && self.positions.len() < MOST_POSITIONS
        {
            let start = self.positions.len();
            self.positions.extend(positions);
            step.order = Span::new(start, self.positions.len());
        }
    }

    fn add_step(&mut self) -> Option<KeysSoFar> {
        let number = self.steps.len();
        (number < MOST_STEPS).then(|| {
            self.steps.push(KeyStep {
                next: KeysSoFar::UNKNOWN,
                // Under this mask no text is like it.
                next_key: [1; LONGEST],
                next_mask: [0; LONGEST],
                next_length: 0,
                inner: KeysSoFar::UNKNOWN,
                order: Span::default(),
            });
            KeysSoFar(number as u32)
        })
    }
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
        "twenty_nine_bytes_is_the_most",
        "twenty_nine_bytes_is_the_mosT",
        "twenty_nine_bytes_is_the_most!",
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
