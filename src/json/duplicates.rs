//! Numbers equal values, so that each gets an id of its own.

use std::hash::{BuildHasher, Hash};

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use foldhash::fast::RandomState;

use crate::base::value::is_same;

pub struct DuplicateCounter<K>(HashMap<K, u32>);

impl<K> Default for DuplicateCounter<K> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<K: Hash + Eq> DuplicateCounter<K> {
    /// Counts a value, and returns how many equal ones came before it.
    pub fn count(&mut self, value: K) -> u32 {
        *self
            .0
            .entry(value)
            .and_modify(|count| *count += 1)
            .or_default()
    }
}

/// For each text, the number of equal ones before it. Empty if there are few, and no two are equal.
#[inline]
pub fn repeats<'t>(texts: impl Iterator<Item = &'t [u8]> + Clone) -> Vec<u32> {
    const FEW: usize = 12;
    let mut first: [&[u8]; FEW] = [&[]; FEW];
    for (position, text) in texts.clone().enumerate() {
        if position == FEW
            || first[..position]
                .iter()
                .any(|earlier| is_same(earlier, text))
        {
            return count_repeats(texts);
        }
        first[position] = text;
    }
    Vec::new()
}

/// Only the texts whose hashes meet go into a table, which for millions would take more memory than the document.
fn count_repeats<'t>(texts: impl Iterator<Item = &'t [u8]> + Clone) -> Vec<u32> {
    let slots = (16 * texts.clone().count()).next_power_of_two();
    let hasher = RandomState::default();
    let slot = |text: &[u8]| hasher.hash_one(text) as usize & (slots - 1);
    let mut taken = FixedBitSet::with_capacity(slots);
    let mut shared = FixedBitSet::with_capacity(slots);
    for slot in texts.clone().map(slot) {
        if taken.put(slot) {
            shared.insert(slot);
        }
    }
    let mut counter = DuplicateCounter::default();
    texts
        .map(|text| {
            if shared.contains(slot(text)) {
                counter.count(text)
            } else {
                0
            }
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_texts_are_numbered_in_lists_of_any_length() {
        for length in [3, 12, 13, 5000] {
            let texts: Vec<String> = (0..length)
                .map(|number| (number % (length - 2)).to_string())
                .collect();
            let expected: Vec<u32> = (0..length).map(|number| number / (length - 2)).collect();
            assert_eq!(repeats(texts.iter().map(String::as_bytes)), expected);
        }
    }
}
