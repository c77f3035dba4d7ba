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
