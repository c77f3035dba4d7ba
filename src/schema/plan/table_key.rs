//! What a table and a column stand for, whatever they are called.

use serde::{Deserialize, Serialize};

pub(crate) use crate::rules::Nesting;
use crate::rules::{Names, Path, Step};

/// What a table's rows are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TableRole {
    /// Documents.
    Root,
    /// Nested values.
    Child,
    /// Child rows that point to shared ones.
    Link,
    /// Objects that are stored once, however often they occur.
    Shared,
}

/// A nesting name. Each gets one table.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TableKey {
    pub role: TableRole,
    /// The keys from the parent row; under `--names path` and `place`, those of every step from the root.
    pub steps: Vec<Path>,
    /// The steps of the shared table that it lies in. Equal objects in two shared tables have one id,
    /// and so have their children, which therefore cannot share a table.
    pub within: Vec<Path>,
}

impl TableKey {
    pub fn root() -> Self {
        Self {
            role: TableRole::Root,
            steps: Vec::new(),
            within: Vec::new(),
        }
    }

    /// That of the table for what is nested at these keys in its rows.
    pub fn child(&self, keys: &Path, role: TableRole, naming: Names) -> Self {
        let is_same_nesting = |outer: &Path| outer.steps.ends_with(&keys.steps);
        let steps = match naming {
            Names::Path => [&self.steps[..], std::slice::from_ref(keys)].concat(),
            // Equal objects are shared wherever they are.
            Names::Place if role != TableRole::Link => {
                match self.steps.iter().position(is_same_nesting) {
                    Some(outer) => self.steps[..=outer].to_vec(),
                    None => [&self.steps[..], std::slice::from_ref(keys)].concat(),
                }
            }
            Names::Name | Names::Short | Names::Place => vec![keys.clone()],
        };
        let within = match self.role {
            TableRole::Shared => self.steps.clone(),
            _ => self.within.clone(),
        };
        Self {
            role,
            steps,
            within,
        }
    }

    /// That of the table of the shared rows that its rows point to.
    pub fn shared(&self) -> Self {
        Self {
            role: TableRole::Shared,
            steps: self.steps.clone(),
            within: Vec::new(),
        }
    }

    /// The keys of all its steps, from the last to the first.
    pub fn keys_upwards(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().flat_map(|keys| &keys.steps).rev()
    }

    pub fn has_parent(&self) -> bool {
        matches!(self.role, TableRole::Child | TableRole::Link)
    }

    /// Whether its rows get the fields of `--carry`. Those in a shared object belong to no one document.
    pub fn takes_carried(&self) -> bool {
        self.has_parent() && self.within.is_empty()
    }

    /// The table's name, if nothing is in the way.
    pub fn wanted_name(&self, root: &str, naming: Names) -> String {
        let steps = self.steps.iter().map(|keys| {
            if keys.steps.is_empty() {
                "items".to_owned()
            } else {
                keys.joined("_")
            }
        });
        let name = match (naming, self.steps.as_slice()) {
            (Names::Name | Names::Short, [keys]) if keys.steps.is_empty() => {
                format!("{root}_items")
            }
            (Names::Short, [keys]) => keys.last().joined("_"),
            (Names::Name, [keys]) => keys.joined("_"),
            _ => std::iter::once(root.to_owned())
                .chain(steps)
                .collect::<Vec<_>>()
                .join("__"),
        };
        if self.role == TableRole::Link {
            format!("{name}_links")
        } else {
            name
        }
    }
}

/// What a column is for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ColumnRole {
    Id,
    ParentId,
    /// The name of the parent's table, where there are several.
    ParentTable,
    Index,
    Key,
    ChildId,
    Field(Path),
    Carried(Path),
    Shape,
    Exact,
    Spill,
    Load,
    LoadedAt,
    Source,
}

impl ColumnRole {
    /// The columns of `--lineage`. Only a table that has them reserves their names.
    pub const LINEAGE: [(Self, &'static str); 3] = [
        (Self::Load, "__load__"),
        (Self::LoadedAt, "__loaded_at__"),
        (Self::Source, "__source__"),
    ];

    pub fn is_lineage(&self) -> bool {
        matches!(self, Self::Load | Self::LoadedAt | Self::Source)
    }

    /// Whether its values are the ids of rows.
    #[inline]
    pub fn holds_ids(&self) -> bool {
        matches!(self, Self::Id | Self::ParentId | Self::ChildId)
    }

    /// The column of the member at these keys from its row. A row's own value, which has none, is in `value`.
    pub fn field(keys: &Path) -> Self {
        Self::Field(if keys.steps.is_empty() {
            Path::of_keys(["value"])
        } else {
            keys.clone()
        })
    }

    /// The path of the user's data, if the column holds any.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Field(path) | Self::Carried(path) => Some(path),
            _ => None,
        }
    }

    /// Columns are made in this order: what joins first, then data, then bookkeeping.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Id => 0,
            Self::ParentId | Self::ParentTable => 1,
            Self::Index => 2,
            Self::Key => 3,
            Self::ChildId => 4,
            Self::Field(_) => 5,
            Self::Carried(_) | Self::Load | Self::LoadedAt | Self::Source => 6,
            Self::Shape | Self::Exact | Self::Spill => 7,
        }
    }
}
