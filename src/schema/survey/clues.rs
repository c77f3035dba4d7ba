//! What only the values at a path can tell `--tidy`. It is all sums and bounds, so no order matters.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::json::{Kind, NodeId, Tree};
use crate::rules::document::tabular::is_name_list;
use crate::rules::document::{embedded, is_plain_numeral};
use crate::schema::plan::{IsoSpelling, TimeKind};

/// The least and the greatest of some numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bounds(pub Option<(u64, u64)>);

impl Bounds {
    fn add(&mut self, number: u64) {
        let (least, most) = self.0.unwrap_or((number, number));
        self.0 = Some((least.min(number), most.max(number)));
    }

    pub fn merge(&mut self, other: Self) {
        if let Some((least, most)) = other.0 {
            self.add(least);
            self.add(most);
        }
    }

    pub fn vary(self) -> bool {
        self.0.is_some_and(|(least, most)| least != most)
    }
}

/// Some texts, as a bit each. Two may share one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TextBits([u64; 4]);

impl TextBits {
    fn add(&mut self, hash: u64) {
        self.0[(hash / 64 % 4) as usize] |= 1 << (hash % 64);
    }

    fn merge(&mut self, other: Self) {
        for (ours, theirs) in self.0.iter_mut().zip(other.0) {
            *ours |= theirs;
        }
    }

    /// About how many different ones there are. `None` past a few hundred.
    pub fn count(self) -> Option<u64> {
        let free: u32 = self.0.iter().map(|bits| bits.count_zeros()).sum();
        (free >= 64).then(|| (256.0 * (256.0 / f64::from(free)).ln()).round() as u64)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Clues {
    pub empty_strings: u64,
    /// Strings that hold an object or a list of objects, and those that hold another list.
    pub embedded_objects: u64,
    pub embedded_lists: u64,
    /// Strings that spell a number plainly.
    pub numerals: u64,
    /// Strings that are timestamps with an offset, and the bounds of the hashes of their lengths and offsets.
    pub timestamps: u64,
    pub timestamp_spellings: Bounds,
    /// Arrays that could be a table's header.
    pub name_lists: u64,
    /// The lengths of the arrays.
    pub lengths: Bounds,
    /// The bounds of the scalars' hashes, which show whether they are all equal.
    pub scalars: Bounds,
    pub strings: TextBits,
}

impl Clues {
    pub(super) fn observe(&mut self, tree: &Tree, value: NodeId) {
        match tree.kind(value) {
            Kind::Null | Kind::Object => {}
            Kind::Array => {
                self.lengths.add(tree.children(value).count() as u64);
                self.name_lists += u64::from(is_name_list(tree, value));
            }
            Kind::String => {
                let hash = xxh3_64(tree.string(value));
                self.scalars.add(hash);
                self.strings.add(hash);
                self.observe_string(tree.string(value));
            }
            _ => self.scalars.add(xxh3_64(tree.raw(value))),
        }
    }

    fn observe_string(&mut self, text: &[u8]) {
        self.empty_strings += u64::from(text.is_empty());
        self.numerals += u64::from(is_plain_numeral(text));
        if IsoSpelling::read(text).is_some_and(|(moment, _)| moment.kind == TimeKind::Utc) {
            let zone = text.iter().rposition(|byte| b"+-Zz".contains(byte));
            let length_and_separator = (text.len() as u64) << 8 | u64::from(text[10]);
            let spelling = xxh3_64_with_seed(&text[zone.unwrap_or(0)..], length_and_separator);
            self.timestamps += 1;
            self.timestamp_spellings.add(spelling);
        }
        match embedded::container(text) {
            Some(json) if json.contains(&b'{') && json.contains(&b':') => {
                self.embedded_objects += 1
            }
            Some(_) => self.embedded_lists += 1,
            None => {}
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.empty_strings += other.empty_strings;
        self.embedded_objects += other.embedded_objects;
        self.embedded_lists += other.embedded_lists;
        self.numerals += other.numerals;
        self.timestamps += other.timestamps;
        self.timestamp_spellings.merge(other.timestamp_spellings);
        self.name_lists += other.name_lists;
        self.lengths.merge(other.lengths);
        self.scalars.merge(other.scalars);
        self.strings.merge(other.strings);
    }
}
