//! What rows have in common: the nesting that they belong to, and their keys and kinds.

use serde::{Deserialize, Serialize};

use super::cell::{Class, Holds};
use crate::rules::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NestRole {
    Root,
    Child,
    /// Child rows that point to shared ones.
    Link,
    Shared,
}

impl Nest {
    pub fn root() -> Self {
        Self { role: NestRole::Root, steps: Vec::new(), within: Vec::new() }
    }
}

/// A nesting name. Each gets one table.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Nest {
    pub role: NestRole,
    /// The keys from the parent row; under `--names path`, those of every step from the root.
    pub steps: Vec<Path>,
    /// The steps of the shared nest that it lies in. Equal objects in two shared tables have one id,
    /// and so have their children, which therefore cannot share a table.
    pub within: Vec<Path>,
}

/// What a row stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Body {
    /// An object, whose members are the slots.
    Object,
    /// Whatever its one value slot holds.
    Value,
}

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Column(Holds, Class),
    /// A flattened object, whose members follow as slots.
    Inline,
    /// Rows of the nest with this number.
    Rows(Nesting, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotRole {
    /// A member of the object, or with an empty path the row's own value.
    Field,
    /// A map entry's key.
    EntryKey,
    Carried,
}

#[derive(Clone, Debug)]
pub struct Slot {
    pub role: SlotRole,
    pub path: Path,
    pub content: Content,
    /// Its cell among the row's. A container's holds its source text, and an exact value's is followed by its own.
    pub cell: usize,
}

#[derive(Clone, Debug)]
pub struct Form {
    pub nest: u32,
    pub body: Body,
    pub slots: Vec<Slot>,
}
