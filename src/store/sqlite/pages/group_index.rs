//! An index on a column with few values, which therefore needs no sort.

use super::file::PageFile;
use super::index_tree::IndexTree;
use super::record::{Records, read_value};
use crate::base::error::Result;
use crate::base::value::{Value, is_same};

/// A scan in the index's order passes over the table once for each value. With more, sorting the rows is quicker.
const MOST_GROUPS: usize = 12;
/// So that the length of a key takes one byte.
const LONGEST_TEXT: usize = 100;

/// In the order that SQLite gives them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum GroupKey {
    Null,
    Integer(i64),
    Text(Vec<u8>),
}

impl GroupKey {
    fn of(value: Value) -> Option<Self> {
        match value {
            Value::Null => Some(Self::Null),
            Value::Integer(integer) => Some(Self::Integer(integer)),
            Value::Text(text) if text.len() <= LONGEST_TEXT => Some(Self::Text(text.to_vec())),
            _ => None,
        }
    }

    #[inline]
    fn value(&self) -> Value<'_> {
        match self {
            Self::Null => Value::Null,
            Self::Integer(integer) => Value::Integer(*integer),
            Self::Text(text) => Value::Text(text),
        }
    }

    #[inline]
    fn is(&self, value: Value) -> bool {
        match (self, value) {
            (Self::Text(own), Value::Text(text)) => is_same(own, text),
            _ => self.value() == value,
        }
    }
}

pub struct GroupIndex {
    root: u32,
    /// Of the column in its table.
    position: usize,
    is_descending: bool,
    /// Each value with its rowids. `None` once the column has turned out not to suit.
    groups: Option<Vec<(GroupKey, Vec<i64>)>>,
}

impl GroupIndex {
    /// `root` is the `rootpage` of an empty index.
    pub fn new(root: u32, position: usize, is_descending: bool) -> Self {
        Self {
            root,
            position,
            is_descending,
            groups: Some(Vec::new()),
        }
    }

    /// Rowids must ascend.
    #[inline]
    pub fn push(&mut self, rowid: i64, record: &[u8]) {
        let Some(groups) = &mut self.groups else {
            return;
        };
        let value = read_value(record, self.position);
        if let Some((_, rowids)) = groups.iter_mut().find(|(key, _)| key.is(value)) {
            return rowids.push(rowid);
        }
        match GroupKey::of(value).filter(|_| groups.len() < MOST_GROUPS) {
            Some(key) => groups.push((key, vec![rowid])),
            None => self.groups = None,
        }
    }

    /// Returns how many values there are. With none the index stays empty, and the caller must drop it.
    pub fn finish(self, file: &PageFile) -> Result<usize> {
        let Some(mut groups) = self.groups else {
            return Ok(0);
        };
        groups.sort_by(|left, right| left.0.cmp(&right.0));
        if self.is_descending {
            groups.reverse();
        }
        let mut tree = IndexTree::new(file, self.root);
        let mut keys = Records::default();
        for (key, rowids) in &groups {
            for &rowid in rowids {
                keys.clear();
                keys.push_key([key.value(), Value::Integer(rowid)]);
                let key = keys.get(0);
                let cell = tree.add_cell(file, 1 + key.len())?;
                cell[0] = key.len() as u8;
                cell[1..].copy_from_slice(key);
            }
        }
        tree.finish(file).map(|()| groups.len())
    }
}
