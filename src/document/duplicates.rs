//! Numbers equal values, so that each gets an id of its own.

use std::hash::Hash;

use foldhash::HashMap;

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
        if position == FEW || first[..position].contains(&text) {
            let mut counter = DuplicateCounter::default();
            return texts.map(|text| counter.count(text)).collect();
        }
        first[position] = text;
    }
    Vec::new()
}
