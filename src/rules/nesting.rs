//! The ways in which a row leads to other rows.

use serde::{Deserialize, Serialize};

/// How a container's content is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Nesting {
    /// One child row.
    Object,
    /// A child row an element.
    Array,
    /// A child row an entry.
    Map,
    /// The row that `__child_id__` names.
    Shared,
}
