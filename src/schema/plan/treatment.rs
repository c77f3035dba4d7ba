//! The kinds of value, and what can become of one.

use super::scalar::{Conversion, DateForm};
use crate::json::{Kind, NodeId, Tree};

/// As much of a value as its treatment depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    Null,
    /// MongoDB's wrappers included.
    Scalar,
    Array,
    EmptyObject,
    Object,
}

impl ValueKind {
    #[inline(always)]
    pub fn of(tree: &Tree, node: NodeId, dates: DateForm) -> Self {
        match tree.kind(node) {
            Kind::Null => Self::Null,
            Kind::Array => Self::Array,
            Kind::Object if tree.subtree(node).len() == 1 => Self::EmptyObject,
            Kind::Object if !dates.is_scalar(tree, node) => Self::Object,
            _ => Self::Scalar,
        }
    }
}

/// What becomes of a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Treatment {
    Column(Conversion),
    Json,
    Array,
    /// A short array, with a column for each element.
    Spread,
    /// No array, but stored as the one element of one would be.
    Single,
    /// An array of at most one element, which is stored as if it stood in the array's place.
    FlattenedList,
    /// An array that is a map's entry, and whose elements are the map's rows.
    KeyedList,
    Map,
    #[default]
    Record,
    Inline,
    Shared,
}
