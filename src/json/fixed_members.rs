//! The keys that many objects have, spelled and sorted once.

use super::string;

/// Each key is with what writes its value.
pub struct FixedMembers<V> {
    pub(super) members: Vec<FixedMember<V>>,
    /// No key is repeated, and none needs an escape.
    pub(super) are_plain: bool,
}

pub(super) const KEY_BLOCK: usize = 32;

pub(super) struct FixedMember<V> {
    /// A brace or a comma, the quoted key and a colon.
    pub start: Vec<u8>,
    /// As much of that as fits, to be copied as one block.
    pub block: [u8; KEY_BLOCK],
    /// Its position in the order of RFC 8785.
    pub rank: usize,
    pub value: V,
}

impl<V> FixedMembers<V> {
    pub fn new(named: Vec<(&str, V)>) -> Self {
        let mut sorted = Vec::from_iter(named.iter().map(|(key, _)| key.as_bytes()));
        sorted.sort_unstable_by(|a, b| string::compare_utf16(a, b));
        let mut are_plain = sorted.windows(2).all(|pair| pair[0] != pair[1]);
        let mut members = Vec::with_capacity(named.len());
        for (key, value) in named {
            let key = key.as_bytes();
            let mut start = Vec::with_capacity(KEY_BLOCK);
            start.push(if members.is_empty() { b'{' } else { b',' });
            string::write_quoted(key, &mut start);
            start.push(b':');
            are_plain &= start.len() == key.len() + 4;
            let block = std::array::from_fn(|at| start.get(at).copied().unwrap_or(0));
            let rank = sorted.partition_point(|other| string::compare_utf16(other, key).is_lt());
            members.push(FixedMember {
                start,
                block,
                rank,
                value,
            });
        }
        Self { members, are_plain }
    }
}
