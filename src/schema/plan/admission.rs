//! Whether a value is of a new type for its column, under `--schema freeze` and `--schema ignore`.

use super::scalar::wrapped_date;
use super::time::IsoSpelling;
use super::types::{StoredType, ValueType, ValueTypes};
use crate::json::{Kind, NodeId, Tree};
use crate::rules::SchemaMode;

impl ValueTypes {
    /// Whether a column of these types takes the value at a node.
    ///
    /// `ignore` drops what is not taken, so it goes by JSON's types alone, and drops the same in every destination.
    pub(super) fn admit(
        self,
        value_type: ValueType,
        tree: &Tree,
        node: NodeId,
        mode: SchemaMode,
    ) -> bool {
        let is_frozen = mode == SchemaMode::Freeze;
        match value_type {
            ValueType::Nothing => true,
            ValueType::Text if self.has_times() && !self.has(value_type) => {
                !is_frozen || self.has_time_for(tree, node)
            }
            ValueType::Text | ValueType::Boolean | ValueType::Time(_) => self.has(value_type),
            _ => self.has_numbers() && !(is_frozen && self.would_widen(value_type)),
        }
    }

    fn has_numbers(self) -> bool {
        self.iter()
            .any(|held| Self::default().with(held).fit(StoredType::Numeric))
    }

    fn has_time_for(self, tree: &Tree, node: NodeId) -> bool {
        let fits = |text: &[u8]| {
            IsoSpelling::read(text).map(|(moment, _)| moment.kind) == self.time_kind()
        };
        match wrapped_date(tree, node) {
            Some(date) => fits(date.as_bytes()),
            None if tree.kind(node) != Kind::String => false,
            None => tree.string(node).is_empty() || fits(tree.string(node)),
        }
    }

    /// Whether a value would change the type of the column, or need one beside it.
    pub fn would_widen(self, value_type: ValueType) -> bool {
        let has_integers = self.has(ValueType::Integer) || self.has(ValueType::WideInteger);
        let has_reals = self.has(ValueType::Real);
        match value_type {
            ValueType::Integer => !has_integers && !has_reals,
            ValueType::WideInteger => !self.has(value_type) && (has_reals || !has_integers),
            _ => self.with(value_type) != self,
        }
    }
}
