//! `--spread`: the elements of a short array as columns.

use super::table_key::ColumnRole;
use crate::json::{NodeId, Tree};
use crate::rules::{Path, Step};

/// A longer array keeps its child rows.
pub const MOST_SPREAD: usize = 8;

/// The length of an array, if it is a few scalars.
#[inline]
pub fn short_length(tree: &Tree, array: NodeId) -> Option<usize> {
    let mut inside = tree.subtree(array).skip(1);
    let length = inside.len();
    (length <= MOST_SPREAD && inside.all(|node| !tree.kind(node).is_container())).then_some(length)
}

/// The keys of the column for one element of the array at these keys from its row.
pub fn element_keys(array: &Path, position: usize) -> Path {
    let role = ColumnRole::field(array);
    let step = Step::Key(position.to_string().into_bytes());
    role.path().unwrap_or(array).with(step)
}
